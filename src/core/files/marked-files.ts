// The ledger's keys reveal no file names, so marked files are found by scanning the workspace.
import { type BigIntStats, lstatSync, readdirSync } from "node:fs";
import { bytesOf, type RawPath, rawOf, textOf } from "../base/raw-paths.js";
import type { FileMarks } from "../ledger.js";
import { identityKey, keyWithin, pathKey, windowCovers } from "./file-keys.js";

/** A scan of the workspace stops after this many entries. */
const MOST_ENTRIES = 300_000;

/** Scans these folders and returns each entry's path key. `partial` means too many entries, or that `time` ran out. */
export function keysOnDisk(
  folders: readonly string[],
  time = Number.POSITIVE_INFINITY,
): { keys: Map<RawPath, string>; partial: boolean } {
  const keys = new Map(folders.map((folder) => [rawOf(folder), pathKey(folder)]));
  const [unread, until] = [[...keys], Date.now() + time];
  for (const [folder, folderKey] of unread) {
    const listed =
      ifOpen(() => readdirSync(bytesOf(folder), { withFileTypes: true, encoding: "latin1" })) ?? [];
    if (keys.size + listed.length > MOST_ENTRIES || Date.now() > until) return { keys, partial: true };
    for (const entry of listed) {
      const [path, key] = [`${folder}/${entry.name}`, keyWithin(folderKey, textOf(entry.name))];
      keys.set(path, key);
      if (entry.isDirectory()) unread.push([path, key]);
    }
  }
  return { keys, partial: false };
}

/** Returns a path's stats, or undefined if it is missing or unreadable. */
export function statsIfOpen(path: RawPath): BigIntStats | undefined {
  return ifOpen(() => lstatSync(bytesOf(path), { bigint: true }));
}

/** The files and links in a workspace, outside git's own folder, that a session with an untrusted mark has written. */
export async function markedFilesIn(
  store: FileMarks,
  workspace: readonly string[],
): Promise<{ paths: RawPath[]; partial: boolean }> {
  const untrusted = (rows: readonly { key: string; marks: { untrusted: readonly string[] } }[]) =>
    rows.filter(({ marks }) => marks.untrusted.length > 0).map(({ key }) => key);
  const marked = new Set(untrusted(await store.rowsIn(workspace.map(pathKey))));
  const windows = untrusted(await store.entriesFrom("w"));
  if (marked.size + windows.length === 0) return { paths: [], partial: false };
  const { keys, partial } = keysOnDisk(workspace);
  const paths = [...keys].flatMap(([path, key]) => {
    const stats = path.includes("/.git/") ? undefined : statsIfOpen(path);
    if (stats === undefined || stats.isDirectory()) return [];
    const isMarked =
      marked.has(key) ||
      marked.has(identityKey(stats)) ||
      windows.some((window) => windowCovers(window, key, Number(stats.ctimeMs)));
    return isMarked ? [path] : [];
  });
  return { paths, partial };
}

function ifOpen<T>(look: () => T): T | undefined {
  try {
    return look();
  } catch {
    return undefined;
  }
}
