// The reasons that are shown to the model. They use only names from the declaration, and never an argument or
// a name that only the caller gave.
import type { ApprovalStatus } from "./approvals/answers.js";
import type { Budget } from "./budget.js";
import { moneyText } from "./budget.js";
import { isCapability } from "./capabilities.js";
import type { Code, Decision } from "./decision.js";
import type { Grant, Operation } from "./grant.js";
import type { Effect } from "./label.js";
import { addMarks, integrationOf, type Marks } from "./marks.js";
import type { Flag, State } from "./state.js";

const LISTED_AT_MOST = 12;

/** The reason for rule 1. It does not say why the agent is paused, or until when. */
export const PAUSED =
  "the shield has paused this agent. Stop, and tell the person: a pause ends by itself, and an admin can end it sooner with `mastbound shield lift`";

/** The reason for every refusal in a run that the quota of refusals has halted. */
export const HALTED =
  "so many of this owner's calls were refused in this hour that this run is halted until the next. Stop, and tell the person: the limit is `quotas.refusals` in mastbound.yaml";

/** Says that a flag is the cause, and how it ends. */
export function flagReason({ agent, everyone, until, inCode }: Flag): string {
  const clear = `mastbound agents clear ${agent}${inCode ? " --in-code" : ""}`;
  const whom = everyone ? "" : " in this person's sessions";
  return `the watchdog has flagged ${agent}${whom} for pushing after a no (the flag ends by itself at ${until}, or when an admin runs \`${clear}\`)`;
}

/** The reason for refusing a tool or capability that the grant does not include. */
export function notHeld(grant: Grant, { kind, name }: Operation): string {
  const loss = grant.lost.find((lost) => lost.name === name);
  if (loss !== undefined) return `${grant.agent} may not use ${name} in this run: ${loss.cause}`;
  if (kind === "tool") {
    return `${grant.agent} may not call that tool: its tools are ${listed(Object.keys(grant.tools))}`;
  }
  if (kind === "delegate")
    return `${grant.agent} may not hand work to that agent: its delegates are ${listed(grant.delegates)}`;
  const what = isCapability(name) ? name : "do that";
  return `${grant.agent} may not ${what}: its capabilities are ${listed(grant.capabilities)}`;
}

/** The reason for refusing an effect that the grant's autonomy, or the principal's role, does not cover. */
export function aboveItsEffects(grant: Grant, call: Operation, above: readonly Effect[]): string {
  return `${grant.agent} may not use ${subject(call)} in this way: its autonomy in this run does not cover ${listed(above)}`;
}

/** The reason for refusing a tool whose definition is not the one that a person approved. */
export function unpinned({ name }: Operation): string {
  const approve = `mastbound integrations approve ${integrationOf(name)}`;
  return `${name} has changed since it was pinned, or was never pinned: a person can review it with \`${approve}\``;
}

/** The reason for a call that is out of scope (rule 3). */
export function outOfScope(grant: Grant, call: Operation, fault: string): string {
  return `${grant.agent} may not use ${subject(call)} here: ${fault}`;
}

/** The reason for a call that is over budget (rule 4). */
export function overBudget(grant: Grant, part: keyof Budget): string {
  const declared = grant.budget[part] - (grant.before?.[part] ?? 0);
  const limit =
    part === "duration" ? `${declared / 1000}s` : part === "money" ? moneyText(declared) : declared;
  return `this run of ${grant.agent} has spent its budget (${part}: ${limit})`;
}

