// How much one owner may do with one agent in an hour, across all their sessions. A budget bounds only one run.

/** What a quota counts: new sessions and runs, or refused and failed attempts. */
export type Quota = "starts" | "refusals";

const HOUR = 3_600_000;

/** The hour in which a time falls. Each quota starts again on the hour. */
export function hourOf(time: number): number {
  return Math.floor(time / HOUR);
}

/** Whether one more session or run may start. `used` includes it. */
export function mayStart(used: number, limit: number): boolean {
  return used <= limit;
}

/**
 * The hour for which a refusal halts its run, if it does. `used` includes it. A halted run is refused every call, so
 * nothing is done or learned in it while its refusals go unrecorded.
 */
export function haltedBy(used: number, limit: number, now: number): number | undefined {
  return used >= limit ? hourOf(now) : undefined;
}

/** Whether a run is halted now. */
export function isHalted({ halted_in }: { readonly halted_in?: number }, now: number): boolean {
  return halted_in === hourOf(now);
}
