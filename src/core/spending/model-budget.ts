// The interface through which the metered fetch uses the guard, since it may not import it.
import type { Amount, Covered, Demand, RefusedRequest } from "../gate/spending.js";

/** One payer's budget and caps for model requests. */
export interface ModelBudget {
  /** Charges a request's worst case, durably, or refuses it. If the process then dies, the charge stands. */
  reserve(
    route: { readonly name: string; readonly model: string },
    demand: Demand,
  ): Promise<Reservation | RefusedRequest>;
}

/** A reservation of the maximum cost of one model request. */
export interface Reservation extends Covered {
  /** How many milliseconds the payer has left. */
  readonly timeLeft: number;
  /**
   * Replaces the reservation with the final cost. `estimated` means that the provider did not state it. Never
   * throws.
   */
  settle(cost: Amount, estimated?: boolean): Promise<void>;
}
