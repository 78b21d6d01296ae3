// The second half of a checkpoint: what has changed since the last is read, and put in the store.
import { posix } from "node:path";
import { setImmediate as yieldToOthers } from "node:timers/promises";
import type { RawPath } from "../../core/base/raw-paths.js";
import { childOf } from "../../core/base/raw-paths.js";
import type { Scan } from "../scan/scan.js";
import { isReal, lstatOf } from "./disk.js";
import type { Checkpoint, Entry } from "./entries.js";
import { entryOf, omitted, type Stats } from "./files.js";
import { gitDirectoriesIn, keepGitState } from "./git-state.js";
import type { UndoLimits } from "./limits.js";
import type { Store } from "./store.js";
import { type ChangedFolder, type Walked, walk } from "./walk.js";

const TIME_BETWEEN_PAUSES = 20;

interface Unread {
  readonly folder: RawPath;
  readonly name: RawPath;
  readonly stats: Stats;
  readonly last?: Entry;
  readonly into: Map<RawPath, Entry>;
}

/** Keeps these paths, and all below them that the limits allow. `began` is as for `walk`. */
export async function keepCheckpoint(
  store: Store,
  tops: readonly RawPath[],
  limits: UndoLimits,
  scan: Scan,
  began?: number,
): Promise<Checkpoint> {
  const walked = await walk(store, tops.filter(isReachedDirectly), limits, scan, began);
  return keepWalked(store, tops, walked, limits);
}

/** As `keepCheckpoint`, but it keeps nothing if the limits would cut it short. */
export async function keepWholeCheckpoint(
  store: Store,
  tops: readonly RawPath[],
  limits: UndoLimits,
  scan: Scan,
): Promise<Checkpoint | undefined> {
  const walked = await walk(store, tops.filter(isReachedDirectly), limits, scan);
  return fits(walked, limits) ? keepWalked(store, tops, walked, limits) : undefined;
}

function isReachedDirectly(path: RawPath): boolean {
  return isReal(posix.dirname(path));
}

async function keepWalked(
  store: Store,
  tops: readonly RawPath[],
  walked: Walked,
  limits: UndoLimits,
): Promise<Checkpoint> {
  const { since } = walked;
  const folders = await keepChanged(store, walked, limits);
  for (const path of walked.gone) forget(store, path);
  const repositories = walked.repositories
    .flatMap(gitDirectoriesIn)
    .map((path) => [path, keepGitState(store, path, since)] as const);
  const entryAt = (top: RawPath) => {
    const stats = isReachedDirectly(top) ? lstatOf(top) : undefined;
    return stats === undefined ? null : entryOf(store, top, stats, { since, fileBytes: limits.fileBytes });
  };
  const checkpoint: Checkpoint = {
    tops: tops.map((top) => [top, entryAt(top)]),
    folders: [...walked.unchanged.map(({ path, listing }) => [path, listing] as const), ...folders],
    repositories,
    omitted: [...walked.omitted, ...walked.repositories.map((path) => [path, "repository"] as const)],
  };
  for (const [top, entry] of checkpoint.tops) {
    if (entry?.kind === "folder")
      store.write("insert or replace into tops values (?, ?, null)", top, store.now);
  }
  return checkpoint;
}

function fits({ omitted: left, unchanged, changed }: Walked, limits: UndoLimits): boolean {
  const sizes = changed.flatMap(({ entries }) => entries.map((stats) => sizeKept(stats, limits)));
  const bytes = [...unchanged.map((folder) => folder.bytes), ...sizes].reduce((sum, size) => sum + size, 0);
  return bytes <= limits.bytes && ![...left.values()].includes("over_limit");
}

function sizeKept(stats: Stats, { fileBytes }: UndoLimits): number {
  return stats.isFile() && stats.size <= fileBytes ? stats.size : 0;
}

/** Stores the changed files. Those in the last checkpoint are always kept; of the rest, the smallest come first. */
async function keepChanged(store: Store, walked: Walked, limits: UndoLimits) {
  const { changed, unchanged, since, isInDoubt } = walked;
  const listings = changed.map((folder) => ({ folder, into: new Map<RawPath, Entry>() }));
  const unread = listings.flatMap(({ folder, into }): Unread[] => {
    const last = store.listing(folder.known?.listing);
    return folder.entries.map((stats) => ({
      folder: folder.path,
      name: stats.name,
      stats,
      last: last.get(stats.name),
      into,
    }));
  });
  const rankOf = ({ last, stats }: Unread) => (last?.kind === "file" ? 0 : sizeKept(stats, limits));
  let room = unchanged.reduce((left, { bytes }) => left - bytes, limits.bytes);
  let pausedAt = Date.now();
  for (const one of unread.sort((a, b) => rankOf(a) - rankOf(b))) {
    const { folder, name, stats, last, into } = one;
    const now = Date.now();
    room -= sizeKept(stats, limits);
    const isOver = rankOf(one) > 0 && (room < 0 || now > since + limits.time);
    const reading = { since, fileBytes: limits.fileBytes, last: isInDoubt(stats) ? undefined : last };
    into.set(
      name,
      isOver ? omitted(stats, "over_limit") : entryOf(store, childOf(folder, name), stats, reading),
    );
    if (now - pausedAt < TIME_BETWEEN_PAUSES) continue;
    await yieldToOthers();
    pausedAt = Date.now();
  }
  return listings.map(({ folder, into }) => [folder.path, remember(store, folder, into)] as const);
}

function remember(
  store: Store,
  { path, own, names, stamps }: ChangedFolder,
  found: Map<RawPath, Entry>,
): string {
  const listing = store.keepListing(new Map([...found].sort(([a], [b]) => (a < b ? -1 : 1))));
  const entries = [...found.values()];
  const bytes = entries.reduce((sum, entry) => sum + (entry.kind === "file" ? entry.size : 0), 0);
  // What there was no room for is tried again next time.
  const isWhole = !entries.some((entry) => entry.kind === "omitted" && entry.why === "over_limit");
  forget(store, path);
  const row = [path, own, names, isWhole ? stamps : Buffer.alloc(1), bytes, listing];
  store.write("insert into folders values (?, ?, ?, ?, ?, ?)", ...row);
  return listing;
}

/** Forgets a folder. Its listing is marked as just used, since another process may be making a checkpoint from it. */
function forget(store: Store, path: RawPath): void {
  store.write(
    "update objects set used_at = ? where id = (select listing from folders where path = ?)",
    store.now,
    path,
  );
  store.write("delete from folders where path = ?", path);
}
