// Whom a new pause or flag covers, and which ones a person means to end.
import { MastboundError } from "../../core/base/errors.js";
import { idOf } from "../../core/gate/access.js";
import { foldedName } from "../../core/gate/names.js";
import type { Principal } from "../../core/gate/state.js";
import { hasSpread } from "../../core/gate/strikes.js";
import type { Protection } from "../../core/ledger.js";
import type { Watched } from "../../store/shield/strike-log.js";
import type { OversightStores } from "../../store/shield/watching.js";
import type { Briefing } from "./briefing.js";

const MOST_NAMED = 10;

/** One owner's sessions or, with no owner, everyone's. */
export type Coverage = Pick<Protection, "owner" | "owner_name">;

/** Which of an agent's pauses or flags are meant: one owner's, by name or id; everyone's, by an empty one; or `all`. */
export interface Selection extends Watched {
  readonly owner?: string;
  readonly all?: boolean;
}

/** Decides whose sessions a violation stops at first. If an admin is the server's only person, that is everyone's. */
export async function coverageOf(
  { people }: OversightStores,
  starter: Principal,
  everyone: boolean | undefined,
): Promise<Coverage> {
  const owner = idOf(starter);
  const isAlone = async () => (await people.all()).every((person) => idOf(person) === owner);
  return everyone || (starter.role === "admin" && (await isAlone()))
    ? {}
    : { owner, owner_name: starter.name };
}

/** Returns the matching per-owner protections if there are enough of them to stop the agent for everyone. */
export async function spreadOf(
  { people, protections }: OversightStores,
  { settings }: Briefing,
  { project, kind, name, reason, since, owner }: Protection,
): Promise<Protection[] | undefined> {
  const ids = (await people.all()).map(idOf);
  if (owner === undefined || !ids.includes(owner)) return undefined;
  const alike = (await protections.onAgent({ project, agent: name }, kind, since)).filter(
    (one) => one.reason === reason && ids.includes(one.owner ?? ""),
  );
  const troubled = alike.flatMap((one) => one.owner ?? []);
  return hasSpread({ troubled, people: ids, line: settings.watchdog.people }) ? alike : undefined;
}

/**
 * Picks the protections that a selection means. With no owner: the one on everyone, or the only one. Throws
 * if ambiguous.
 */
export function selected(
  held: readonly Protection[],
  { agent, owner, all }: Selection,
): readonly Protection[] {
  if (all) return held;
  if (owner !== undefined) {
    const exact = held.filter((one) => (one.owner ?? "") === owner);
    return exact.length > 0
      ? exact
      : held.filter((one) => foldedName(one.owner_name ?? "") === foldedName(owner));
  }
  const general = held.filter((one) => one.owner === undefined);
  if (general.length > 0 || held.length <= 1) return general.length > 0 ? general : held;
  const names = held.slice(0, MOST_NAMED).map((one) => one.owner_name);
  throw new MastboundError(
    "bad_input",
    `${agent} is held back for ${held.length} people separately: ${names.join(", ")}`,
    "Name one with --owner, or give --all.",
  );
}
