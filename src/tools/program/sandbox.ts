import { existsSync, mkdirSync, mkdtempSync, readFileSync, realpathSync, statSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { pipeline, type Readable, Transform } from "node:stream";
import { setTimeout as sleep } from "node:timers/promises";
import { MastboundError } from "../../base/errors.js";
import { linksOnTheWay, placesOf } from "../../config/places.js";
import { isWithin } from "../../gate/protected.js";
import type { Confined, Confinement, Ending, Limits } from "./confinement.js";
import { clearAway, startKeeper, unsweptIn } from "./keeper.js";
import { type Launched, launch } from "./launch.js";
import { watchMemory } from "./memory.js";
import { type Given, type Protection, type Survey, statsOf, survey } from "./survey.js";
import { sweep } from "./sweep.js";
import { confinable } from "./system.js";
import { type RawPath, rawOf, textOf } from "./tree.js";

const LONGEST_TIMER = 2 ** 31 - 1;
const NEVER_GIVEN = ["/proc", "/sys", "/dev"];

/** Starts a command in the sandbox. Where there is none that works it throws `no_sandbox`, and runs nothing. */
export async function startConfined(confinement: Confinement): Promise<Confined> {
  const processor = confinable(process);
  checkWords(confinement);
  const [writable, readable] = [givenPlaces(confinement.writable), givenPlaces(confinement.readable)];
  const { home } = confinement;
  const sandboxes = home && join(home, "sandboxes");
  if (sandboxes) mkdirSync(sandboxes, { recursive: true, mode: 0o700 });
  const folder = mkdtempSync(join(realpathSync(sandboxes ?? tmpdir()), "mastbound-sandbox-"));
  let dismissKeeper = () => {};
  try {
    const secret = [home ?? folder, ...confinement.hidden];
    const used = [...confinement.inUse, ...secret];
    const given = {
      writable,
      readable,
      hidden: secret.flatMap((path) => placesOf(path, "/").slice(-1)).map(rawOf),
      inUse: used.flatMap((path) => placesOf(path, "/")).map(rawOf),
      ways: used.flatMap((path) => linksOnTheWay(path)).map(rawOf),
    };
    const before = sandboxes ? surveyAmong(realpathSync(sandboxes), given) : survey(given, []);
    dismissKeeper = startKeeper(folder, before.protection);
    // By the clock that stamps files, which runs a little behind the one that `Date` reads.
    const since = statSync(folder).ctimeMs;
    const launched = await launch(confinement, { survey: before, readable, processor }, folder);
    const { finished, ...running } = supervised(launched, confinement.limits);
    const hasChanged = (path: RawPath) => {
      const stats = statsOf(path);
      return stats?.isDirectory() ? !before.folders.has(path) : stats !== undefined && stats.ctimeMs >= since;
    };
    const ended = finished.then(async (how): Promise<Ending> => {
      try {
        const { setAside, open } = sweep(before.protection);
        return { ...how, setAside, changed: () => open.filter(hasChanged).map(textOf) };
      } finally {
        dismissKeeper();
        await clearAway(folder);
      }
    });
    return { ...running, ended };
  } catch (error) {
    dismissKeeper();
    await clearAway(folder);
    throw error;
  }
}

/** Looks again whenever another sandbox has begun meanwhile, since that may have planted what was just seen. */
function surveyAmong(sandboxes: string, given: Given): Survey {
  const others = new Map<string, Protection>(unsweptIn(sandboxes));
  for (;;) {
    const found = survey(given, [...others.values()]);
    const begun = unsweptIn(sandboxes).filter(([folder]) => !others.has(folder));
    if (begun.length === 0 || given.writable.length === 0) return found;
    for (const [folder, protection] of begun) others.set(folder, protection);
  }
}

/** Holds a sandbox to its limits. */
function supervised({ stdin, stdout, stderr, socket, pid, exited }: Launched, limits: Limits) {
  let stopped: Ending["stopped"];
  let isOver = false;
  const stopFor = (why: Ending["stopped"]) => {
    stopped ??= isOver && why !== "output" ? undefined : why;
    if (!isOver) kill(pid);
  };
  let room = limits.output ?? Number.POSITIVE_INFINITY;
  const bounded = (source: Readable) => {
    const transform = (chunk: Buffer, _: unknown, done: (error: null, kept: Buffer) => void) => {
      const kept = chunk.subarray(0, Math.min(chunk.length, room));
      room -= kept.length;
      if (kept.length < chunk.length) stopFor("output");
      done(null, kept);
    };
    return pipeline(source, new Transform({ transform }), () => {});
  };
  const { time } = limits;
  const timer = time === undefined ? undefined : setTimeout(stopFor, Math.min(time, LONGEST_TIMER), "time");
  const stopWatching = watchMemory(pid, limits.memory, () => stopFor("memory"));
  const finished = exited.then(async (status) => {
    isOver = true;
    clearTimeout(timer);
    stopWatching();
    // Bubblewrap ends with the command. What that left running is killed a moment later.
    while (isRunning(pid)) await sleep(1);
    socket?.close();
    stdin.destroy();
    return { status, stopped };
  });
  return {
    stdin,
    stdout: bounded(stdout),
    stderr: bounded(stderr),
    socket,
    finished,
    stop: () => stopFor("asked"),
  };
}

function kill(pid: number): void {
  try {
    process.kill(pid, "SIGKILL");
  } catch {
    // It has just ended by itself.
  }
}

/** The first process of a namespace becomes a zombie only when all the others have gone. */
function isRunning(pid: number): boolean {
  try {
    return !/\) [ZX] /.test(readFileSync(`/proc/${pid}/stat`, "latin1").replace(/^.*(?=\) )/s, ""));
  } catch {
    return false;
  }
}

/** A path that has become a link since it was judged gives nothing. */
function givenPlaces(paths: readonly string[]): RawPath[] {
  const places = paths.filter((path) => existsSync(path) && realpathSync.native(path) === path);
  const wide = places.find((place) => NEVER_GIVEN.some((never) => isWithin(place, never)));
  if (wide === undefined) return [...new Set(places)].map(rawOf);
  throw new MastboundError(
    "bad_config",
    `a program cannot be given all of ${wide}`,
    "Name a narrower workspace.",
  );
}

/** Bubblewrap reads its arguments as texts that end in NUL, so one inside a text would begin another argument. */
function checkWords({ command, cwd, env = {} }: Confinement): void {
  if (command.length === 0) throw new MastboundError("bad_input", "there is no command to run", "Name one.");
  if (![...command, cwd, ...Object.entries(env).flat()].some((word) => word.includes("\0"))) return;
  throw new MastboundError("bad_input", "a command or its environment holds a NUL character", "Remove it.");
}
