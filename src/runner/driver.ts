import type { CurrentPolicy, Policy } from "../config/policy.js";
import { MastboundError } from "../core/base/errors.js";
import type { Autonomy } from "../core/gate/grant.js";
import type { Driver } from "../host/guard.js";
import type { Ledger } from "../store/ledger.js";
import { earnedBy } from "./evaluations/earned.js";
import { reviewed } from "./models.js";

/** Tells a run's guard which autonomy its model has earned, and asks the reviewer for it. */
export class ModelDriver implements Driver {
  readonly route: string;
  readonly #ledger: Ledger;
  readonly #policy: CurrentPolicy;
  readonly #failure = new AbortController();
  /** Fires with the run's ending if the reviewer gives no answer. */
  readonly failed: AbortSignal = this.#failure.signal;

  constructor(ledger: Ledger, policy: CurrentPolicy, route: string) {
    this.#ledger = ledger;
    this.#policy = policy;
    this.route = route;
  }

  readonly earned = (policy: Policy): Promise<Autonomy> => earnedBy(this.#ledger, policy, this.route);

  /** Looked up for each call, so that a reviewer which is set now also sees the runs in flight. */
  get review(): Driver["review"] {
    const { reviewer } = this.#policy().project.settings.agent;
    if (reviewer === undefined) return undefined;
    return (action, goal, payer) =>
      reviewed(reviewer, { action, goal }, payer, payer.signal ?? this.failed).catch((over) => {
        this.#failure.abort(over);
        throw new MastboundError("integration_down", "the reviewer gave no answer", "The run ends.");
      });
  }
}
