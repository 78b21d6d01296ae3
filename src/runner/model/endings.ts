import { type Budget, exhaustedBy, type Spent } from "../../core/gate/budget.js";
import type { Grant, Grants } from "../../core/gate/grant.js";
import { overBudget } from "../../core/gate/reasons.js";
import type { Ending } from "../../store/drives.js";

/** Ends a run, or only the work of the delegate whose own budget is spent. Its message is in our words alone. */
export class RunOver extends Error {
  readonly ending: Ending;
  /** The agent whose budget is spent. */
  readonly agent?: string;

  constructor(ending: Ending, reason: string, { agent, cause }: { agent?: string; cause?: unknown } = {}) {
    super(reason, { cause });
    this.ending = ending;
    this.agent = agent;
  }
}

/** The end of the work that a grant bounds, once this part of its budget is spent. */
export function budgetSpent(grant: Grant, part: keyof Budget): RunOver {
  return new RunOver(part, overBudget(grant, part), { agent: grant.agent });
}

/** Throws if a grant could not cover this cost. The outermost speaks first, since it ends the most. */
export function checkBudget(grants: Grants, spent: Spent, steps = 0, tool_calls = 0): void {
  for (const grant of grants.toReversed()) {
    const part = exhaustedBy({ steps, tool_calls }, grant.budget, spent);
    if (part) throw budgetSpent(grant, part);
  }
}
