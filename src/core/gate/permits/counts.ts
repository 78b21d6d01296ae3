// A constraint's `times` and `total`. They count across sessions, so the guard looks each count up for the gate.
import type { Call } from "../call.js";
import { fieldsOf } from "../fields.js";
import type { Grant, Grants } from "../grant.js";
import { type ExactNumber, isNumber, type JsonObject, own } from "../json.js";
import type { State } from "../state.js";
import { constraintsOn, mayStandFor } from "./constraints.js";
import type { Constraint } from "./terms.js";

/** Totals are kept in millionths, so that decimals add up exactly. */
export const MILLIONTHS = 1_000_000;

/** Selects the earlier calls to count. It has no limit and no condition, so editing those does not reset the count. */
export interface Counter {
  /** The agent whose declaration has the constraint. Its delegates' calls count too. */
  readonly agent: string;
  readonly tools: readonly string[];
  /** Only calls of runs in which this fact had this value. */
  readonly per?: { readonly fact: string; readonly value: string };
  readonly within?: number;
  /** The argument whose values are added up. If it is left out, calls are counted. */
  readonly argument?: string;
}

/** What a call adds to one counter: 1 for a call, or an amount in millionths. */
export interface Increment {
  readonly counter: Counter;
  readonly amount: number;
  readonly limit: number;
}

/** What a call would add to the counters of a grant's constraints, or why it cannot be counted. */
export function incrementsOf(
  grant: Grant,
  call: Call,
  facts: JsonObject,
): { readonly increments: readonly Increment[]; readonly fault?: string } {
  const increments: Increment[] = [];
  for (const constraint of constraintsOn(grant, call).filter(isCounting)) {
    const { tools, times, total, per: fact, within } = constraint;
    const value = fact === undefined ? undefined : factText(facts, fact);
    if (fact !== undefined && value === undefined) {
      const fault = `a constraint counts for each run.${fact}, and the host gave this run no usable fact of that name`;
      return { increments: [], fault };
    }
    const per = fact === undefined || value === undefined ? undefined : { fact, value };
    const counter = { agent: grant.agent, tools, per, within };
    if (times !== undefined) increments.push({ counter, amount: 1, limit: times });
    for (const [argument, limit] of Object.entries(total)) {
      const amount = amountIn(call.args, argument);
      if (amount === undefined)
        return {
          increments: [],
          fault: `${argument} counts towards a total, so it must be a number, 0 or more`,
        };
      increments.push({ counter: { ...counter, argument }, amount, limit });
    }
  }
  return { increments };
}

/** The counters whose counts the gate needs in order to decide a call. */
export function countersOf(grants: Grants, call: Call, facts: JsonObject): Counter[] {
  return grants.flatMap((grant) => incrementsOf(grant, call, facts).increments).map(({ counter }) => counter);
}

/** Whether a constraint has `times` or a `total`. */
export function isCounting({ times, total }: Constraint): boolean {
  return times !== undefined || Object.keys(total).length > 0;
}

/** The key of a counter in `State.counts`. */
export function counterKey({ agent, tools, per, within, argument }: Counter): string {
  return JSON.stringify([agent, tools, per?.fact, per?.value, within, argument]);
}

/** Why the increments do not fit, if one would take its counter past the limit. It does not say how much is left. */
export function countFault(increments: readonly Increment[], state: State): string | undefined {
  const over = increments.find((increment) => countWith(increment, state) > increment.limit);
  if (over === undefined) return undefined;
  const { argument, per, within } = over.counter;
  const limit =
    argument === undefined ? `times: ${over.limit}` : `a total ${argument} of ${over.limit / MILLIONTHS}`;
  return `this call would go past a constraint's limit (${limit}${spanText(per?.fact, within)})`;
}

/** Describes a constraint's `per` and `within`, as the end of a sentence. */
export function spanText(per: string | undefined, within: number | undefined): string {
  const units = [
    ["h", 3_600_000],
    ["m", 60_000],
  ] as const;
  const [unit, length] = units.find(([, size]) => (within ?? 0) % size === 0) ?? ["s", 1000];
  const whom = per === undefined ? "" : ` for each run.${per}`;
  return within === undefined ? whom : `${whom} within ${within / length}${unit}`;
}

/** The counts once a call has gone ahead. A counter that two constraints or grants share grows once. */
export function countsAfter(state: State, increments: readonly Increment[]): State["counts"] {
  if (increments.length === 0) return state.counts;
  const grown = increments.map((increment) => [counterKey(increment.counter), countWith(increment, state)]);
  return { ...state.counts, ...Object.fromEntries(grown) };
}

/** What is kept of one call, so that later calls can be counted against it. */
export type CountEntry = Pick<Counter, "agent" | "per" | "argument"> & { readonly amount: number };

/** What to keep of a call's increments. Each also counts for the agent as a whole, in case `per` is later removed. */
export function entriesOf(increments: readonly Increment[]): CountEntry[] {
  const entries = increments.flatMap(({ counter: { agent, per, argument }, amount }) => [
    { agent, per, argument, amount },
    { agent, argument, amount },
  ]);
  return [...new Map(entries.map((entry) => [JSON.stringify(entry), entry])).values()];
}

function countWith({ counter, amount }: Increment, { counts = {} }: State): number {
  return (own(counts, counterKey(counter)) ?? 0) + amount;
}

// Returns a fact as text, so that 7 and "7" count as the same value.
function factText(facts: JsonObject, name: string): string | undefined {
  const value = own(facts, name);
  return isNumber(value) || (typeof value === "string" && value !== "") ? String(value) : undefined;
}

/**
 * Sums an argument's values across a list of objects. Returns undefined if any is missing, negative or not a
 * number.
 */
function amountIn(args: JsonObject, name: string): number | undefined {
  let sum = 0;
  for (const field of fieldsOf(args, [name])) {
    if (field.kind === "other" && !mayStandFor(field, name)) continue;
    if (field.kind !== "named" || !isNumber(field.value) || String(field.value).startsWith("-"))
      return undefined;
    sum += millionthsOf(field.value);
  }
  return sum;
}

/** Rounded up, so that tiny amounts are not free. A long number may be just above the double that it rounds to. */
function millionthsOf(value: number | ExactNumber): number {
  const nearest = Math.round(Number(value) * MILLIONTHS);
  const covers =
    typeof value === "number" ? nearest / MILLIONTHS >= value : nearest / MILLIONTHS > Number(value);
  return covers ? nearest : nearest + 1;
}
