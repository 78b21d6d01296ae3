// Which answers a card offers. It finds out by asking the gate what each would change.

import type { Offer } from "../chain/rows.js";
import { SCOPES, type Scope, withAnswer } from "../gate/answers.js";
import type { Call } from "../gate/call.js";
import { advance, decide } from "../gate/decide.js";
import type { Decision } from "../gate/decision.js";
import { type Grants, labelIn } from "../gate/grant.js";
import { overreaches, permitLike, withoutInheritance } from "../gate/permit-like.js";
import { needsPermit, uncarried } from "../gate/permits.js";
import type { State } from "../gate/state.js";
import type { Permit } from "../gate/terms.js";

/** Besides `once`, offers only the answers that would stop the same ask from coming back. */
export function offerFor(grants: Grants, state: State, call: Call, ask: Decision): Offer {
  const after = { ...advance(state, { ...ask, verdict: "allow" }), spent: state.spent, counts: state.counts };
  const ends = (scope: Scope, permit?: Permit) =>
    decide(grants, withAnswer(after, scope, permit), call).verdict === "allow";
  const label = labelIn(grants[0], call);
  const like = label && permitLike(call, label, decide(grants, after, call).carries);
  const permit = like && !overreaches(like, grants) ? withoutInheritance(like, grants[0], call) : undefined;
  // A permit that an answer wrote into the declaration would stand beside the limits there, and so undo them.
  const undoesLimit = (scope: Scope) => scope === "always" && needsPermit(grants[0], call);
  const scopes = SCOPES.filter((scope) => scope === "once" || (!undoesLimit(scope) && ends(scope, permit)));
  return scopes.includes("similar") ? { scopes, permit } : { scopes };
}

/** Whether the answer given to one card also covers another card of the same run. */
export function alsoEnds(scope: Scope, answered: Offer, other: Offer): boolean {
  if (scope === "task" || scope === "session") return other.scopes.includes(scope);
  const [given, needed] = [answered.permit, other.permit];
  if (scope === "once" || !given || !needed || needed.may_carry === "any") return false;
  const terms = ({ tools, args }: Permit) => JSON.stringify([tools, args]);
  return terms(given) === terms(needed) && uncarried(given, needed.may_carry).length === 0;
}
