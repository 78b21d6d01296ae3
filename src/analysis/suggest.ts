import { agentFrom } from "../config/agent.js";
import { parseSource } from "../config/source.js";
import { MastboundError } from "../core/base/errors.js";
import { overreaches } from "../core/gate/approvals/permit-like.js";
import { decide } from "../core/gate/decide.js";
import { needsPermit } from "../core/gate/permits/permits.js";
import type { Permit } from "../core/gate/permits/terms.js";
import { runsProjectCode } from "../core/gate/unconfined.js";
import { type PermitText, permitText, withPermit } from "../editing/add-permit.js";
import type { HistoryEvent } from "./history.js";
import { type Group, mergeable, narrowestFor, sameDestinations } from "./narrowest.js";
import { nextRun, withExistence } from "./play.js";
import { hadFiles, type Judged, rejudge } from "./replay.js";
import type { Subject } from "./subject.js";

/** A permit that would have spared people some asks. */
interface Suggestion {
  readonly tool: string;
  readonly permit: PermitText;
  /** How many fewer asks there would have been with it, given the suggestions before it. */
  readonly saves: number;
}

/** What could be added to a declaration. */
export interface Suggestions {
  readonly agent: string;
  /** The past calls that the declaration, as it stands, would ask about. */
  readonly asks: number;
  readonly suggestions: readonly Suggestion[];
  /** Why each permit that people's answers called for is not among them. */
  readonly withheld: readonly string[];
  /** The declaration with every suggestion added. */
  readonly text: string;
}

/** A declaration as it is written. */
export interface Written {
  readonly file: string;
  readonly text: string;
}

/** Proposes the narrowest permits for what people approved at least `least` times. */
export function suggest(
  subject: Subject,
  { file, text }: Written,
  sessions: readonly (readonly HistoryEvent[])[],
  least: number,
): Suggestions {
  const replayed = (under: Subject) => rejudge(under, sessions);
  const asksIn = (judged: readonly Judged[]) => judged.filter(({ decision }) => decision.verdict === "ask");
  const judged = replayed(subject);
  const asks = asksIn(judged);
  const { groups, withheld } = candidatesAmong(subject, judged, least);

  const suggestions: Suggestion[] = [];
  let current = { text, asks: asks.length };
  for (const group of groups) {
    const narrowest = narrowestFor(subject, group);
    const [tool = ""] = narrowest.tools;
    const permit = permitText(narrowest);
    try {
      const edited = withPermit(current.text, file, permit);
      const { grant } = agentFrom(parseSource(edited, file), subject.setting);
      const saves = current.asks - asksIn(replayed({ ...subject, grant })).length;
      if (saves <= 0) continue;
      suggestions.push({ tool, permit, saves });
      current = { text: edited, asks: current.asks - saves };
    } catch (error) {
      if (!(error instanceof MastboundError)) throw error;
      withheld.add(`a permit for ${tool} would not load: ${error.message}`);
    }
  }
  return {
    agent: subject.grant.agent,
    asks: asks.length,
    suggestions,
    withheld: [...withheld],
    text: current.text,
  };
}

/** The groups of approved asks that are large enough, the largest first. */
function candidatesAmong(subject: Subject, judged: readonly Judged[], least: number) {
  const answerTo = ({ past }: Judged) => past.approval?.answer?.answer;
  const denied = judged.filter((one) => answerTo(one) === "deny");
  const isApproved = (one: Judged) => one.decision.verdict === "ask" && (answerTo(one) ?? "deny") !== "deny";
  const approved = judged.filter(
    (one) =>
      isApproved(one) &&
      !runsProjectCode(one.call) &&
      // A permit made from arguments that held a secret would name the secret in a committed file.
      one.past.approval?.ask.parts === undefined &&
      letsThrough(subject, narrowestFor(subject, [one]), one),
  );
  // A new permit would stand beside the one that sets the limit, and so undo it.
  const isLimited = ({ call }: Judged) => needsPermit(subject.grant, call);
  const limited = judged.filter((one) => isApproved(one) && isLimited(one)).map(({ call }) => call.name);
  const withheld = new Set(
    limited.map((tool) => `a permit for ${tool} sets a limit, which only you should change`),
  );
  if (judged.some((one) => isApproved(one) && runsProjectCode(one.call)))
    withheld.add(
      "an unconfined command that can run the project's code would run whatever an agent writes there",
    );
  const isSafe = (group: Group) => {
    const permit = narrowestFor(subject, group);
    if (overreaches(permit, [subject.grant])) return false;
    const safe = !denied.some(
      (one) => permit.tools.includes(one.call.name) && letsThrough(subject, permit, one),
    );
    if (!safe && group.length >= least)
      withheld.add(`a permit for ${permit.tools.join()} would have let a denied call through`);
    return safe;
  };
  const groups = mergeable(
    subject,
    sameDestinations(
      subject,
      approved.filter((one) => !isLimited(one)),
    ).filter(isSafe),
  ).flatMap((parts) => (isSafe(parts.flat()) ? [parts.flat()] : parts));
  return {
    groups: groups.filter(({ length }) => length >= least).sort((a, b) => b.length - a.length),
    withheld,
  };
}

/** Whether this permit, with no help from another or from an answer, lifts every ask about a past call. */
function letsThrough(subject: Subject, permit: Permit, { past, state, call }: Judged): boolean {
  const grant = { ...subject.grant, permits: [permit] };
  const resolved = subject.resolve({ ...past.op, args: call.args }, grant);
  const decision = decide(
    [grant],
    { ...nextRun(state), session: [] },
    withExistence(resolved, hadFiles(past)),
  );
  return decision.verdict === "allow" && decision.permits.length > 0;
}
