// The first half of a checkpoint: one look at each entry, to find the folders in which something has changed.

import { posix } from "node:path";
import { setImmediate as yieldToOthers } from "node:timers/promises";
import { childOf, type RawPath, rawOf } from "../../core/base/raw-paths.js";
import { placesOf } from "../../core/resolve/places.js";
import type { EntryStats } from "../scan/entry-stats.js";
import type { Scan } from "../scan/scan.js";
import { lstatOf, namesIn } from "./disk.js";
import type { Omission } from "./entries.js";
import { isSettled, type Stats, stampOf } from "./files.js";
import { generatedTest } from "./generated.js";
import type { UndoLimits } from "./limits.js";
import type { Store } from "./store.js";

const ENTRIES_BETWEEN_PAUSES = 5000;

/** A folder as the last checkpoint left it. */
interface KnownFolder {
  readonly path: RawPath;
  /** The folder's own stamp. While it lasts, so do `names`, which are joined by slashes. */
  readonly own: string;
  readonly names: string;
  /** The stamps of all its entries. While they last, so does `listing`. */
  readonly stamps: Buffer;
  readonly bytes: number;
  readonly listing: string;
}

/** A folder that is new, or in which something has changed. */
export interface ChangedFolder extends Omit<KnownFolder, "bytes" | "listing"> {
  readonly entries: readonly EntryStats[];
  readonly known?: KnownFolder;
}

/** What a walk found. */
export interface Walked {
  /** When it began. */
  readonly since: number;
  /** Whether a file must be read again, whatever its stamp says. */
  readonly isInDoubt: (stats: Stats) => boolean;
  readonly unchanged: KnownFolder[];
  readonly changed: ChangedFolder[];
  /** Folders that the last checkpoint held, and this one does not. */
  readonly gone: RawPath[];
  readonly repositories: RawPath[];
  readonly omitted: Map<RawPath, Omission>;
}

/**
 * Looks through these folders. Those that the last checkpoint held come first, so new ones cannot crowd them out.
 * `began` is the start of an act that has just ended. Only its first write through a memory mapping stamps a file, and
 * another call's checkpoint may have read the file before the last.
 */
export async function walk(
  store: Store,
  tops: readonly RawPath[],
  limits: UndoLimits,
  scan: Scan,
  began = Number.POSITIVE_INFINITY,
): Promise<Walked> {
  const since = Date.now();
  scan.begin(tops);
  const known = new Map(tops.flatMap((top) => knownUnder(store, top)).map((folder) => [folder.path, folder]));
  const isInDoubt = (stats: Stats) => !isSettled(stats, began) && stats.isFile();
  const found: Walked = {
    since,
    isInDoubt,
    unchanged: [],
    changed: [],
    gone: [],
    repositories: [],
    omitted: new Map(),
  };
  const isGenerated = generatedTest(store);
  const state = placesOf(store.home, "/").map(rawOf);
  const [old, fresh]: [[RawPath, Stats][], [RawPath, Stats][]] = [[], []];
  const meet = (folder: RawPath, name: RawPath, stats: Stats) => {
    const path = childOf(folder, name);
    if (name === ".git") found.repositories.push(path);
    else if (state.includes(path)) found.omitted.set(path, "special");
    else if (isGenerated(folder, name)) found.omitted.set(path, "generated");
    else (known.has(path) ? old : fresh).push([path, stats]);
  };
  for (const top of tops) {
    const stats = lstatOf(top);
    if (stats?.isDirectory()) meet(posix.dirname(top), posix.basename(top), stats);
  }
  let [seen, pausedAt, nextFresh] = [0, 0, 0];
  for (
    let next = old.pop() ?? fresh[nextFresh++];
    next !== undefined;
    next = old.pop() ?? fresh[nextFresh++]
  ) {
    const [path, stats] = next;
    const last = known.get(path);
    const own = stampOf(stats, since) ?? "";
    const hasRoom = (more: number) =>
      last !== undefined || (seen + more <= limits.entries && Date.now() < since + limits.time);
    const names = own !== "" && last?.own === own ? last.names : hasRoom(1) ? namesIn(path)?.join("/") : "";
    if (names === undefined || (last === undefined && !hasRoom(names.split("/").length))) {
      found.omitted.set(path, names === undefined ? "unreadable" : "over_limit");
      continue;
    }
    const entries = scan.statsIn(path, names);
    const { stamps, settled } = stampsOf(entries, since);
    for (const inner of entries) if (inner.isDirectory()) meet(path, inner.name, inner);
    known.delete(path);
    const isSame = settled && own !== "" && last?.own === own && last.stamps.equals(stamps);
    if (isSame && !entries.some(isInDoubt)) found.unchanged.push(last);
    else
      found.changed.push({
        path,
        own,
        names,
        stamps: settled ? stamps : Buffer.alloc(1),
        entries,
        known: last,
      });
    seen += entries.length;
    if (seen - pausedAt < ENTRIES_BETWEEN_PAUSES) continue;
    pausedAt = seen;
    await yieldToOthers();
  }
  return { ...found, gone: [...known.keys()] };
}

function stampsOf(entries: readonly EntryStats[], since: number) {
  const stamps = Buffer.allocUnsafe(16 * entries.length);
  let [settled, at] = [true, 0];
  for (const stats of entries) {
    const isFolder = stats.isDirectory();
    at = stamps.writeDoubleLE(isFolder ? stats.mode : stats.ctimeMs, at);
    at = stamps.writeDoubleLE(isFolder ? stats.ino : stats.mtimeMs + stats.size, at);
    settled &&= isFolder || isSettled(stats, since);
  }
  return { stamps, settled };
}

function knownUnder(store: Store, top: RawPath): KnownFolder[] {
  const within = childOf(top, "");
  // A zero is the character after the slash.
  const sql = "select * from folders where path = ? or (path > ? and path < ?)";
  return store.all<KnownFolder>(sql, top, within, `${within.slice(0, -1)}0`);
}
