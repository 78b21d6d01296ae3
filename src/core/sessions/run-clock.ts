// A run's clock stops while it waits for a person, and starts again as soon as it goes on with other work.

import type { Run, Tally } from "../chain/rows.js";
import type { Spent } from "../gate/budget.js";
import { extended } from "../gate/extended.js";
import { NOTHING } from "../spending/caps.js";

/** The run of an MCP client without hooks ends after this long with no allowed call. */
const IDLE_LIMIT = 600_000;

/** What a run has spent by now. */
export function spentBy({ started_at, ended_at, tally }: Run, now: number): Spent {
  const end = ended_at ?? now;
  const duration = Math.max(0, end - started_at - waitedBy(tally, end));
  const { tokens, money } = tally.models ?? NOTHING;
  const spent = { steps: tally.steps, tool_calls: tally.tool_calls, duration, tokens, money };
  const { estimated } = tally;
  return estimated?.tokens
    ? { ...spent, estimated: { tokens: estimated.tokens, money: estimated.money } }
    : spent;
}

/** The tally of a run that now waits for an answer, at most until `until`. */
export function startWaiting(tally: Tally, now: number, until: number): Tally {
  const asks_until = Math.max(tally.asks_until, until);
  return { ...tally, waited: waitedBy(tally, now), waiting: { since: now, until: asks_until }, asks_until };
}

/** The tally of a run whose clock runs again. */
export function stopWaiting(tally: Tally, now: number): Tally {
  return extended(tally, { waited: waitedBy(tally, now), waiting: undefined });
}

/** When the run of an MCP client without hooks ends if it stays idle. Never before its approvals expire. */
export function idleAt({ active_at, asks_until }: Tally): number {
  return Math.max(active_at + IDLE_LIMIT, asks_until);
}

function waitedBy({ waited, waiting }: Tally, now: number): number {
  return waiting ? waited + Math.max(0, Math.min(now, waiting.until) - waiting.since) : waited;
}
