// Git takes a file by making `FILE.lock`. Ours is a link that names its sandbox, so that one which a crash left can be told.
import { mkdirSync, rmSync, symlinkSync } from "node:fs";
import { dirname } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { codeOf } from "../../core/base/errors.js";
import { bytesOf, type RawPath } from "../../core/base/raw-paths.js";
import { targetOf } from "../workspace/placeholders.js";

/** How long to wait for a person's git, such as an editor's `git status`, and for another sandbox's. */
const [PATIENCE, PATIENCE_WITH_OURS] = [2000, 30_000];

const MARK = "held by Mastbound for ";

/** Takes git's lock on a file, for the sandbox with this folder. Tells whether that sandbox now has it. */
export async function lock(file: RawPath, sandbox: string): Promise<boolean> {
  const start = Date.now();
  while (!isLocked(file, sandbox)) {
    try {
      mkdirSync(bytesOf(dirname(file)), { recursive: true });
      symlinkSync(MARK + sandbox, bytesOf(`${file}.lock`));
    } catch (error) {
      if (codeOf(error) !== "EEXIST") throw error;
      const isOurs = targetOf(`${file}.lock`)?.startsWith(MARK);
      if (Date.now() - start > (isOurs ? PATIENCE_WITH_OURS : PATIENCE)) return false;
      await sleep(3);
    }
  }
  return true;
}

/** Gives a lock back, if this sandbox has it. */
export function unlock(file: RawPath, sandbox: string): void {
  if (isLocked(file, sandbox)) rmSync(bytesOf(`${file}.lock`));
}

function isLocked(file: RawPath, sandbox: string): boolean {
  return targetOf(`${file}.lock`) === Buffer.from(MARK + sandbox).toString("latin1");
}
