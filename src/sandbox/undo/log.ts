// Takes a checkpoint before each call and compares afterwards, to tell a run's changes from a person's own.
import { posix } from "node:path";
import { MastboundError, messageOf } from "../../core/base/errors.js";
import { foldersAbove, type RawPath, rawOf, textOf } from "../../core/base/raw-paths.js";
import type { FileVersion, MarksOfVersion, Step, UndoLog } from "../../core/files/undo-log.js";
import { addMarks, NO_MARKS } from "../../core/gate/marks.js";
import { isWithin } from "../../core/gate/protected.js";
import { Scan } from "../scan/scan.js";
import { type Change, changesOf, followedBy, noteChange, noteRun, withoutLaterRuns } from "./changes.js";
import { keepCheckpoint, keepWholeCheckpoint } from "./checkpoint.js";
import { differences } from "./compare.js";
import { lstatOf } from "./disk.js";
import type { Checkpoint, FileEntry, Omission } from "./entries.js";
import { keepLostObjects } from "./git-objects.js";
import { UNDO_LIMITS, type UndoLimits } from "./limits.js";
import { noteRewrite } from "./marked.js";
import { pruneIfDue } from "./pruning.js";
import { hasStore, type Store, withStore } from "./store.js";

/** A run notes this many of the folders that were left out. */
const MOST_OMISSIONS = 200;

/** An act that has a checkpoint, and has not reported its end. */
export interface OpenStep {
  readonly step: Step;
  readonly checkpoint: Checkpoint;
  readonly at: number;
}

/** The undo log in a state folder. */
export function undoLogIn(
  home: string,
  limits = UNDO_LIMITS,
  clock = Date.now,
  surely = async (time: number) => time,
  scan = new Scan(),
): UndoLog {
  return {
    begin: (step) =>
      withStore(home, clock(), (store) => begin(store, step, limits, scan)).catch((cause) => {
        const message = `no checkpoint could be kept for undo, so nothing was changed: ${messageOf(cause)}`;
        const hint = "Make room in the state folder. If its undo.db is damaged, remove that file.";
        throw new MastboundError("ledger_unavailable", message, hint, { cause });
      }),
    async finish(run, calls, marksOf) {
      if (!hasStore(home)) return;
      await withStore(home, clock(), async (store) => {
        for (const open of openSteps(store, run, calls)) await finishStep(store, open, limits, marksOf, scan);
        store.commit();
        await pruneIfDue(store, limits, surely);
      });
    },
  };
}

/** A run's acts that have not reported their end: all, or those with these names. */
export function openSteps(store: Store, run: string, calls?: readonly string[]): OpenStep[] {
  return store
    .all<{ call: string; step: string; checkpoint: string; at: number }>(
      "select * from steps where run = ? order by rowid",
      run,
    )
    .filter(({ call }) => calls?.includes(call) ?? true)
    .map(({ step, checkpoint, at }) => ({ step: JSON.parse(step), checkpoint: JSON.parse(checkpoint), at }));
}

/** What differs now from an act's checkpoint. */
export async function changesSince(
  store: Store,
  { step, checkpoint, at }: OpenStep,
  limits: UndoLimits,
  marksOf: MarksOfVersion,
  scan = new Scan(),
) {
  const now = await keepCheckpoint(
    store,
    checkpoint.tops.map(([path]) => path),
    limits,
    scan,
    at,
  );
  const { found, rewritten } = differences(store, checkpoint, now);
  const changes: Change[] = [];
  for (const { path, repository, before, after } of found) {
    // A call that names its files has already marked their paths.
    const own =
      before?.kind === "file" && !repository && (await marksOf(versionOf(path, before), !step.named));
    const marks = own ? addMarks(step.named?.marks ?? NO_MARKS, own) : undefined;
    changes.push({ path, repository, first: { entry: before, marks }, after, began: at });
  }
  return { found, changes, rewritten, now };
}

