import { useContext } from "react";
import { whomItCovers } from "../../src/oversight/shield/case-wording.js";
import { LiveContext } from "../live.js";
import { Badge } from "./page.js";
import { Text, timeText } from "./text.js";

const KINDS = [
  { kind: "pause", word: "paused", tone: "danger", effect: "Every call is refused." },
  { kind: "flag", word: "flagged", tone: "warn", effect: "Whatever it does beyond reading asks first." },
] as const;

/** An agent, and the owner of the sessions that are meant. With no owner, anyone's are. */
interface Whose {
  readonly agent: string;
  readonly owner?: string;
}

/** A badge if the agent is paused, and one if it is flagged. */
export function Restraints(whose: Whose) {
  return useRestraints(whose).map(
    ({ kind, word, tone, held }) =>
      held.length > 0 && (
        <Badge key={kind} tone={tone}>
          {whose.owner || held.some(({ owner }) => !owner) ? word : <Text>{`${word} ${whom(held)}`}</Text>}
        </Badge>
      ),
  );
}

/** Says for whom an agent is paused or flagged, until when, and what that does. */
export function RestraintNotes(whose: Whose) {
  return useRestraints(whose).flatMap(({ kind, word, tone, effect, held }) =>
    held.map((one) => (
      <p key={`${kind} ${one.owner}`} className={`note ${tone}`}>
        <Text>{`${one.name} is ${word} ${whomItCovers(one)} until ${timeText(one.until)}. ${effect}`}</Text>
      </p>
    )),
  );
}

function useRestraints({ agent, owner }: Whose) {
  const { restraints = [] } = useContext(LiveContext);
  const covering = restraints.filter(
    (one) => one.name === agent && (!owner || !one.owner || one.owner === owner),
  );
  return KINDS.map((sort) => ({ ...sort, held: covering.filter(({ kind }) => kind === sort.kind) }));
}

function whom(held: readonly Parameters<typeof whomItCovers>[0][]): string {
  const [only] = held;
  return only && held.length === 1 ? whomItCovers(only) : `for ${held.length} people`;
}
