// What a sandbox's processes hold and do, from its own /proc.
import { readdirSync, readFileSync } from "node:fs";

/** The latest times at which a program ran at all, and ended. */
export interface Activity {
  readonly ran: number;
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

/** Calls `onOver` when a sandbox's processes together hold more than `limit` bytes. `pid` is its first process. */
export function watchUsage(pid: number, limit: number, onOver: () => void): UsageWatch {
  let last = usageOf(pid);
  let activity: Activity = { ran: fileTime() };
  let timer: NodeJS.Timeout | undefined;
  const look = () => {
    if (timer === undefined) return activity;
    const now = usageOf(pid);
    if (now.ran === "" || now.ran !== last.ran) activity = { ran: fileTime() };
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

/** `ran` changes when any process runs. It is empty where that cannot be told. */
function usageOf(first: number): { readonly held: number; readonly ran: string } {
  const proc = `/proc/${first}/root/proc`;
  const read = (path: string) => unlessEnded(() => readFileSync(`${proc}/${path}`, "latin1"), "");
  const list = (path: string) => unlessEnded(() => readdirSync(`${proc}/${path}`), []);
  const processes = list("")
    .filter((name) => /^\d+$/.test(name))
    // Threads share their memory, but one that has ended, even the first, does not show it.
    .map((pid) => list(`${pid}/task`).map((thread) => read(`${pid}/task/${thread}/status`)));
  const threads = processes.flat();
  const isAsleep = threads.length > 0 && threads.every((status) => /^State:\s*[STZ]/m.test(status));
  return {
    held: processes.reduce((sum, each) => sum + (each.map(heldBy).find(Boolean) ?? 0), 0),
    ran: isAsleep ? threads.flatMap((status) => status.match(/^(?:Pid|\w+_switches):.*/gm)).join() : "",
  };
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
