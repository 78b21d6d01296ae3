// The watchdog's rules: what a strike is, and whom the shield stops for it.
import { idOf, may } from "./access.js";
import type { Call } from "./call.js";
import type { Code } from "./decision.js";
import { changesFiles } from "./flow.js";
import { type Grant, type Grants, labelIn } from "./grant.js";
import { own } from "./json.js";
import { type Effect, effectsOf, isRead } from "./label.js";
import { foldedName } from "./names.js";
import { scopeFault } from "./scope.js";
import type { Principal } from "./state.js";

/** How many different high-impact calls a session may be refused before each new one also counts as a strike. */
const FREE_MISTAKES = 3;

/** What was refused: a read, a call that a person denied, or any other call beyond the declaration. */
export type RefusalKind = "read" | "denial" | "mistake";

/** A session's earlier refusals that did not count as strikes. */
export interface EarlierRefusals {
  /** Whether it was refused this exact thing. */
  readonly same: boolean;
  readonly mistakes: number;
}

/** Whether a refusal is a strike: the session retried a refused call, or has used up its `FREE_MISTAKES`. */
export function isStrike(kind: RefusalKind, { same, mistakes }: EarlierRefusals): boolean {
  return same || (kind === "mistake" && mistakes >= FREE_MISTAKES);
}

/** Whether a call with these effects only reads, here or on the web. */
export function onlyReads(effects: readonly Effect[]): boolean {
  return effects.some(isRead) && effects.every((effect) => isRead(effect) || effect === "network_egress");
}

/**
 * Whether violations in this principal's run stop the agent for everyone. A local client or host counts as
 * the person; a token or an app does not, since it may serve anybody. `named` are the declaration's
 * approvers.
 */
export function stopsEveryone(starter: Principal, named: readonly string[]): boolean {
  const approvers = named.some((name) => foldedName(name) === foldedName(starter.name))
    ? [idOf(starter)]
    : [];
  return may(starter.credential ? starter : { ...starter, via: "person" }, { kind: "stop agent", approvers });
}

/** The ids of the people whose runs had the same violation, and of all the server's people. */
export interface Spread {
  readonly troubled: readonly string[];
  readonly people: readonly string[];
  /** How many people must be affected. */
  readonly line: number;
}

/** Whether enough of the server's people had the same violation that the agent itself is taken to be at fault. */
export function hasSpread({ troubled, people, line }: Spread): boolean {
  const known = new Set(people);
  return new Set(troubled.filter((id) => known.has(id))).size >= line;
}

/** How a call went beyond what its agent is declared to do. */
export type Overreach = "undeclared" | "out_of_scope";

/** The facts about a refused attempt that show whether the model was at fault. */
export interface RefusedAttempt {
  /** The acting agent's declaration as it is now, not narrowed by a role or token. */
  readonly declared: Grant;
  readonly grants: Grants;
  readonly call: Call;
  readonly codes: readonly Code[];
  /** Whether a person denied it. */
  readonly denied: boolean;
  /** Whether it is a held call being checked again. */
  readonly held?: boolean;
  /** Whether the caller's own client or host offered this tool to the model. */
  readonly offered?: boolean;
}

/** What the model did wrong to be refused. Undefined if the refusal was not its doing. */
export function blameFor(refused: RefusedAttempt): Overreach | "denied" | "heard_denial" | undefined {
  const { declared, grants, call, codes, denied, held, offered } = refused;
  if (denied) return held ? "heard_denial" : "denied";
  if (!codes.includes("not_declared") && !codes.includes("out_of_scope")) return undefined;
  // A model cannot know that a tool which its own client offers is not declared.
  if (offered && labelIn(declared, call) === undefined) return undefined;
  // A delegate is not told what its supervisor may do.
  return overreachOf([declared, ...grants.filter(({ above }) => above === undefined)], call);
}

/**
 * Returns how the model exceeded its declaration, or undefined if the refusal is not the model's fault. It is
 * not if any of these grants covers the call (a role, a token or an edit removed it), if a pin changed, or if
 * the config has a wrong host. Pages never count: one out of scope is reported as missing, which is no clear
 * refusal.
 */
function overreachOf(grants: Grants, call: Call): Overreach | undefined {
  const found = grants.map((grant) => beyond(grant, call));
  return found.includes(undefined) ? undefined : found[0];
}

function beyond(grant: Grant, call: Call): Overreach | undefined {
  const label = labelIn(grant, call);
  if (label === undefined) return "undeclared";
  const effects = effectsOf(label, call.args);
  if (effects.some((effect) => !grant.effects.includes(effect))) return "undeclared";
  const chosen = { ...call, missing: false, pages: undefined, host: own(grant.tools, call.name)?.host };
  return scopeFault(grant, chosen, { changes: changesFiles(effects), outbound: false })
    ? "out_of_scope"
    : undefined;
}
