import type { Call } from "../call.js";
import { caseless, type Field, fieldsOf, overlaps } from "../fields.js";
import type { Grant, Grants, Operation } from "../grant.js";
import type { State } from "../state.js";
import { meets, missingFact } from "./conditions.js";
import type { Condition, Constraint, Permit } from "./terms.js";

/** What permits and constraints share: conditions on the arguments of some tools. */
export type ArgumentRule = Pick<Permit, "tools" | "args">;

/** Every permit and constraint. What their conditions test must be looked up before `decide`. */
export function argumentRules(grants: Grants): ArgumentRule[] {
  return grants.flatMap(({ permits, constraints = [] }) => [...permits, ...constraints]);
}

/** The constraints on one tool or capability. */
export function constraintsOn({ constraints = [] }: Grant, { kind, name }: Operation): Constraint[] {
  if (kind === "host" || kind === "delegate") return [];
  return constraints.filter(({ tools }) => tools.includes(name));
}

/** Why the call's arguments miss a constraint, if they do. The reason quotes only the declaration's names. */
export function constraintFault(grant: Grant, call: Call, state: State): string | undefined {
  if (grant.constraints === undefined) return undefined;
  for (const [name, conditions] of constraintsOn(grant, call).flatMap(({ args }) => Object.entries(args))) {
    if (conditions.includes("any")) continue;
    for (const field of fieldsOf(call.args, [name])) {
      const fault = faultIn(field, name, conditions, call, state);
      if (fault !== undefined) return fault;
    }
  }
  return undefined;
}

/**
 * Whether an argument that no name covers could reach the tool as `name`: in a shape that we cannot look into, or
 * spelt in another case. Some JSON libraries take `Order_ID` or `orderId` for `order_id`.
 */
export function mayStandFor(field: Field, name: string): boolean {
  const folded = (text: string) => caseless(`${text}.`).replace(/[_-]/g, "");
  return field.kind === "other" && folded(name).startsWith(folded(field.name));
}

/**
 * Returns the permit plus the conditions of the operation's constraints, for arguments that the permit does
 * not name.
 */
export function withInherited(permit: Permit, grant: Grant, operation: Operation): Permit {
  const constraints = constraintsOn(grant, operation);
  if (permit.args === "any" || constraints.length === 0) return permit;
  const args = Object.entries(permit.args);
  // Every constraint is enforced anyway. If several name one argument, prefer one with a real test over `any`.
  const offered = constraints.flatMap((constraint) => Object.entries(constraint.args));
  const isFree = (conditions: readonly Condition[]) => Number(conditions.includes("any"));
  for (const entry of offered.toSorted(([, a], [, b]) => isFree(a) - isFree(b))) {
    if (!args.some(([name]) => overlaps(name, entry[0]))) args.push(entry);
  }
  return { ...permit, args: Object.fromEntries(args) };
}

function takesOnlyNumbers(condition: Condition): boolean {
  return typeof condition === "object" && (condition.min !== undefined || condition.max !== undefined);
}

function faultIn(field: Field, name: string, conditions: readonly Condition[], call: Call, state: State) {
  switch (field.kind) {
    case "other":
      return mayStandFor(field, name)
        ? `a constraint tests ${name}, so send it in just that spelling`
        : undefined;
    case "missing":
      return conditions.includes("absent") ? undefined : `a constraint tests ${name}, so it must be sent`;
    case "named": {
      if (meets(field.value, conditions, call, state)) return undefined;
      if (typeof field.value === "string" && conditions.every(takesOnlyNumbers))
        return `a constraint tests ${name} as a number, so send it as one and not as text`;
      const fact = missingFact(conditions, state);
      return fact === undefined
        ? `${name} is outside what its constraint allows`
        : `a constraint tests ${name} against run.${fact}, and the host gave this run no usable fact of that name`;
    }
  }
}
