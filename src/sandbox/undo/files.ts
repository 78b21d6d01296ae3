// From what is on disk at one path to its entry, with its content in the store.
import { type Stats as AllStats, readlinkSync } from "node:fs";
import { bytesOf, type RawPath } from "../../core/base/raw-paths.js";
import { ifReachable, readPlain } from "./disk.js";
import type { Entry, Omission } from "./entries.js";
import type { Store } from "./store.js";

/** What a checkpoint needs of a path's stats. */
export type Stats = Pick<
  AllStats,
  | "mode"
  | "ino"
  | "size"
  | "mtimeMs"
  | "ctimeMs"
  | "birthtimeMs"
  | "isDirectory"
  | "isFile"
  | "isSymbolicLink"
>;

/** How one path is read. */
export interface EntryReading {
  /** When the look at the disk began. */
  readonly since: number;
  readonly fileBytes: number;
  /** Its entry in the last checkpoint. */
  readonly last?: Entry;
}

/** The entry for what `stats` describes. A file is read only if it may have changed. */
export function entryOf(
  store: Store,
  path: RawPath,
  stats: Stats,
  { since, fileBytes, last }: EntryReading,
): Entry {
  if (stats.isDirectory()) return { kind: "folder", mode: stats.mode & 0o7777, version: versionFrom(stats) };
  if (stats.isSymbolicLink()) {
    const target = ifReachable(() => readlinkSync(bytesOf(path), "latin1"));
    return target === undefined ? omitted(stats, "unreadable") : { kind: "link", target };
  }
  if (!stats.isFile()) return omitted(stats, "special");
  if (stats.size > fileBytes) return omitted(stats, "too_large");
  const stamp = stampOf(stats, since);
  if (last?.kind === "file" && stamp !== undefined && last.stamp === stamp) return last;
  const read = readPlain(path, fileBytes);
  if (read === undefined) return omitted(stats, "unreadable");
  const { dev, ino, birthtimeNs, mode } = read.stats;
  return {
    kind: "file",
    mode: Number(mode) & 0o777,
    size: read.bytes.length,
    digest: store.keep(read.bytes),
    identity: [String(dev), String(ino), String(birthtimeNs)],
    ctimeMs: stats.ctimeMs,
    stamp,
  };
}

/** The entry for a file that is not kept. It still shows whether the file changes. */
export function omitted(stats: Stats, why: Omission): Entry {
  return { kind: "omitted", why, version: versionFrom(stats) };
}

/** The `version` of an entry whose content is not kept. */
export function versionFrom(stats: Stats): string {
  return stats.isFile() ? `${stats.ino} ${stats.size} ${stats.mtimeMs}` : `${stats.ino} ${stats.birthtimeMs}`;
}

/**
 * Returns a stamp that changes when the file does. Undefined if the file changed too recently for its
 * timestamp to be reliable.
 */
export function stampOf(stats: Stats, since: number): string | undefined {
  return isSettled(stats, since) ? `${stats.ino} ${stats.size} ${stats.mtimeMs} ${stats.ctimeMs}` : undefined;
}

/**
 * Whether a file's timestamp is old enough to rely on. Some file systems stamp to two seconds, others to
 * milliseconds.
 */
export function isSettled({ ctimeMs }: Stats, since: number): boolean {
  return ctimeMs < since - (ctimeMs % 1000 === 0 ? 2000 : 50);
}
