import { overlaps } from "../gate/fields.js";
import { MILLIONTHS } from "../gate/permits/counts.js";
import type { Condition, Constraint } from "../gate/permits/terms.js";
import type { WrittenConstraint } from "./declared.js";
import { factIn, type PermitSetting, resolveArguments } from "./permits.js";

/** A written constraint as the gate takes it. An argument that only `total` names gets that as its `max`. */
export function resolveConstraint(written: WrittenConstraint, setting: PermitSetting): Constraint {
  const { tools, times, total, per, within } = written;
  const args = resolveArguments(written.args, setting);
  const totalled = Object.entries(total)
    .filter(([name]) => !Object.keys(args).some((other) => overlaps(name, other)))
    .map(([name, limit]): [string, Condition[]] => [name, [{ max: limit / MILLIONTHS }]]);
  return {
    tools,
    args: { ...args, ...Object.fromEntries(totalled) },
    times,
    total,
    per: per && factIn(per),
    within,
  };
}
