// Whether new constraints still refuse all that the old ones did. Whatever cannot be proved counts as a widening.

import { own } from "../core/gate/json.js";
import { constraintsOn } from "../core/gate/permits/constraints.js";
import { MILLIONTHS, spanText } from "../core/gate/permits/counts.js";
import type { Condition, Constraint } from "../core/gate/permits/terms.js";
import { isImplied } from "./covering.js";
import { operationsOf } from "./moves.js";
import type { Subject } from "./subject.js";
import { conditionTerms, counted } from "./wording.js";

/** Each condition, count or total of an old constraint that no new one keeps. */
export function constraintWidenings(old: Subject, next: Subject): string[] {
  const operations = operationsOf(next).map(({ operation }) => operation);
  return operations.flatMap((operation) =>
    constraintsOn(old.grant, operation).flatMap((before) => {
      const after = constraintsOn(next.grant, operation);
      const tools = before.tools.filter((tool) => operations.some(({ name }) => name === tool));
      const counting = after.filter((one) => countsAsMuch(one, { ...before, tools }));
      const losses = [...lostConditions(next, before, after), ...lostCounts(before, counting)];
      return losses.map((loss) => `for ${operation.name}, ${loss}`);
    }),
  );
}

function lostConditions(next: Subject, before: Constraint, after: readonly Constraint[]): string[] {
  const keeps = (name: string, conditions: readonly Condition[]) =>
    conditions.includes("any") ||
    after.some(({ args }) => own(args, name)?.every((now) => isImplied(next, now, conditions)));
  return Object.entries(before.args)
    .filter(([name, conditions]) => !keeps(name, conditions))
    .map(([name, conditions]) => `${name} need no longer be ${conditionTerms(conditions)}`);
}

function lostCounts({ times, total, per, within }: Constraint, counting: readonly Constraint[]): string[] {
  const keeps = (limit: number, limitIn: (one: Constraint) => number | undefined) =>
    counting.some((one) => (limitIn(one) ?? Number.POSITIVE_INFINITY) <= limit);
  const span = spanText(per, within);
  return [
    ...(times === undefined || keeps(times, (one) => one.times)
      ? []
      : [`there may be more than ${counted(times, "call")}${span}`]),
    ...Object.entries(total)
      .filter(([name, limit]) => !keeps(limit, (one) => own(one.total, name)))
      .map(([name, limit]) => `${name} may add up to more than ${limit / MILLIONTHS}${span}`),
  ];
}

/**
 * Whether a new constraint counts at least the calls that the old one did. Dropping `per` would admit runs
 * without that fact.
 */
function countsAsMuch(next: Constraint, old: Constraint): boolean {
  const lasts = ({ within }: Constraint) => within ?? Number.POSITIVE_INFINITY;
  return (
    next.per === old.per && lasts(next) >= lasts(old) && old.tools.every((tool) => next.tools.includes(tool))
  );
}