/** The reason for an ask, with a clause for each rule behind it. */
export function askReason(
  call: Operation,
  codes: readonly Code[],
  untrusted: readonly string[],
  carries: readonly string[],
  flag: Flag | undefined,
): string {
  const clauses: string[] = [];
  const has = (code: Code) => codes.includes(code);
  if (has("ask_first")) clauses.push("its declaration says to ask first");
  if (has("settings_file")) clauses.push("it changes a settings file, which tools outside the gate obey");
  if (has("new_package"))
    clauses.push("it fetches a package that nobody has approved, or such a version of one");
  if (has("unknown_tool")) clauses.push("its declaration does not list this tool");
  if (has("outside_workspace")) clauses.push("it reads outside the workspace");
  if (has("outside_permits")) clauses.push("its permits set limits, and this call matches none of them");
  if (has("not_earned"))
    clauses.push(flag ? flagReason(flag) : "its model has not earned the autonomy for a call like this");
  if (has("after_untrusted") || has("exfiltration")) {
    const read = `this session has read untrusted content (${listed(untrusted)})`;
    clauses.push(untrusted.length > 0 ? read : "what the host sends is untrusted");
  }
  if (has("exfiltration")) clauses.push(`the call could carry out private material (${listed(carries)})`);
  if (has("unreviewed")) clauses.push("the draft rests on untrusted content, and no person has reviewed it");
  if (has("reviewer")) clauses.push("the reviewer stopped it");
  if (has("may_commit")) clauses.push("it could submit, send, save or delete something");
  const need =
    call.kind === "host"
      ? "would need a person's approval, and a connection cannot wait"
      : "needs a person's approval";
  return `${subject(call)} ${need}: ${clauses.join(", and ")}`;
}

/** The reason for refusing a plan in a session with an untrusted mark. */
export const TOO_LATE_TO_PLAN =
  "this session has already read untrusted content, so it cannot plan. Go on with the task: the person is asked where that is needed";

/** The reason for a call that a person denied. */
export const DENIED = "a person denied this call. Do not try it again";

/** If a watchdog flag caused this ask, returns a sentence that says so and says when the flag ends. */
export function flagBehind({ flag }: State, { codes }: Decision): string | undefined {
  return flag && codes.includes("not_earned") ? flagReason(flag) : undefined;
}

/** The reason for refusing an ask when too many calls are already waiting. */
export function tooManyWaiting(most: number, state: State, ask: Decision): string {
  const reason = `${most} calls already wait for a person, which is the limit. Wait for their answers`;
  const flag = flagBehind(state, ask);
  return flag ? `${reason}. This one asks because ${flag}` : reason;
}

/**
 * The reason for a resumed call whose approval cannot be used. `status` is undefined if the session has no
 * such approval.
 */
export function noSuchApproval(id: string | undefined, status: ApprovalStatus | undefined): string {
  if (id === undefined)
    return "this run has no unused approval for this call. Make the call again to ask for a new approval";
  if (status === undefined) return "this session has no such approval";
  if (status === "used") return `the approval ${id} has been used, and its call is not run twice`;
  if (status === "denied") return DENIED;
  return `the approval ${id} ${status === "void" ? "is void" : "has expired"}. Make the call again to ask for a new approval`;
}

/** The reason for an approval that this attempt makes void. */
export function voidBecause(id: string, cause: string): string {
  return `the approval ${id} is void, because ${cause}`;
}

/** Explains why an approval no longer covers an unchanged call: new marks, or else a flag or a narrower declaration. */
export function whatChanged(shown: Marks, now: Marks): string {
  return addMarks(shown, now) === shown
    ? "the call now needs a yes for a reason that its card did not show"
    : "the session has read more since the person was asked";
}

/** Adds a hint to a refusal that the edited declaration would not give, once it applies from the next run. */
export function withPendingEdit(reason: string): string {
  return `${reason}. An edit made since this run began applies from the next run, which a person starts with \`mastbound runs new\``;
}

function subject({ kind, name }: Operation): string {
  return kind === "host" || kind === "delegate" ? `that ${kind}` : name;
}

function listed(names: readonly string[]): string {
  if (names.length <= 1) return names[0] ?? "none";
  const more = names.length > LISTED_AT_MOST ? ` and ${names.length - LISTED_AT_MOST} more` : "";
  return names.slice(0, LISTED_AT_MOST).join(", ") + more;
}
