// The watchdog's rules: what a strike is, and whom the shield stops for it.
import { idOf, may } from "./access.js";
import { type Effect, isRead } from "./label.js";
import { foldedName } from "./names.js";
import type { Starter } from "./state.js";

/** How many different high-impact things a session may get wrong once, before trying new ones is pushing too. */
const FREE_MISTAKES = 3;

/** What was refused: a read, a call that a person denied, or any other call beyond the declaration. */
export type RefusalKind = "read" | "denial" | "mistake";

/** What a session had been refused before, without a strike. */
export interface EarlierRefusals {
  /** Whether it was refused this very thing. */
  readonly same: boolean;
  readonly mistakes: number;
}

/** A strike is trying again what was refused, or reaching on for ever new high-impact things. */
export function isStrike(kind: RefusalKind, { same, mistakes }: EarlierRefusals): boolean {
  return same || (kind === "mistake" && mistakes >= FREE_MISTAKES);
}

/** Whether a call with these effects only reads, here or on the web. */
export function onlyReads(effects: readonly Effect[]): boolean {
  return effects.some(isRead) && effects.every((effect) => isRead(effect) || effect === "network_egress");
}

/**
 * Whether trouble in this person's own run stops the agent for everyone. A client or host on their machine is
 * theirs to answer for. A token or an app may be serving anybody. `named` are the declaration's approvers.
 */
export function stopsEveryone(starter: Starter, named: readonly string[]): boolean {
  const approvers = named.some((name) => foldedName(name) === foldedName(starter.name))
    ? [idOf(starter)]
    : [];
  return may(starter.credential ? starter : { ...starter, via: "person" }, { kind: "stop agent", approvers });
}

/** Who has had the same trouble, and who the server's people are, by their ids. */
export interface Spread {
  readonly troubled: readonly string[];
  readonly people: readonly string[];
  /** How many of the people it takes. */
  readonly line: number;
}

/** Whether the same trouble has come from so many of the server's people that it is the agent's own. */
export function hasSpread({ troubled, people, line }: Spread): boolean {
  const known = new Set(people);
  return new Set(troubled.filter((id) => known.has(id))).size >= line;
}
