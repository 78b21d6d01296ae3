import type { Grant } from "../gate/grant.js";
import type { Purse } from "../sessions/purse.js";
import type { Request } from "./request.js";

/** One attempt. Its request is in the agent's words, the tool's name too unless the grant holds it. */
export interface Attempted {
  readonly grant: Grant;
  readonly request: Request;
  readonly run?: string;
}

/** Whoever runs the process that a guard is in. It has no say in any call. */
export interface Onlooker<Reply> {
  /** Fires when the process begins to stop, so that no call is held any longer. */
  readonly stopping: AbortSignal;
  /** Is handed each attempt to carry out. `attempted` says what it was, once it has ended. */
  attend(attempt: () => Promise<Reply>, attempted: () => Attempted): Promise<Reply>;
  /** Is handed each purse, and gives back the one to pay from. */
  purse(purse: Purse, payer: { readonly agent: string; readonly run?: string }): Purse;
}
