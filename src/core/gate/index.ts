// The pure core, for runtimes without Node. Whoever calls it resolves each call, and keeps the state.
export type { Budget, Spent } from "./budget.js";
export type { Call } from "./call.js";
export { advance, decide } from "./decide.js";
export { CODES, type Code, type Decision, VERDICTS, type Verdict } from "./decision.js";
export { COVERED_BY, type Grant, type Grants } from "./grant.js";
export { ExactNumber } from "./json.js";
export { EFFECTS, type Effect, type Label, UNLABELLED } from "./label.js";
export type { Marks } from "./marks.js";
export type { Constraint, Permit } from "./permits/terms.js";
export { freshState, type Principal as Starter, type State } from "./state.js";
