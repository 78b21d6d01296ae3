// Whether a machine's clock can be believed. It is compared with the machine's uptime, which nobody sets.

/** The two counts may differ by this much without a jump. */
export const CLOCK_TOLERANCE = 2000;

/** A jump ahead is believed once the clock has kept to it for this much uptime. */
export const CLOCK_TRIAL = 3 * 24 * 3_600_000;

/** What a machine says, in milliseconds. */
export interface ClockReading {
  readonly time: number;
  readonly uptime: number;
}

/** A reading, and what the readings so far come to. */
export interface ClockState extends ClockReading {
  /** How far the clock is ahead of the time that has surely come. */
  readonly lead: number;
  /** The part of the lead that is on trial, and for how much uptime it has held. */
  readonly trial: { readonly lead: number; readonly held: number };
}

/** The state of a clock that is believed. */
export function believed(reading: ClockReading): ClockState {
  return { ...reading, lead: 0, trial: { lead: 0, held: 0 } };
}

/**
 * The state after another reading, and by how much the clock has jumped: less than zero if it went back. `sameBoot`
 * says whether the two uptimes can be compared. If not, no time is known to have passed.
 */
export function afterReading(
  last: ClockState,
  reading: ClockReading,
  sameBoot: boolean,
): { state: ClockState; jump: number } {
  const elapsed = sameBoot ? Math.max(0, reading.uptime - last.uptime) : 0;
  const drift = Math.round(reading.time - last.time - elapsed);
  const jump = Math.abs(drift) > CLOCK_TOLERANCE ? drift : 0;
  const ahead = last.lead + jump > CLOCK_TOLERANCE ? last.lead + jump : 0;
  const tried = Math.min(last.trial.lead, ahead);
  const held = last.trial.held + elapsed;
  if (tried > 0 && held < CLOCK_TRIAL)
    return { state: { ...reading, lead: ahead, trial: { lead: tried, held } }, jump };
  const lead = ahead - tried;
  return { state: { ...reading, lead, trial: { lead, held: 0 } }, jump };
}
