import type { Call } from "./call.js";
import type { Condition } from "./conditions.js";
import { advance, decide } from "./decide.js";
import type { Decision } from "./decision.js";
import { type Grants, labelIn } from "./grant.js";
import { isList, type Json, sameJson } from "./json.js";
import { destinationsOf, type Label } from "./label.js";
import { type Permit, uncarried } from "./permits.js";
import type { State } from "./state.js";

/** How far a person's yes reaches. */
export const SCOPES = ["once", "similar", "always", "task", "session"] as const;

/** One of `SCOPES`. */
export type Scope = (typeof SCOPES)[number];

/** The answers that a card offers besides `deny`, and the permit that `similar` and `always` would give. */
export interface Offer {
  readonly scopes: readonly Scope[];
  readonly permit?: Permit;
}

/** Besides `once`, offers only the answers that would stop the same ask from coming back. */
export function offerFor(grants: Grants, state: State, call: Call, ask: Decision): Offer {
  const after = { ...advance(state, { ...ask, verdict: "allow" }), spent: state.spent };
  const ends = (scope: Scope, permit?: Permit) =>
    decide(grants, withAnswer(after, scope, permit), call).verdict === "allow";
  const label = labelIn(grants[0], call);
  const like = label && permitLike(call, label, decide(grants, after, call).carries);
  const permit = like && !overreaches(like, grants) ? like : undefined;
  const scopes = SCOPES.filter((scope) => scope === "once" || ends(scope, permit));
  return scopes.includes("similar") ? { scopes, permit } : { scopes };
}

/** The state once a person has answered. A `session` answer holds only for a run that a person drives. */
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

/** Whether an answer to one card is also an answer that another card of its run offers. */
export function alsoEnds(scope: Scope, answered: Offer, other: Offer): boolean {
  if (scope === "task" || scope === "session") return other.scopes.includes(scope);
  const [given, needed] = [answered.permit, other.permit];
  if (scope === "once" || !given || !needed || needed.may_carry === "any") return false;
  const terms = ({ tools, args }: Permit) => JSON.stringify([tools, args]);
  return terms(given) === terms(needed) && uncarried(given, needed.may_carry).length === 0;
}

/** The permit for the same tool, the same destinations and the same private sources, with any content. */
export function permitLike(
  call: Pick<Call, "name" | "args">,
  label: Label,
  carries: readonly string[],
): Permit {
  const permit = { id: "similar", tools: [call.name], may_carry: carries };
  if (label.content === "all") return { ...permit, args: "any" };
  const values = new Map<string, Json[]>();
  for (const { name, value } of destinationsOf(label, call.args)) {
    const known = values.get(name) ?? [];
    const allowed = soleText(value) ?? value;
    if (!known.some((other) => sameJson(other, allowed))) known.push(allowed);
    values.set(name, known);
  }
  const destinations = [...values].map(([name, one_of]): [string, Condition[]] => [name, [{ one_of }]]);
  const content = label.content.map((name): [string, Condition[]] => [name, ["any"]]);
  return { ...permit, args: Object.fromEntries([...destinations, ...content]) };
}

/** Whether a permit that was made from calls would allow destinations or sources that none of them had. */
export function overreaches(permit: Permit, grants: Grants): boolean {
  return mixesDestinations(permit) || carriesOthers(permit, grants);
}

// A permit tests each name by itself, so it would let one element's host go with another's port.
function mixesDestinations({ args }: Permit): boolean {
  const hasChoice = (condition: Condition) =>
    typeof condition !== "string" && (condition.one_of ?? []).length > 1;
  return args !== "any" && Object.values(args).flat().filter(hasChoice).length > 1;
}

// A tool with no dot in its name may share its name with an integration, all of which `may_carry` would then cover.
function carriesOthers(permit: Permit, grants: Grants): boolean {
  const tools = grants.flatMap((grant) => Object.keys(grant.tools));
  const others = tools.filter((tool) => permit.may_carry === "any" || !permit.may_carry.includes(tool));
  return uncarried(permit, others).length < others.length;
}

// A longer list stays whole: in a command's arguments, say, the order is part of the meaning.
function soleText(value: Json): string | undefined {
  return isList(value) && value.length === 1 && typeof value[0] === "string" ? value[0] : undefined;
}
