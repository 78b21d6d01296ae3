// A lock that one holder has at a time. It is kept in the same files as the workspace lock, and in the same way:
// each side registers itself and then looks for the other.
import { readlinkSync } from "node:fs";
import { hostname } from "node:os";
import { setTimeout as sleep } from "node:timers/promises";
import { isAlive, processId } from "../core/base/processes.js";
import { type Holder, LockFiles } from "../core/files/lock-files.js";

const POLL = 40;
/** A holder on another machine or in another container counts as dead once it has been silent for this long. */
const STALE = 10_000;

/** A lock that is held. It ends with its process at the latest. */
export interface ExclusiveLock {
  /** Keeps the lock held while that process lives, even if this one is killed. */
  readonly shareWith: (pid: number) => void;
  readonly release: () => void;
}

/** Takes the lock of this name in a state folder. Returns undefined if it is still held after `wait` milliseconds. */
export async function takeExclusiveLock(
  home: string,
  name: string,
  wait: number,
): Promise<ExclusiveLock | undefined> {
  const files = new LockFiles(home);
  const seenFrom = process.platform === "linux" ? hostname() + readlinkSync("/proc/self/ns/pid") : hostname();
  const holder = (pid: number): Holder => ({
    use: "alone",
    session: name,
    workspace: [],
    process: processId(pid),
    lasts: { until: Date.now() + STALE, seenFrom },
  });
  const isRival = ({ use, session, process, lasts }: Holder) =>
    use === "alone" && session === name && (lasts?.seenFrom !== seenFrom || isAlive(process));

  for (
    const deadline = performance.now() + wait;
    performance.now() < deadline;
    await sleep(POLL * (0.5 + Math.random()))
  ) {
    if (files.list().some(isRival)) continue;
    const own = files.put(holder(process.pid));
    if (files.list(own).some(isRival)) {
      files.remove(own);
      continue;
    }
    const names = [own];
    const renewing = setInterval(() => {
      try {
        files.put(holder(process.pid), own);
      } catch {
        // Wherever this process can be seen, it still holds the lock.
      }
    }, STALE / 4).unref();
    return {
      shareWith: (pid) => void names.push(files.put(holder(pid))),
      release() {
        clearInterval(renewing);
        for (const each of names) files.remove(each);
      },
    };
  }
  return undefined;
}
