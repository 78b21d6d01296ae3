import { MastboundError } from "../base/errors.js";
import { LONGEST_PAUSE } from "../config/playbooks.js";
import type { Protection, Protections } from "../ledger/protections.js";
import type { Watched } from "../ledger/tries.js";

const LONGEST_NOTE = 500;

/** A person's pause: who, why, and for how many milliseconds. */
export interface Pausing {
  readonly by: string;
  readonly reason: string;
  readonly length: number;
}

/** Pauses an agent from now, in place of any pause that it has. */
export async function pauseAgent(
  protections: Protections,
  { project, agent }: Watched,
  { by, reason, length }: Pausing,
  now: number,
): Promise<Protection> {
  if (length <= 0 || length > LONGEST_PAUSE)
    throw new MastboundError(
      "bad_input",
      "a pause lasts more than no time, and at most 365 days",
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
  await protections.set(pause);
  return pause;
}

/** Ends a pause early. False if there was none. */
export function liftPause(
  protections: Protections,
  { project, agent }: Watched,
  now: number,
): Promise<boolean> {
  return protections.remove({ project, kind: "pause", name: agent }, now);
}

/** What a person wrote beside a pause, a tripwire or a case. */
export function checkedNote(note: string): string {
  if (note.length <= LONGEST_NOTE) return note.trim();
  throw new MastboundError("over_limit", `that note has over ${LONGEST_NOTE} characters`, "Shorten it.");
}
