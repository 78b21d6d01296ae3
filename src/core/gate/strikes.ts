// The watchdog's rules: what a strike is, and whom the shield stops for it.
import { idOf, may } from "./access.js";
import { type Effect, isRead } from "./label.js";
import { foldedName } from "./names.js";
import type { Starter } from "./state.js";

/** How many different high-impact calls a session may be refused before each new one also counts as a strike. */
const FREE_MISTAKES = 3;

/** What was refused: a read, a call that a person denied, or any other call beyond the declaration. */
export type RefusalKind = "read" | "denial" | "mistake";

/** A session's earlier refusals that did not count as strikes. */
export interface EarlierRefusals {
  /** Whether it was refused this very thing. */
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
export function stopsEveryone(starter: Starter, named: readonly string[]): boolean {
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
