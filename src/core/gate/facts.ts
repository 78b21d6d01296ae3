// Decides who may give a run its facts. A fact can set a limit, so the party that it limits must not state it.
import { may } from "./access.js";
import type { Grant } from "./grant.js";
import type { JsonObject } from "./json.js";
import { boundFacts } from "./permits/conditions.js";
import type { Condition } from "./permits/terms.js";
import type { Principal } from "./state.js";

/** The facts that a run starts with, or the name of one that its caller may not give. */
export type GivenFacts = { readonly facts: JsonObject } | { readonly refused: string };

/**
 * Decides on the facts that come with a request. `grants` are the agent's and its delegates'. If the caller may not
 * state facts, those that nothing tests are dropped, so that no later edit of a declaration comes to rely on them.
 */
export function factsFrom(who: Principal, grants: readonly Grant[], facts: JsonObject): GivenFacts {
  if (may(who, { kind: "state facts" })) return { facts };
  const refused = grants.flatMap(testedFacts).find((name) => Object.hasOwn(facts, name));
  return refused === undefined ? { facts: {} } : { refused };
}

function testedFacts({ permits, constraints = [] }: Grant): string[] {
  const conditions = [...permits, ...constraints].flatMap(({ args }) =>
    args === "any" ? [] : Object.values(args).flat(),
  );
  return [...conditions.flatMap(factsIn), ...constraints.flatMap(({ per }) => per ?? [])];
}

function factsIn(condition: Condition): string[] {
  if (typeof condition === "string") return [];
  return [...boundFacts(condition), ...(condition.from?.kind === "fact" ? [condition.from.name] : [])];
}
