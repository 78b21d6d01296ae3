import { readdirSync, readFileSync } from "node:fs";

const EVERY = 100;

/**
 * Calls `onOver` when a sandbox's processes together hold more than `limit` bytes. The kernel bounds each of
 * them, but not their sum. `pid` is the sandbox's first process. The result stops the watch.
 */
export function watchMemory(pid: number, limit: number, onOver: () => void): () => void {
  const timer = setInterval(() => {
    if (heldIn(`/proc/${pid}/root/proc`) > limit) onOver();
  }, EVERY);
  return () => clearInterval(timer);
}

function heldIn(proc: string): number {
  const pids = unlessEnded(() => readdirSync(proc), []).filter((name) => /^\d+$/.test(name));
  return pids.reduce((sum, pid) => sum + unlessEnded(() => heldBy(`${proc}/${pid}/task`), 0), 0);
}

/** Threads share their memory, but one that has ended, even the first, no longer shows it. */
function heldBy(tasks: string): number {
  for (const thread of readdirSync(tasks)) {
    const status = readFileSync(`${tasks}/${thread}/status`, "latin1");
    const sizes = Array.from(status.matchAll(/^(?:RssAnon|RssShmem|VmSwap):\s*(\d+) kB/gm), ([, size]) =>
      Number(size),
    );
    if (sizes.length > 0) return 1024 * sizes.reduce((sum, size) => sum + size);
  }
  return 0;
}

function unlessEnded<T>(read: () => T, otherwise: T): T {
  try {
    return read();
  } catch {
    return otherwise;
  }
}
