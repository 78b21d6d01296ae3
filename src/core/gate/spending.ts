// Rule 4 for requests to a model. Money is an integer of millionths, and is always rounded up.

import type { Estimated, Spent } from "./budget.js";
import { moneyText } from "./budget.js";
import type { Grants } from "./grant.js";
import { PAUSED } from "./reasons.js";
import type { State } from "./state.js";

const MILLION = 1_000_000n;

/** What a cap can count. */
export const MEASURES = ["requests", "tokens", "money"] as const;

/** One of `MEASURES`. */
export type Measure = (typeof MEASURES)[number];

/** A quantity of requests, tokens and money. */
export type Amount = Readonly<Record<Measure, number>>;

/** What one request is charged. An estimate is the most that it can have cost. */
export interface Charge {
  readonly cost: Amount;
  readonly estimated: boolean;
}

/** The most that one request can be billed for. */
export interface Demand {
  readonly input: number;
  /** How many replies it asks for. `output` is the token range of each: fewer than `least` would be useless. */
  readonly replies: number;
  readonly output: { readonly least: number; readonly most: number };
  /** The highest price that can apply to a million input or output tokens. */
  readonly price: { readonly input: number; readonly output: number };
}

/** One budget or cap, and what is left of it. */
export interface Limit {
  /** The config key that sets it, such as `tokens` or `money_per_day`. */
  readonly name: string;
  /** The caller whose cap it is, or nothing for a declaration's budget. */
  readonly caller?: string;
  /** Whether it is one person's share of that cap. */
  readonly share?: boolean;
  readonly measure: Measure | "duration";
  readonly left: number;
  /** When a cap starts afresh. */
  readonly resets_at?: number;
}

/** A request that a budget or cap cannot cover. */
export interface OverBudget {
  readonly verdict: "refuse";
  readonly codes: readonly ["over_budget"];
  readonly limit: Limit;
  readonly reason: string;
}

/** A model request that was refused: its agent is paused (rule 1), or it is over budget (rule 4). */
export type RefusedRequest =
  | OverBudget
  | {
      readonly verdict: "refuse";
      readonly codes: readonly ["paused"];
      readonly limit?: undefined;
      readonly reason: string;
    };

/** A request that may go, with each reply capped at `output` tokens. */
export interface Covered {
  readonly verdict: "allow";
  readonly output: number;
  readonly held: Amount;
}

/** Decides a request: it gets the longest output that every limit can pay for. */
export function cover(demand: Demand, limits: readonly Limit[]): Covered | OverBudget {
  const least = worstCase(demand, demand.output.least);
  const short = limits.filter(({ measure, left }) =>
    measure === "duration" ? left <= 0 : least[measure] > Math.max(0, left),
  );
  // Report the limit that resets last, so that nobody waits a minute only to be refused for the month.
  const [limit] = short.sort((a, b) => lastsUntil(b) - lastsUntil(a));
  if (limit) return { verdict: "refuse", codes: ["over_budget"], limit, reason: shortfall(limit, least) };
  const output = Math.min(demand.output.most, ...limits.map((each) => outputWithin(each, demand)));
  return { verdict: "allow", output, held: worstCase(demand, output) };
}

/** What is left of a run's budget: the least over the grants that bound it. */
export function budgetLimits(grants: Grants, spent: Spent): Limit[] {
  return (["duration", "tokens", "money"] as const).map((measure) => ({
    name: measure,
    measure,
    left: Math.min(...grants.map(({ budget }) => budget[measure])) - spent[measure],
  }));
}

/** The text to append to a cost, saying how much of it is an estimate. Empty if none is. */
export function estimateText(estimated: Estimated | undefined): string {
  if (!estimated?.tokens) return "";
  return ` (of which ${estimated.tokens} tokens, costing ${moneyText(estimated.money)}, are an estimate)`;
}

/** An amount of one measure, as people write it. */
export function measureText(measure: Measure, amount: number): string {
  return measure === "money" ? moneyText(amount) : String(amount);
}

function worstCase({ input, replies, price }: Demand, output: number): Amount {
  return amountOf([
    [input, price.input],
    [output * replies, price.output],
  ]);
}

/** Adds up one request's cost from pairs of a token count and a price per million tokens. */
export function amountOf(items: readonly (readonly [tokens: number, price: number])[]): Amount {
  const scaled = items.reduce((sum, [tokens, price]) => sum + BigInt(tokens) * BigInt(price), 0n);
  const tokens = items.reduce((sum, [count]) => sum + count, 0);
  return { requests: 1, tokens, money: Number((scaled + MILLION - 1n) / MILLION) };
}

function outputWithin({ measure, left }: Limit, { input, replies, price, output }: Demand): number {
  if (measure === "tokens") return Math.floor((left - input) / replies);
  if (measure !== "money" || price.output === 0) return output.most;
  const spare = BigInt(left) * MILLION - BigInt(input) * BigInt(price.input);
  return Number(spare / (BigInt(price.output) * BigInt(replies)));
}

function lastsUntil({ resets_at }: Limit): number {
  return resets_at ?? Number.MAX_SAFE_INTEGER;
}

function shortfall({ name, caller, share, measure, left }: Limit, needed: Amount): string {
  if (measure === "duration") return "this run has spent its budget (duration)";
  const cap = `${share ? "one person's half of " : ""}the cap ${name} of ${caller}`;
  const what = caller === undefined ? `the budget's ${name}` : cap;
  const [needs, has] = [needed[measure], Math.max(0, left)].map((amount) => measureText(measure, amount));
  return `${what} cannot cover this request to the model: it could take ${needs}, with ${has} left`;
}

/** Decides a request to a model. A paused agent may make none. */
export function decideRequest(
  { paused }: Pick<State, "paused">,
  demand: Demand,
  limits: readonly Limit[],
): Covered | RefusedRequest {
  return paused ? { verdict: "refuse", codes: ["paused"], reason: PAUSED } : cover(demand, limits);
}
