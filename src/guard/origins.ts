import { standsInGoal } from "../gate/goal.js";
import type { Grant } from "../gate/grant.js";
import { elementsOf, isObject, type Json } from "../gate/json.js";
import type { LedgerReader } from "../ledger/reader.js";
import type { Kept } from "../ledger/records.js";
import type { Approval } from "../ledger/rows.js";
import { finderOf } from "./words.js";

const MOST_RECORDS = 2000;
const MOST_VALUES = 50;

/** Where a destination's value was first seen. A hint for the person, and never an input to `decide`. */
export type Origin =
  | { readonly seen: "typed" | "declaration" | "fact" }
  /** In the result of a tool whose words are trusted, before any stranger's. */
  | { readonly seen: "system"; readonly source: string }
  /** Only in untrusted sources, or in one of them first. */
  | { readonly seen: "untrusted"; readonly sources: readonly string[] }
  /** `partly` says that some of what the session read was too long or too old to be searched. */
  | { readonly seen: "nowhere"; readonly partly: boolean };

/** One value that a call is aimed at, and where it came from. */
export interface TracedValue {
  readonly name: string;
  readonly value: string;
  readonly origin: Origin;
}

interface Heard {
  readonly source: string;
  readonly trusted: boolean;
  readonly kept: Kept;
}

/** Traces each text and number among an approval's destinations. */
export async function traceDestinations(ledger: LedgerReader, approval: Approval): Promise<TracedValue[]> {
  const values = approval.ask.destinations
    .flatMap(({ name, value }) => leavesOf(name, value))
    .slice(0, MOST_VALUES);
  const run = await ledger.run(approval.run);
  if (run === undefined || values.length === 0) return [];
  const declared = declaredValues(await ledger.grant(run.terms.grant));
  const facts = leavesOf("", run.terms.facts).map(({ value }) => value);
  const { goals, heard, partly } = await heardBefore(ledger, approval);
  const originOf = (value: string): Origin => {
    if (goals.some((goal) => standsInGoal(value, goal))) return { seen: "typed" };
    if (declared.includes(value)) return { seen: "declaration" };
    if (facts.includes(value)) return { seen: "fact" };
    const holds = finderOf(value, approval.session);
    const sightings = heard.filter(({ kept }) => holds(kept));
    const [first] = sightings;
    if (first === undefined) return { seen: "nowhere", partly };
    // A trusted tool may only be repeating what the model sent it, so it vouches for nothing that it did not say first.
    if (first.trusted) return { seen: "system", source: first.source };
    return {
      seen: "untrusted",
      sources: [...new Set(sightings.filter(({ trusted }) => !trusted).map(({ source }) => source))],
    };
  };
  return values.map(({ name, value }) => ({ name, value, origin: originOf(value) }));
}

/** The session's goals and latest results, the oldest first. */
async function heardBefore(ledger: LedgerReader, { session, created_at, ask }: Approval) {
  const goals: string[] = [];
  let heard: Heard[] = [];
  let room = MOST_RECORDS;
  for await (const run of ledger.runs({ session })) {
    if (room <= 0) return { goals, heard, partly: true };
    goals.push(run.terms.goal);
    const inRun: Heard[] = [];
    for await (const { record, kept = { partial: true } } of ledger.records(
      run.id,
      Math.max(0, run.records - room),
    )) {
      if (record.kind !== "result" || record.at > created_at) continue;
      inRun.push({ source: record.source, trusted: !ask.marks.untrusted.includes(record.source), kept });
    }
    heard = [...inRun, ...heard];
    room -= run.records;
  }
  return { goals, heard, partly: room < 0 || heard.some(({ kept }) => kept.partial) };
}

function declaredValues({ permits, hosts }: Grant): string[] {
  const conditions = permits.flatMap(({ args }) => (args === "any" ? [] : Object.values(args).flat()));
  const named = conditions.flatMap((tests) =>
    typeof tests === "string" ? [] : [tests.one_of ?? [], tests.domain ?? [], tests.under ?? []],
  );
  return leavesOf("", [hosts, ...named]).map(({ value }) => value);
}

function leavesOf(name: string, value: Json): { name: string; value: string }[] {
  return elementsOf(value).flatMap((item) => {
    if (isObject(item))
      return Object.entries(item).flatMap(([key, inner]) => leavesOf(`${name}.${key}`, inner));
    return typeof item === "string" || typeof item === "number" ? [{ name, value: String(item) }] : [];
  });
}
