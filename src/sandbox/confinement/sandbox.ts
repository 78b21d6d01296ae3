import { existsSync, mkdirSync, mkdtempSync, realpathSync, statSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { pipeline, type Readable, Transform } from "node:stream";
import { MastboundError } from "../../core/base/errors.js";
import { type RawPath, rawOf, statsOf } from "../../core/base/raw-paths.js";
import { isWithin } from "../../core/gate/protected.js";
import { packageFiles } from "../../core/installation.js";
import { placesOf } from "../../core/resolve/places.js";
import { Scan } from "../scan/scan.js";
import { changesIn } from "../workspace/changed.js";
import { keepCopies } from "../workspace/copies.js";
import { SANDBOX_PREFIX } from "../workspace/placeholders.js";
import { stampOf } from "../workspace/protection.js";
import { hardLinksIn, unshareAll } from "../workspace/shared-files.js";
import { type SandboxPaths, type Survey, survey } from "../workspace/survey.js";
import { Sweeper } from "../workspace/sweep.js";
import { WorkspaceWatch } from "../workspace/watch.js";
import type { Backend, Launched } from "./backend.js";
import { bubblewrap } from "./bubblewrap.js";
import type { Confined, Confinement, Limits, ProgramExit } from "./confinement.js";
import { conversationFolder } from "./conversation-folder.js";
import { clearAway, startKeeper, startOf, unsweptIn } from "./keeper.js";
import { FIRST_PROCESS, recoverSandboxes } from "./recovery.js";
import { confinable } from "./system.js";
import { fileTime } from "./usage.js";

const LONGEST_TIMER = 2 ** 31 - 1;
const NEVER_GIVEN = ["/proc", "/sys", "/dev"];

/** Starts a command in the sandbox. Where there is none that works it throws `no_sandbox`, and runs nothing. */
export async function startConfined(confinement: Confinement): Promise<Confined> {
  const backend =
    process.platform === "darwin"
      ? (await import("../seatbelt/backend.js")).thisMac()
      : bubblewrap(confinable(process));
  checkWords(confinement);
  await backend.admit?.(confinement, (trial) => startOn(backend, trial));
  return startOn(backend, confinement);
}

async function startOn(backend: Backend, confinement: Confinement): Promise<Confined> {
  const [writable, readable] = [givenPlaces(confinement.writable), givenPlaces(confinement.readable)];
  const { home, conversation } = confinement;
  const sandboxes = home && join(home, "sandboxes");
  if (sandboxes) mkdirSync(sandboxes, { recursive: true, mode: 0o700 });
  if (home) await recoverSandboxes(home);
  const folder = mkdtempSync(join(realpathSync(sandboxes ?? tmpdir()), SANDBOX_PREFIX));
  let [dismissKeeper, stopGuarding] = [() => {}, () => {}];
  const lasting = home && conversation && conversationFolder(home, conversation.id);
  // Begun now, since a keeper may have to start.
  const joining =
    lasting && !confinement.socket
      ? backend.joinLoopback?.(lasting, conversation?.services ?? [])
      : undefined;
  joining?.catch(() => {});
  const leaveLoopback = () => joining?.then(({ leave }) => leave()).catch(() => {});
  try {
    const secret = [home ?? folder, ...confinement.hidden];
    const hidden = secret.flatMap((path) => placesOf(path, "/").slice(-1)).map(rawOf);
    const given = {
      writable,
      readable,
      hidden,
      brief: confinement.brief,
      inUse: [...confinement.inUse, ...packageFiles(), ...secret],
    };
    const scan = confinement.shared?.scan ?? new Scan();
    scan.begin(writable, confinement.shared?.since);
    const before = prepared(scan, given, sandboxes && realpathSync(sandboxes));
    const loopback = await joining;
    keepCopies(before.protection, folder);
    dismissKeeper = startKeeper(folder, before.protection);
    // By the clock that stamps files, which runs a little behind the one that `Date` reads.
    const since = statSync(folder).ctimeMs;
    const standIns = confinement.standIns?.(before, folder);
    const { sweeper, attach, close } = guarded(scan, before, folder);
    stopGuarding = close;
    const launched = await backend.launch(
      confinement,
      {
        survey: before,
        readable: [...readable, ...givenPlaces(confinement.toolchains ?? [])],
        standIns,
        lasting,
        loopback,
      },
      folder,
    );
    writeFileSync(join(folder, FIRST_PROCESS), `${launched.pid} ${startOf(launched.pid)}`);
    const { finished, stopFor, activity, ...running } = supervised(launched, confinement.limits);
    attach({ stopFor, activity, paused: launched.paused });
    const ended = finished.then(async (how): Promise<ProgramExit> => {
      try {
        close();
        const { setAside, open } = sweeper.collect();
        return {
          ...how,
          setAside,
          triedNetwork: loopback?.triedOutside(),
          changed: changesIn(scan, before, open, since),
        };
      } finally {
        await leaveLoopback();
        await standIns?.finish?.();
        await clearAway(folder).finally(dismissKeeper);
      }
    });
    return {
      ...running,
      ended,
      suspend: launched.suspend,
      takeSetAside: () => (sweeper.hasSetAside ? sweeper.collect().setAside : []),
    };
  } catch (error) {
    stopGuarding();
    await leaveLoopback();
    await clearAway(folder).finally(dismissKeeper);
    throw error;
  }
}

/** Surveys the workspace, and makes sure that no hard link lets a write reach outside it. */
function prepared(scan: Scan, given: SandboxPaths, sandboxes: string | undefined): Survey {
  const found = surveyAmong(scan, sandboxes, given);
  const closed = unshareAll(hardLinksIn(scan, found), found.protection).flatMap((path) => {
    const stats = statsOf(path);
    return stats ? [{ path, mounted: true, stamp: stampOf(stats, true) }] : [];
  });
  return { ...found, protection: { ...found.protection, kept: [...found.protection.kept, ...closed] } };
}

/** Surveys the workspace, and repeats if another sandbox started meanwhile, since that one may have planted files. */
function surveyAmong(scan: Scan, sandboxes: string | undefined, given: SandboxPaths): Survey {
  const running = () => (sandboxes ? unsweptIn(sandboxes) : []);
  const others = running();
  for (;;) {
    const found = survey(
      scan,
      given,
      others.map(({ protection }) => protection),
    );
    const begun = running().filter(({ folder }) => !others.some((other) => other.folder === folder));
    if (begun.length === 0 || given.writable.length === 0) return found;
    others.push(...begun);
  }
}

/** Watches the workspace from before the program starts. Until it is attached, the program counts as running. */
function guarded(scan: Scan, { protection, folders }: Survey, folder: string) {
  type Attached = Pick<ReturnType<typeof supervised>, "stopFor" | "activity"> & Pick<Launched, "paused">;
  let pending: ProgramExit["stopped"];
  let program: Attached = {
    stopFor: (why) => {
      pending ??= why;
    },
    activity: () => ({ ran: fileTime() }),
  };
  const sweeper = new Sweeper(
    protection,
    folder,
    {
      activity: () => program.activity(),
      stop: (why) => program.stopFor(why),
      paused: (act) => (program.paused ? program.paused(act) : act()),
      enters: (path): boolean => watch.enters(path),
    },
    scan,
  );
  const watch = new WorkspaceWatch(protection, folders.keys(), (path) => {
    try {
      if (path === undefined) sweeper.lookAround();
      else sweeper.look(path);
    } catch {
      // What could not be set aside must not be added to. The last sweep tries again, and reports its error.
      program.stopFor("settings_made");
    }
  });
  const attach = (attached: Attached) => {
    program = attached;
    if (pending) program.stopFor(pending);
  };
  return { sweeper, attach, close: () => watch.close() };
}

/** Holds a sandbox to its limits. */
function supervised(
  { stdin, stdout, stderr, socket, pid, exited, kill, gone, watch }: Launched,
  limits: Limits,
) {
  let stopped: ProgramExit["stopped"];
  let isOver = false;
  const stopFor = (why: ProgramExit["stopped"]) => {
    stopped ??= isOver && why !== "output" ? undefined : why;
    if (isOver) return;
    usage.stop();
    kill();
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
  const usage = watch(limits.memory, () => stopFor("memory"));
  const finished = exited.then(async (status) => {
    isOver = true;
    clearTimeout(timer);
    await gone();
    usage.end();
    socket?.close();
    stdin.destroy();
    return { status, stopped };
  });
  return {
    stdin,
    stdout: bounded(stdout),
    stderr: bounded(stderr),
    socket,
    pid,
    finished,
    stopFor,
    activity: usage.activity,
    stop: () => stopFor("asked"),
  };
}

/** Resolves the paths to mount. A path that has become a symlink since it was checked is dropped. */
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

/** Refuses an empty command, or a NUL in any text: bubblewrap would read what follows as another argument. */
function checkWords({ command, cwd, env = {} }: Confinement): void {
  if (command.length === 0) throw new MastboundError("bad_input", "there is no command to run", "Name one.");
  if (![...command, cwd, ...Object.entries(env).flat()].some((word) => word.includes("\0"))) return;
  throw new MastboundError("bad_input", "a command or its environment holds a NUL character", "Remove it.");
}