/** A kept file, as marks know it. */
export function versionOf(
  path: RawPath,
  { size, digest, ctimeMs, identity: [dev, ino, born] }: FileEntry,
): FileVersion {
  const identity = { dev: BigInt(dev), ino: BigInt(ino), birthtimeNs: BigInt(born) };
  return { place: textOf(path), size, digest, ctimeMs, identity };
}

async function begin(store: Store, step: Step, limits: UndoLimits, scan: Scan): Promise<void> {
  const tops = topsOf(step);
  if (tops.length === 0) return;
  const checkpoint = await (step.scope === "unknown" ? keepIfSmall : keepCheckpoint)(
    store,
    tops,
    limits,
    scan,
  );
  noteRun(store, { ...step, id: step.run, undoes: null });
  const omitted = checkpoint?.omitted ?? tops.map((top): [RawPath, Omission] => [top, "over_limit"]);
  const told = omitted.filter(([, why]) => why !== "repository" && why !== "special");
  for (const [path, why] of told.slice(0, MOST_OMISSIONS))
    store.write("insert or ignore into omissions values (?, ?, ?)", step.run, path, why);
  if (checkpoint === undefined) return;
  const row = [step.run, step.call, JSON.stringify(step), JSON.stringify(checkpoint), Date.now()];
  store.write("insert or replace into steps values (?, ?, ?, ?, ?)", ...row);
}

/**
 * Takes a checkpoint only if the workspace is small. A tool that names no file seldom changes one, so it
 * should not wait.
 */
async function keepIfSmall(store: Store, tops: readonly RawPath[], limits: UndoLimits, scan: Scan) {
  const isKnownLarge = (top: RawPath) =>
    store.all("select 1 from tops where path = ? and too_large_at > ?", top, store.now - limits.safeAge)
      .length > 0;
  if (tops.every(isKnownLarge)) return undefined;
  const checkpoint = await keepWholeCheckpoint(store, tops, limits, scan);
  if (checkpoint !== undefined) return checkpoint;
  for (const top of tops)
    store.write("insert or replace into tops values (?, ?, ?)", top, store.now, store.now);
  return undefined;
}

async function finishStep(
  store: Store,
  open: OpenStep,
  limits: UndoLimits,
  marksOf: MarksOfVersion,
  scan: Scan,
): Promise<void> {
  const { run, call, marked } = open.step;
  const { found, changes: all, rewritten, now } = await changesSince(store, open, limits, marksOf, scan);
  for (const [path, entry] of marked ? rewritten : []) {
    const { untrusted } = await marksOf(versionOf(path, entry), true);
    if (untrusted.length === 0) noteRewrite(store, run, path, entry);
  }
  const changes = withoutLaterRuns(store, run, all, marked);
  for (const [repository, listing] of now.repositories) {
    const inIt = found.filter((difference) => difference.repository === repository);
    if (inIt.length > 0) keepLostObjects(store, run, repository, inIt, store.listing(listing));
  }
  store.atomically(() => {
    const earlier = changesOf(
      store,
      run,
      changes.map(({ path }) => path),
    );
    for (const change of changes)
      noteChange(store, run, followedBy(earlier.get(change.path), change), marked);
    store.write("delete from steps where run = ? and call = ?", run, call);
    if (changes.length > 0) store.write("update runs set at = ? where id = ?", store.now, run);
  });
}

/** The paths to keep. For one that is not there yet, that is the first folder that would be made on the way to it. */
function topsOf({ workspace, named }: Step): RawPath[] {
  const isInside = (path: RawPath) => workspace.some((folder) => isWithin(rawOf(folder), path));
  const outermost = (path: RawPath): RawPath => {
    const folder = posix.dirname(path);
    return isInside(folder) && folder !== path && lstatOf(folder) === undefined ? outermost(folder) : path;
  };
  const tops = new Set((named?.places ?? workspace).map(rawOf).filter(isInside).map(outermost));
  return [...tops].filter((top) => !foldersAbove(top).some((folder) => tops.has(folder)));
}
