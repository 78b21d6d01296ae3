import { spawn } from "node:child_process";
import { once } from "node:events";
import { closeSync, openSync } from "node:fs";
import { join } from "node:path";
import { ensureHome } from "../../config/machine.js";
import { MastboundError } from "../../core/base/errors.js";

/** Long enough for another process to notice that its run has ended. */
const WAIT_SECONDS = "2";

/**
 * Takes the state folder's one cell lock, and returns the descriptor that holds it. The kernel frees it when
 * the last process with that descriptor ends, so it cannot go stale, or be free while a guest still runs.
 */
export async function takeCellLock(home: string, path: string | undefined): Promise<number> {
  ensureHome(home);
  const lock = openSync(join(home, "cell.lock"), "a", 0o600);
  try {
    const flock = spawn("flock", ["--wait", WAIT_SECONDS, "3"], {
      env: { PATH: path },
      stdio: ["ignore", "ignore", "ignore", lock],
    });
    const [code] = await once(flock, "exit");
    if (code === 0) return lock;
    throw cellInUse();
  } catch (error) {
    closeSync(lock);
    throw error;
  }
}

/** The error for a run that finds the cell in use. */
export function cellInUse(): MastboundError {
  const message = "another run is using the cell, and there is only one at a time";
  return new MastboundError("over_limit", message, "Try again when that run has ended.");
}
