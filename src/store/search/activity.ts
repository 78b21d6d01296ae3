// What the index takes from a run's records. It reads only the chain and the goal, which hold no secret and which
// erasure never changes, so no erased text can be found through it.

import { digestOf } from "../../core/base/digest.js";
import { parseJson } from "../../core/base/json-text.js";
import type { Decided, LedgerRecord } from "../../core/chain/records.js";
import type { Approval, Run } from "../../core/chain/rows.js";
import { isObject, type Json } from "../../core/gate/json.js";
import { isRead } from "../../core/gate/label.js";
import type { Marks } from "../../core/gate/marks.js";
import { clipped } from "../../platform/clipped.js";
import type { LedgerReader } from "../reader.js";
import { type CallOutcome, type Field, nameTerm, type Term, termsIn } from "./terms.js";

/** The span for which calls are counted together. Midnight is at the start of one in every time zone. */
const QUARTER_HOUR = 15 * 60_000;
const MOST_LISTED = 20;
const MOST_ASKS = 200;
const MOST_TERMS = 5000;
const LONGEST_TEXT = 256 * 1024;
const LONGEST_SHOWN = 200;

/** How many calls went ahead unasked, asked a person, and were refused. A call that asked counts once. */
export interface CallCounts {
  allowed: number;
  asked: number;
  refused: number;
}

/** A call that did more than read, or was stopped. */
type CallSummary = {
  readonly tool: string;
  readonly to: string;
  outcome: CallOutcome;
  /** Given if it went ahead only after a yes, or only because its agent was being watched. */
  because?: "approved" | "watched";
};

/** A call that asked. Asks with the same `pattern` would all be ended by the same permit, or were held by the same rules. */
export interface PastAsk {
  readonly approval: string;
  readonly seq: number;
  readonly at: number;
  readonly pattern: string;
  /** A digest of its tool and destinations. */
  readonly target: string;
  answer?: "approved" | "denied";
}

/** What a run did, in brief. */
export interface Activity {
  /** The first tools with which it read. */
  readonly read: string[];
  /** Its first calls that did more than read, each with how it last ended. */
  readonly did: CallSummary[];
  /** By the start of each quarter of an hour. */
  readonly counts: Record<number, CallCounts>;
  /** The latest. */
  readonly asks: PastAsk[];
}

/** The activity of a run that has done nothing. */
export function noActivity(): Activity {
  return { read: [], did: [], counts: {}, asks: [] };
}

/** Adds up counts. */
export function sumOf(counts: readonly CallCounts[]): CallCounts {
  const total = (kind: keyof CallCounts) => counts.reduce((sum, one) => sum + one[kind], 0);
  return { allowed: total("allowed"), asked: total("asked"), refused: total("refused") };
}

/** Whether a call did more than read, or needed a person, or was stopped. */
export function isNotable({ verdict, effects, approval, would_ask }: Decided): boolean {
  return verdict !== "allow" || approval !== undefined || would_ask !== undefined || !effects.every(isRead);
}

/** What let an allowed call go ahead, if the rules alone would have asked. */
export function whyAllowed({ approval, would_ask }: Decided): CallSummary["because"] {
  return approval ? "approved" : would_ask && "watched";
}

/** A call's destinations as one short line. */
export function destinationsLine({ destinations }: Decided): string {
  const line = destinationValues(destinations).join(", ");
  return clipped(line, LONGEST_SHOWN);
}

