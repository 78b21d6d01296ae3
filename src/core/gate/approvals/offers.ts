// Which answers a card offers. It finds out by asking the gate what each would change.

import type { Call } from "../call.js";
import { decide } from "../decide.js";
import type { Decision } from "../decision.js";
import { type Grants, labelIn } from "../grant.js";
import { needsPermit, uncarried } from "../permits/permits.js";
import type { Permit } from "../permits/terms.js";
import type { State } from "../state.js";
import type { Offer } from "./answers.js";
import { SCOPES, type Scope, withAnswer } from "./answers.js";
import { afterGoingAhead } from "./ending.js";
import { overreaches, permitLike, withoutInheritance } from "./permit-like.js";

/** Besides `once`, offers only the answers that would stop the same ask from coming back. */
export function offerFor(grants: Grants, state: State, call: Call, ask: Decision): Offer {
  const after = { ...afterGoingAhead(state, ask), spent: state.spent, counts: state.counts };
  const ends = (scope: Scope, permit?: Permit) =>
    decide(grants, withAnswer(after, scope, permit), call).verdict === "allow";
  const label = labelIn(grants[0], call);
  const like = label && permitLike(call, label, decide(grants, after, call).carries);
  const permit = like && !overreaches(like, grants) ? withoutInheritance(like, grants[0], call) : undefined;
  // `always` is not offered if the declaration sets a limit: the new permit would bypass it.
  const undoesLimit = (scope: Scope) => scope === "always" && needsPermit(grants[0], call);
  const scopes = SCOPES.filter((scope) => scope === "once" || (!undoesLimit(scope) && ends(scope, permit)));
  return scopes.includes("similar") ? { scopes, permit } : { scopes };
}

/** Why a card cannot offer a permit, or a lasting one. */
export interface OfferLimits {
  /** Whether the arguments hold a secret, which a permit made from them could store. */
  readonly holdsSecret: boolean;
  /** Whether a delegate makes the call. Its own permit would not stop its supervisor's ask. */
  readonly delegated: boolean;
  /** Whether the agent is declared in code, and so has no file to write a permit to. */
  readonly inCode: boolean;
}

/** Removes from an offer the answers whose permit could not be stored. */
export function limitedOffer(offer: Offer, { holdsSecret, delegated, inCode }: OfferLimits): Offer {
  const unwritten = offer.scopes.filter((scope) => scope !== "always");
  if (holdsSecret) return { scopes: unwritten.filter((scope) => scope !== "similar") };
  return delegated || inCode ? { ...offer, scopes: unwritten } : offer;
}

/** Whether the answer given to one card also covers another card of the same run. */
export function alsoEnds(scope: Scope, answered: Offer, other: Offer): boolean {
  if (scope === "task" || scope === "session") return other.scopes.includes(scope);
  const [given, needed] = [answered.permit, other.permit];
  if (scope === "once" || !given || !needed || needed.may_carry === "any") return false;
  const terms = ({ tools, args }: Permit) => JSON.stringify([tools, args]);
  return terms(given) === terms(needed) && uncarried(given, needed.may_carry).length === 0;
}
