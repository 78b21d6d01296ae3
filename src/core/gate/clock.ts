// Detects jumps of the system clock by comparing it with the machine's uptime, which cannot be set.

/** The clock and the uptime may drift apart by this many milliseconds before it counts as a jump. */
export const CLOCK_TOLERANCE = 2000;

/** A forward jump is accepted once it has lasted for this much uptime. */
export const CLOCK_TRIAL = 3 * 24 * 3_600_000;

/** The machine's clock time and uptime, in milliseconds. */
export interface ClockReading {
  readonly time: number;
  readonly uptime: number;
}

/** The latest reading, and the forward jumps that are not yet accepted. */
export interface ClockState extends ClockReading {
  /** How far the clock is ahead of the time that is known to have passed. */
  readonly lead: number;
  /** The part of `lead` that is waiting to be accepted, and for how much uptime it has lasted. */
  readonly trial: { readonly lead: number; readonly held: number };
}

/** The state of a clock that is fully trusted. */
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