/** Adds a run's next record to its activity, and returns the record's terms. */
export async function absorb(
  activity: Activity,
  record: LedgerRecord,
  run: Run,
  reader: LedgerReader,
): Promise<Term[]> {
  const endedAs = async (outcome: CallOutcome, seq: number | undefined) => {
    const earlier = seq === undefined ? undefined : (await reader.recordAt(run.id, seq))?.record;
    return earlier?.kind === "decision" ? callTerms(activity, earlier, outcome) : [whole("outcome", outcome)];
  };
  switch (record.kind) {
    case "run_started": {
      const { name, credential } = record.starter;
      return [
        whole("agent", run.agent),
        whole("person", name),
        ...(credential ? [whole("credential", credential.id)] : []),
        whole("text", run.id),
        whole("text", run.session),
        ...words("text", [run.agent, name, credential?.name ?? "", run.terms.goal]),
        ...words("source", [...sourcesOf(record.marks), ...(record.attachments ?? [])]),
      ];
    }
    case "decision": {
      const outcome = await countCall(activity, record, reader);
      if (outcome === undefined) return [];
      const sources = outcome === "allowed" ? sourcesOf(record.marks) : [];
      return [...callTerms(activity, record, outcome), ...words("source", sources)];
    }
    case "result":
      return [
        ...words("source", [record.source, ...sourcesOf(record.marks), ...(record.read ?? [])]),
        ...(record.error ? await endedAs("failed", record.call) : []),
      ];
    case "failure":
      return [...words("tool", [record.op?.name ?? ""], "failed"), ...(await endedAs("failed", record.call))];
    case "answer": {
      const ask = activity.asks.find(({ approval }) => approval === record.approval);
      if (ask) ask.answer = record.answer === "deny" ? "denied" : "approved";
      return record.answer === "deny" ? endedAs("denied", ask?.seq) : [];
    }
    case "heard":
      return words("source", sourcesOf(record.marks));
    case "model_refused":
      return [whole("outcome", "refused")];
    case "planned":
    case "model_request":
    case "model_charge":
    case "run_ended":
      return [];
  }
}

/** Counts a decision, unless it repeats a call that asked. Returns its outcome, or undefined if that is known already. */
async function countCall(
  { asks, counts }: Activity,
  { verdict, approval, op, destinations, run, seq, at }: LedgerRecord & Decided,
  reader: LedgerReader,
): Promise<CallOutcome | undefined> {
  const outcome = ({ allow: "allowed", ask: "asked", refuse: "refused" } as const)[verdict];
  if (approval !== undefined) {
    const earlier = asks.find((ask) => ask.approval === approval);
    if (earlier && (verdict === "ask" || earlier.answer === "denied")) return undefined;
    const asked = verdict === "ask" ? await reader.approval(approval) : undefined;
    if (asked?.run !== run) return outcome;
    const target = digestOf([op, destinations]).slice(0, 16);
    if (asks.push({ approval, seq, at, pattern: patternOf(asked), target }) > MOST_ASKS) asks.shift();
  }
  const quarter = at - (at % QUARTER_HOUR);
  counts[quarter] ??= sumOf([]);
  counts[quarter][outcome] += 1;
  return outcome;
}

function patternOf({ ask: { agent, offer, sealed } }: Approval): string {
  return digestOf([agent, sealed.op.name, offer.permit ?? sealed.codes]).slice(0, 16);
}

/** Lists a call in the activity, and returns its terms. */
function callTerms({ read, did }: Activity, call: Decided, outcome: CallOutcome): Term[] {
  const tool = call.op.name;
  const reads = outcome === "allowed" && call.effects.some(isRead);
  if (reads && read.length < MOST_LISTED && !read.includes(tool)) read.push(tool);
  if (isNotable(call)) {
    const to = destinationsLine(call);
    // A later stop must not hide that such a call went ahead.
    const same = did.find((one) => one.tool === tool && one.to === to && one.outcome !== "allowed");
    const isListed = did.some((one) => one.tool === tool && one.to === to && one.outcome === outcome);
    const end = { outcome, because: outcome === "allowed" ? whyAllowed(call) : undefined };
    if (same) Object.assign(same, end);
    else if (!isListed && did.length < MOST_LISTED) did.push({ tool, to, ...end });
  }
  return [
    whole("outcome", outcome),
    ...words("tool", [tool], outcome),
    ...words("destination", destinationValues(call.destinations), outcome),
  ];
}

function destinationValues(destinations: Decided["destinations"]): string[] {
  const texts = (value: Json): string[] => {
    if (Array.isArray(value) || isObject(value)) return Object.values(value).flatMap(texts);
    return value === null ? [] : [String(value)];
  };
  return destinations.flatMap(({ value }) => {
    try {
      return texts(parseJson(value));
    } catch {
      // A huge value of a stopped call is recorded cut, and so is no JSON.
      return [value];
    }
  });
}

function sourcesOf(marks: Marks): string[] {
  return [...marks.untrusted, ...marks.private];
}

function whole(field: Field, name: string): Term {
  return { term: nameTerm(name), field, outcome: "" };
}

function words(field: Field, texts: readonly string[], outcome: Term["outcome"] = ""): Term[] {
  const terms = new Set<string>();
  for (const term of termsIn(texts.join(" ").slice(0, LONGEST_TEXT)))
    if (terms.add(term).size === MOST_TERMS) break;
  return Array.from(terms, (term) => ({ term, field, outcome }));
}
