// What the metered fetch needs of the guard, which it may not import.
import type { Amount, Covered, Demand, RefusedRequest } from "../gate/spending.js";

/** One payer's budget and caps. */
export interface Purse {
  /** Charges a request's worst case, durably, or refuses it. If the process then dies, the charge stands. */
  reserve(
    route: { readonly name: string; readonly model: string },
    demand: Demand,
  ): Promise<Hold | RefusedRequest>;
}

/** A request that is paid for. */
export interface Hold extends Covered {
  /** How many milliseconds the payer has left. */
  readonly timeLeft: number;
  /** Puts the cost in the place of the worst case. It is `estimated` if the provider did not state it. It never throws. */
  settle(cost: Amount, estimated?: boolean): Promise<void>;
}
