// What a sandbox's processes hold and do, from its own /proc.
import { readdirSync, readFileSync } from "node:fs";

/** The latest times at which a program ran at all, wrote anything, and ended. */
export interface Activity {
  readonly ran: number;
  readonly wrote: number;
  readonly ended?: number;
}

/** Polling intervals: short at first and after each change, as far as that is cheap, and otherwise 100 ms. */
const [SOONEST, LATEST, PAUSES_PER_LOOK] = [10, 100, 50];

/** A watch on one sandbox. */
export interface UsageWatch {
  readonly activity: () => Activity;
  /** Takes the last look, just before the sandbox is killed. Until `end`, nothing more can be told of it. */
  readonly stop: () => void;
  /** Notes that all its processes have gone. */
  readonly end: () => void;
}

/**
 * Calls `onOver` when a sandbox's processes together hold more than `limit` bytes: the kernel bounds each of them, but
 * not their sum. `pid` is the sandbox's first process.
 */
export function watchUsage(pid: number, limit: number, onOver: () => void): UsageWatch {
  let last = usageOf(pid);
  let activity: Activity = { ran: fileTime(), wrote: fileTime() };
  let timer: NodeJS.Timeout | undefined;
  const look = () => {
    if (timer === undefined) return activity;
    const now = usageOf(pid);
    const since = (part: "ran" | "wrote") =>
      now[part] && now[part] === last[part] ? activity[part] : fileTime();
    activity = { ran: since("ran"), wrote: since("wrote") };
    last = now;
    return activity;
  };
  const lookAgain = () => {
    const start = performance.now();
    const idle = Date.now() - look().ran;
    const pause = Math.min(LATEST, Math.max(SOONEST, idle, (performance.now() - start) * PAUSES_PER_LOOK));
    timer = setTimeout(lookAgain, pause);
    if (last.held > limit) onOver();
  };
  timer = setTimeout(lookAgain, SOONEST);
  const stop = () => {
    activity = { ended: Number.POSITIVE_INFINITY, ...look() };
    clearTimeout(timer);
    timer = undefined;
  };
  const end = () => {
    stop();
    activity = { ...activity, ended: fileTime() };
  };
  return { activity: look, stop, end };
}

/** A time later than any file's timestamp so far. Those include fractions of a millisecond. */
export const fileTime = (): number => Date.now() + 1;

/** `ran` and `wrote` change when any process runs or writes. They are empty where that cannot be told. */
function usageOf(first: number): { readonly held: number; readonly ran: string; readonly wrote: string } {
  const proc = `/proc/${first}/root/proc`;
  const read = (path: string) => unlessEnded(() => readFileSync(`${proc}/${path}`, "latin1"), "");
  const list = (path: string) => unlessEnded(() => readdirSync(`${proc}/${path}`), []);
  const processes = list("")
    .filter((name) => /^\d+$/.test(name))
    .map((pid) => ({
      // Threads share their memory, but one that has ended, even the first, does not show it.
      threads: list(`${pid}/task`).map((thread) => read(`${pid}/task/${thread}/status`)),
      // A process counts the writes of the children that it has outlived.
      writes: writesIn(read(`${pid}/io`)),
    }));
  const threads = processes.flatMap((each) => each.threads);
  const isAsleep = threads.length > 0 && threads.every((status) => /^State:\s*[STZ]/m.test(status));
  const writes = processes.reduce((sum, each) => sum + each.writes, 0);
  return {
    held: processes.reduce((sum, each) => sum + (each.threads.map(heldBy).find(Boolean) ?? 0), 0),
    ran: isAsleep ? threads.flatMap((status) => status.match(/^(?:Pid|\w+_switches):.*/gm)).join() : "",
    wrote: writes > 0 ? String(writes) : "",
  };
}

/** Counts a process's writes. Bytes count too, since a write through a mapping or a pipe is not a `write` call. */
function writesIn(io: string): number {
  const countOf = (name: string) => Number(new RegExp(`^${name}: (\\d+)`, "m").exec(io)?.[1]);
  return countOf("syscw") + countOf("write_bytes");
}

function heldBy(status: string): number {
  const sizes = status.matchAll(/^(?:RssAnon|RssShmem|VmSwap):\s*(\d+) kB/gm);
  return 1024 * Array.from(sizes).reduce((sum, [, size]) => sum + Number(size), 0);
}

function unlessEnded<T>(read: () => T, otherwise: T): T {
  try {
    return read();
  } catch {
    return otherwise;
  }
}
