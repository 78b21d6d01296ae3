// A write to a hard link changes the file under all its names, and some of those may lie outside the workspace.
import type { Stats } from "node:fs";
import { codeOf } from "../../core/base/errors.js";
import { unshare } from "../../core/base/hard-links.js";
import { foldersAbove, type RawPath, statsOf } from "../../core/base/raw-paths.js";
import type { Scan } from "../scan/scan.js";
import { isIn, type Protection } from "./protection.js";
import type { Survey } from "./survey.js";

/** A larger file is not copied, but made read-only. */
const LARGEST_COPIED = 64 * 2 ** 20;

/** Lists the writable files that have more than one name. */
export function hardLinksIn(scan: Scan, { folders, protection: { writable } }: Survey): RawPath[] {
  const isShared = (stats?: Pick<Stats, "nlink" | "isFile">) => stats && stats.nlink > 1 && stats.isFile();
  const [isWritable, shared] = [isIn(writable), writable.filter((path) => isShared(statsOf(path)))];
  for (const [folder, { names }] of folders) {
    for (const entry of isWritable(folder) ? scan.statsIn(folder, names) : [])
      if (isShared(entry)) shared.push(`${folder}/${entry.name}`);
  }
  return [...new Set(shared)];
}

/**
 * Copies each of these files that has a name which the program may not write. It returns those that it could
 * not copy.
 */
export function unshareAll(files: readonly RawPath[], { kept, hidden }: Protection): RawPath[] {
  const closed = new Set(kept.map(({ path }) => path));
  const open = files
    .filter((path) => !isIn(hidden)(path) && ![path, ...foldersAbove(path)].some((each) => closed.has(each)))
    .flatMap((path) => {
      const stats = statsOf(path);
      return stats ? [{ path, stats, file: `${stats.dev}:${stats.ino}` }] : [];
    });
  const names = new Map<string, number>();
  for (const { file } of open) names.set(file, (names.get(file) ?? 0) + 1);
  const shared = open.filter(({ file, stats }) => (names.get(file) ?? 0) < stats.nlink);
  return shared
    .filter(({ path, stats }) => stats.size > LARGEST_COPIED || !isCopied(path))
    .map(({ path }) => path);
}

function isCopied(path: RawPath): boolean {
  try {
    unshare(path);
    return true;
  } catch (error) {
    if (codeOf(error) === "EACCES" || codeOf(error) === "EPERM") return false;
    if (codeOf(error) === "ENOENT") return true;
    throw error;
  }
}
