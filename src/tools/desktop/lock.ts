import { ensureHome } from "../../config/machine.js";
import { MastboundError } from "../../core/base/errors.js";
import { type ExclusiveLock, takeExclusiveLock } from "../../platform/exclusive-lock.js";

/** Long enough for another process to notice that its run has ended. */
const LONGEST_WAIT = 2000;

/** Takes the state folder's one cell lock. */
export async function takeCellLock(home: string): Promise<ExclusiveLock> {
  ensureHome(home);
  const lock = await takeExclusiveLock(home, "cell", LONGEST_WAIT);
  if (lock === undefined) throw cellInUse();
  return lock;
}

/** The error for a run that finds the cell in use. */
export function cellInUse(): MastboundError {
  const message = "another run is using the cell, and there is only one at a time";
  return new MastboundError("over_limit", message, "Try again when that run has ended.");
}
