import { agentFrom } from "../config/agent.js";
import { parseSource } from "../config/source.js";
import { MastboundError } from "../core/base/errors.js";
import { type PermitText, permitText, withPermit } from "../editing/add-permit.js";
import { answerTo, candidatesAmong } from "./candidates.js";
import type { HistoryEvent } from "./history.js";
import { type Judged, rejudge } from "./replay.js";
import type { Subject } from "./subject.js";
import { unwatched } from "./watching.js";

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
export async function suggest(
  subject: Subject,
  { file, text }: Written,
  sessions: readonly (readonly HistoryEvent[])[],
  least: number,
): Promise<Suggestions> {
  const replayed = (under: Subject) => rejudge(unwatched(under), sessions);
  const asksIn = (judged: readonly Judged[]) => judged.filter(({ decision }) => decision.verdict === "ask");
  const judged = await replayed(subject);
  const asks = asksIn(judged);
  const isApproved = (one: Judged) => (answerTo(one) ?? "deny") !== "deny";
  const { candidates, withheld } = await candidatesAmong(unwatched(subject), judged, isApproved, { least });

  const suggestions: Suggestion[] = [];
  let current = { text, asks: asks.length };
  for (const { permit: narrowest } of candidates) {
    const [tool = ""] = narrowest.tools;
    const permit = permitText(narrowest, subject.setting.folder);
    try {
      const edited = withPermit(current.text, file, permit);
      const { grant } = agentFrom(parseSource(edited, file), subject.setting);
      const saves = current.asks - asksIn(await replayed({ ...subject, grant })).length;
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
