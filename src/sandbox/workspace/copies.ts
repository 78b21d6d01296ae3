// The copies from which guarded files are put back. They lie in the sandbox's own folder.
import * as fs from "node:fs";
import { join } from "node:path";
import { pathOfOpen, withFile } from "../../core/base/held.js";
import { type RawPath, statsOf } from "../../core/base/raw-paths.js";
import { unlessGone } from "./moving.js";
import type { Protection } from "./protection.js";

const LARGEST_COPIED = 16 * 2 ** 20;

/** Returns where the copy is of the entry with this index in `kept`. */
export const copyIn = (folder: string, at: number): string => join(folder, `kept-${at}`);

/** Copies each guarded file into the sandbox's own folder, so that it can be put back. */
export function keepCopies({ kept }: Protection, folder: string): void {
  for (const [at, { path }] of kept.entries()) {
    const stats = statsOf(path);
    if (!stats?.isFile() || stats.size > LARGEST_COPIED) continue;
    unlessGone(() => withFile(path, (fd) => fs.copyFileSync(pathOfOpen(fd), copyIn(folder, at))));
  }
}

/** Whether a file still holds what its copy does. */
export function hasContentOf(path: RawPath, copy: string): boolean {
  return withFile(path, (fd) => fs.readFileSync(fd)).equals(fs.readFileSync(copy));
}
