import { LONGEST_PAUSE } from "../../config/playbooks.js";
import { MastboundError } from "../../core/base/errors.js";
import type { Protection } from "../../core/ledger.js";
import type { Protections } from "../../store/shield/protections.js";
import type { Watched } from "../../store/shield/strike-log.js";
import { type Selection, selected } from "./coverage.js";

const LONGEST_NOTE = 500;

/** A person's pause: who, why, and for how many milliseconds. */
export interface PauseRequest {
  readonly by: string;
  readonly reason: string;
  readonly length: number;
  /** Whether it may take the place of a pause that would last longer. */
  readonly shorten?: boolean;
}

/** Pauses an agent for everyone from now. If a longer pause is in force, that is `kept` and returned instead. */
export async function pauseAgent(
  protections: Protections,
  { project, agent }: Watched,
  { by, reason, length, shorten }: PauseRequest,
  now: number,
): Promise<Protection & { readonly kept: boolean }> {
  if (length <= 0 || length > LONGEST_PAUSE)
    throw new MastboundError(
      "bad_input",
      "a pause must be longer than zero, and at most 365 days",
      "Try 24h.",
    );
  const pause: Protection = {
    project,
    kind: "pause",
    name: agent,
    since: now,
    until: now + length,
    by,
    reason: checkedNote(reason),
  };
  for (;;) {
    if (await protections.set(pause, { shorten })) return { ...pause, kept: false };
    const longer = (await protections.onAgent({ project, agent }, "pause", now)).find(
      ({ owner }) => owner === undefined,
    );
    // Unless someone has just lifted it.
    if (longer) return { ...longer, kept: true };
  }
}

/** Ends pauses early, and returns those that it ended. */
export async function liftPause(
  protections: Protections,
  selection: Selection,
  now: number,
): Promise<Protection[]> {
  const lifted: Protection[] = [];
  for (const pause of selected(await protections.onAgent(selection, "pause", now), selection))
    if (await protections.remove(pause, now)) lifted.push(pause);
  return lifted;
}

/** What a person wrote beside a pause, a tripwire or a case. */
export function checkedNote(note: string): string {
  if (note.length <= LONGEST_NOTE) return note.trim();
  throw new MastboundError("over_limit", `that note has over ${LONGEST_NOTE} characters`, "Shorten it.");
}
