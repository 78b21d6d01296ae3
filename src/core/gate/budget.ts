/** What one run may spend. Duration is in milliseconds, and money in millionths. */
export interface Budget {
  readonly steps: number;
  readonly tool_calls: number;
  readonly duration: number;
  readonly tokens: number;
  readonly money: number;
}

/** What a run has spent. Its duration leaves out the time spent waiting for a person, and its tokens and money include what is reserved. */
export interface Spent extends Budget {
  readonly estimated?: Estimated;
}

/** The part of some spending that no provider has confirmed: open reservations, and requests whose usage never came. */
export type Estimated = Pick<Budget, "tokens" | "money">;

/** What one call would spend. */
export interface Cost {
  readonly steps: number;
  readonly tool_calls: number;
}

/** What a new run has spent. */
export const NOTHING_SPENT: Spent = { steps: 0, tool_calls: 0, duration: 0, tokens: 0, money: 0 };

/** The part of the budget that cannot cover the cost, if there is one. */
export function exhaustedBy(cost: Cost, budget: Budget, spent: Spent): keyof Budget | undefined {
  if (cost.steps > 0 && spent.steps + cost.steps > budget.steps) return "steps";
  if (cost.tool_calls > 0 && spent.tool_calls + cost.tool_calls > budget.tool_calls) return "tool_calls";
  if (spent.duration >= budget.duration) return "duration";
  return undefined;
}

/** Money as people write it, with at least two decimals and nothing rounded away. */
export function moneyText(millionths: number): string {
  const digits = String(millionths).padStart(7, "0");
  return `${digits.slice(0, -6)}.${digits.slice(-6).replace(/0{1,4}$/, "")}`;
}

/** How many refusals a run records that no budget limits: those after its last step, and refused model requests. */
export const MOST_UNPAID = 100;

/** Whether a run has gone on so long after its steps were spent that its refusals are no longer recorded. */
export function isFarPastBudget(spent: Cost, budget: Budget): boolean {
  return spent.steps >= budget.steps + MOST_UNPAID;
}
