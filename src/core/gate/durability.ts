import type { Decision } from "./decision.js";
import { isHighImpact } from "./label.js";
import { addMarks, type Marks } from "./marks.js";

/**
 * Whether a decision must be on disk before the call goes on. Only a read need not be, and only if it sends nothing
 * private, uses nothing that is counted or approved, and adds no mark to those that the session `held`.
 */
export function waitsForDisk(decision: Decision, held: Marks, usesApproval: boolean): boolean {
  const { verdict, effects, carries, permits, increments, steps, plan, marks } = decision;
  return (
    verdict !== "allow" ||
    usesApproval ||
    effects.some(isHighImpact) ||
    carries.length > 0 ||
    permits.some(({ counted }) => counted) ||
    [increments, steps, plan].some((used) => used !== undefined) ||
    addMarks(held, marks) !== held
  );
}
