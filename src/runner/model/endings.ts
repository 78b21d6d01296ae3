import { type Budget, exhaustedBy, type Spent } from "../../core/gate/budget.js";
import type { Grant, Grants } from "../../core/gate/grant.js";
import { overBudget } from "../../core/gate/reasons.js";
import type { Ending } from "../../store/runner/driven-runs.js";

type RunOverOptions = Pick<RunOver, "agent" | "cause" | "said">;

/** Ends a run, or only the work of a delegate whose own budget is spent. Its message quotes no untrusted text. */
export class RunOver extends Error {
  readonly ending: Ending;
  /** The agent whose budget is spent. */
  readonly agent?: string;

  /** What a provider said of its failure. It is untrusted, and only for an admin. */
  readonly said?: string;

  constructor(ending: Ending, reason: string, { agent, cause, said }: RunOverOptions = {}) {
    super(reason, { cause: said === undefined ? cause : new Error(`the provider said: ${said}`) });
    this.ending = ending;
    this.agent = agent;
    this.said = said;
  }
}

/** Ends a run whose request to the model is too large for any run of its agent. */
export class TooLarge extends RunOver {}

/** Builds the error that ends an agent's work when this part of its budget is spent. */
export function budgetSpent(grant: Grant, part: keyof Budget): RunOver {
  return new RunOver(part, overBudget(grant, part), { agent: grant.agent });
}

/** Throws if a grant cannot cover this cost. The outermost grant is checked first, since it ends the most work. */
export function checkBudget(grants: Grants, spent: Spent, steps = 0, tool_calls = 0): void {
  for (const grant of grants.toReversed()) {
    const part = exhaustedBy({ steps, tool_calls }, grant.budget, spent);
    if (part) throw budgetSpent(grant, part);
  }
}
