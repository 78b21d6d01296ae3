import type { Permit } from "../permits/terms.js";
import type { State } from "../state.js";

/** The answers that approve a call. They differ in which later calls they also cover. */
export const SCOPES = ["once", "similar", "always", "task", "session"] as const;

/** One of `SCOPES`. */
export type Scope = (typeof SCOPES)[number];

/** Returns the state after a person's answer. A `session` answer applies only to a run that a person drives. */
export function withAnswer(state: State, scope: Scope, permit: Permit | undefined): State {
  switch (scope) {
    case "once":
      return state;
    case "similar":
    case "always":
      return permit === undefined ? state : { ...state, similar: [...state.similar, permit] };
    case "task":
      return { ...state, task: true };
    case "session":
      return state.starter.via === "person"
        ? { ...state, session: [...state.session, state.starter.name] }
        : state;
  }
}

/** The answers that a card offers besides `deny`, and the permit that `similar` and `always` would give. */
export interface Offer {
  readonly scopes: readonly Scope[];
  readonly permit?: Permit;
}

/** An approval's status. `denied`, `used` and `void` are final. */
export type ApprovalStatus = "pending" | "approved" | "denied" | "used" | "void";
