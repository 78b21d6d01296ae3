import type { Grant } from "../gate/grant.js";
import type { ModelBudget } from "../spending/model-budget.js";
import type { CallRequest } from "./request.js";

/** Describes one attempt. The request is untrusted model text, and so is the tool's name unless it is granted. */
export interface Attempted {
  readonly grant: Grant;
  readonly request: CallRequest;
  readonly run?: string;
}

/** Lets the host process observe a guard's calls and spending. It cannot change a decision. */
export interface Instrumentation<Reply> {
  /** Fires when the process begins to stop, so that no call is held any longer. */
  readonly stopping: AbortSignal;
  /** Wraps each attempt. `attempted` describes the attempt, once it has ended. */
  attend(attempt: () => Promise<Reply>, attempted: () => Attempted): Promise<Reply>;
  /** Wraps a payer's budget, and returns the one to pay from. */
  modelBudget(
    modelBudget: ModelBudget,
    payer: { readonly agent: string; readonly run?: string },
  ): ModelBudget;
}
