import type { Grant } from "../gate/grant.js";
import type { Purse } from "../spending/purse.js";
import type { Request } from "./request.js";

/** Describes one attempt. The request is untrusted model text, and so is the tool's name unless it is granted. */
export interface Attempted {
  readonly grant: Grant;
  readonly request: Request;
  readonly run?: string;
}

/** Lets the host process observe a guard's calls and spending. It cannot change a decision. */
export interface Onlooker<Reply> {
  /** Fires when the process begins to stop, so that no call is held any longer. */
  readonly stopping: AbortSignal;
  /** Wraps each attempt. `attempted` describes the attempt, once it has ended. */
  attend(attempt: () => Promise<Reply>, attempted: () => Attempted): Promise<Reply>;
  /** Wraps a payer's budget, and returns the one to pay from. */
  purse(purse: Purse, payer: { readonly agent: string; readonly run?: string }): Purse;
}
