// Callers' caps. A reservation is charged at once and corrected later, so no crash can lose one.

import { idOf, may } from "../gate/access.js";
import type { Grants } from "../gate/grant.js";
import {
  type Amount,
  type Charge,
  type Covered,
  type Demand,
  decideRequest,
  type Limit,
  type RefusedRequest,
} from "../gate/spending.js";
import type { Principal } from "../gate/state.js";
import type { Spend, Spending } from "../ledger.js";
import {
  type Account,
  capLimits,
  isShare,
  metered,
  NOTHING,
  plus,
  rolled,
  shareLimits,
  shareName,
} from "./caps.js";

const MINUTE = 60_000;
const DAY = 86_400_000;

/** Who spends, on what and when. The first grant is that of the agent which acts. */
export interface SpendRequest {
  readonly project: string;
  readonly starter: Principal;
  readonly grants: Grants;
  readonly route: string;
  readonly now: number;
  readonly paused?: boolean;
}

/** A reservation in its callers' accounts. */
export interface Booking extends Covered {
  readonly accounts: readonly Account[];
  readonly line: Omit<Spend, keyof Amount | "estimated">;
}

/** Checks a model request against a budget and its callers' caps. If it fits, charges the caps its maximum cost. */
export async function book(
  spending: Spending,
  { project, starter, grants, route, now, paused }: SpendRequest,
  demand: Demand,
  budget: readonly Limit[],
): Promise<Booking | RefusedRequest> {
  const { agent } = grants[0];
  const caller = starter.credential ? `${starter.via}:${starter.credential.id}` : `agent:${agent}`;
  const agents = grants.map((grant) => grant.agent);
  const shared = may(starter, { kind: "spend whole cap" }) ? [] : agents;
  const shareOf = (name: string) => shareName(name, idOf(starter));
  const locked = await spending.lock(project, [
    caller,
    ...agents.map((name) => `agent:${name}`),
    ...shared.map(shareOf),
  ]);
  const current = locked.map((account) => accountAt(account, now));
  const named = new Map(current.map((account) => [account.caller, account]));
  const shares = shared.flatMap((name) => {
    const [whole, share] = [named.get(`agent:${name}`), named.get(shareOf(name))];
    return whole && share ? shareLimits(whole, share) : [];
  });
  const caps = current.filter((account) => !isShare(account)).flatMap(capLimits);
  const decision = decideRequest({ paused }, demand, [...budget, ...caps, ...shares]);
  if (decision.verdict === "refuse") return decision;
  const accounts = current.map((account) => ({ ...account, meters: metered(account.meters, decision.held) }));
  const line = { project, day: dayOf(now), agent, caller, route };
  await spending.charge(accounts, { ...line, ...decision.held, estimated: decision.held });
  return { ...decision, accounts, line };
}

/**
 * Corrects a booking to its final cost, in the periods when it was made. Returns the change in total and in
 * estimate.
 */
export async function correct(
  spending: Spending,
  { accounts, line, held }: Booking,
  { cost, estimated }: Charge,
): Promise<{ change: Amount; estimate: Amount }> {
  const change = plus(cost, held, -1);
  const estimate = plus(estimated ? cost : NOTHING, held, -1);
  const booked = new Map(accounts.map(({ caller, meters }) => [caller, meters]));
  const corrected = (await spending.lock(line.project, [...booked.keys()])).map((account) => ({
    ...account,
    meters: metered(account.meters, change, booked.get(account.caller)),
  }));
  await spending.charge(corrected, { ...line, ...change, estimated: estimate });
  return { change, estimate };
}

/** An account as it stands at a moment. Periods follow the UTC calendar. */
export function accountAt(account: Account, now: number): Account {
  const date = new Date(now);
  const next = (length: number) => (Math.floor(now / length) + 1) * length;
  const month = Date.UTC(date.getUTCFullYear(), date.getUTCMonth() + 1);
  return rolled(account, { minute: next(MINUTE), day: next(DAY), month });
}

/** The UTC day of a moment, as YYYY-MM-DD. */
export function dayOf(now: number): string {
  return new Date(now).toISOString().slice(0, 10);
}
