// A write to a hard link changes the file under all its names, and some of those may lie outside the workspace.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { buffer } from "node:stream/consumers";
import { codeOf, MastboundError } from "../../core/base/errors.js";
import { unshare } from "../../core/base/hard-links.js";
import { foldersAbove, type RawPath, statsOf, textOf } from "../../core/base/raw-paths.js";
import { systemProgram } from "../confinement/system.js";
import { isIn, type Protection } from "./protection.js";

/** A larger file is not copied, but made read-only. */
const LARGEST_COPIED = 64 * 2 ** 20;

/** The files in some folders that have more than one name. `find` looks at each file several times faster than Node can. */
export async function hardLinksIn(folders: readonly RawPath[]): Promise<RawPath[]> {
  if (folders.length === 0) return [];
  const test = ["-name", ".git", "-prune", "-o", "-type", "f", "-links", "+1", "-print0"];
  const find = spawn(systemProgram("find"), [...folders.map(textOf), ...test], {
    stdio: ["ignore", "pipe", "ignore"],
    env: {},
    cwd: "/",
  });
  const [listed, [, signal]] = await Promise.all([buffer(find.stdout), once(find, "close")]);
  if (signal === null) return listed.toString("latin1").split("\0").slice(0, -1);
  throw new MastboundError("unfinished", "the search for hard links was cut short", "Try again.");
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
