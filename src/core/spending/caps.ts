// What a caller may spend across runs, and has spent, in each minute, day and month.
import { type Amount, type Limit, MEASURES, type Measure } from "../gate/spending.js";

/** The lengths of time over which a cap counts. */
const PERIODS = ["minute", "day", "month"] as const;

const SHARE = "share:";

/** One of `PERIODS`. */
type Period = (typeof PERIODS)[number];

/** The name of a cap, such as `money_per_day`. */
type CapName = `${Measure}_per_${Period}`;

/** Every cap that a caller can have. */
export const CAPS = PERIODS.flatMap((period) =>
  MEASURES.map((measure) => ({ name: `${measure}_per_${period}` as const, measure, period })),
);

/** The caps that a person has set. `null` lifts one. */
export type Caps = Readonly<Partial<Record<CapName, number | null>>>;

/** The default caps, so that no caller can spend the provider's whole account until a person allows it. */
const DEFAULT_CAPS: Caps = {
  requests_per_minute: 600,
  money_per_day: 10_000_000,
  money_per_month: 100_000_000,
};

/** When the minute, day and month that are in progress end. */
export type Ends = Readonly<Record<Period, number>>;

/** What a caller has used in the latest period of each length, reservations included. */
export type Meters = Readonly<Record<Period, Amount & { readonly ends: number }>>;

/** A caller's caps and meters. */
export interface Account {
  readonly caller: string;
  readonly caps: Caps;
  readonly meters: Meters;
}

/** No amount at all. */
export const NOTHING: Amount = { requests: 0, tokens: 0, money: 0 };

/** The meters of a caller that has never spent. */
export const UNUSED: Meters = byPeriod(() => ({ ...NOTHING, ends: 0 }));

/** The account as it stands now. A meter never goes back, so a process with a slow clock cannot reset one. */
export function rolled(account: Account, ends: Ends): Account {
  const { meters } = account;
  const current = (period: Period) =>
    meters[period].ends >= ends[period] ? meters[period] : { ...NOTHING, ends: ends[period] };
  return { ...account, meters: byPeriod(current) };
}

/** Each cap that holds for an account, and what is left of it. */
export function capLimits({
  caller,
  caps,
  meters,
}: Account): (Limit & { readonly measure: Measure; readonly cap: number })[] {
  const holding = { ...DEFAULT_CAPS, ...caps };
  return CAPS.flatMap(({ name, measure, period }) => {
    const cap = holding[name];
    if (typeof cap !== "number") return [];
    const meter = meters[period];
    return { name, caller, measure, cap, left: cap - meter[measure], resets_at: meter.ends };
  });
}

/** The meters with an amount added, but only in the periods of `when`: a refund never reaches a later one. */
export function metered(meters: Meters, amount: Amount, when: Meters = meters): Meters {
  return byPeriod((period) => {
    const meter = meters[period];
    return meter.ends === when[period].ends ? { ...plus(meter, amount), ends: meter.ends } : meter;
  });
}

function byPeriod(meter: (period: Period) => Meters[Period]): Meters {
  return { minute: meter("minute"), day: meter("day"), month: meter("month") };
}

/** One amount with another added, or with `times` -1, taken away. */
export function plus(a: Amount, b: Amount, times: 1 | -1 = 1): Amount {
  return {
    requests: a.requests + times * b.requests,
    tokens: a.tokens + times * b.tokens,
    money: a.money + times * b.money,
  };
}

/** The name of the account that meters what one person spends of an agent's caps. */
export function shareName(agent: string, person: string): string {
  return `${SHARE}${agent}:${person}`;
}

/** Whether an account is a person's share. It has no caps of its own. */
export function isShare({ caller }: Account): boolean {
  return caller.startsWith(SHARE);
}

/**
 * The limits on one person's share: half of each of the agent's caps, minus their usage, so that nobody can
 * spend it all.
 */
export function shareLimits(agent: Account, { meters }: Account): Limit[] {
  return capLimits({ ...agent, meters }).map(({ cap, left, ...limit }) => ({
    ...limit,
    share: true,
    left: left - Math.floor(cap / 2),
  }));
}
