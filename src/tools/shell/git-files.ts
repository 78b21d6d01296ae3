import {
  chmodSync,
  constants,
  copyFileSync,
  lstatSync,
  mkdirSync,
  readdirSync,
  statSync,
  utimesSync,
} from "node:fs";
import { dirname, join } from "node:path";

/** The plain files under a folder of a `.git`. No link is followed. */
export function filesIn(git: string, folder: string): string[] {
  if (!lstatSync(join(git, folder), { throwIfNoEntry: false })?.isDirectory()) return [];
  return readdirSync(join(git, folder), { withFileTypes: true }).flatMap((entry) =>
    entry.isFile() ? [`${folder}/${entry.name}`] : filesIn(git, `${folder}/${entry.name}`),
  );
}

/** Copies a file to where there is none, with its time: git judges by the index's which files it must read again. */
export function place(from: string, to: string): void {
  mkdirSync(dirname(to), { recursive: true });
  copyFileSync(from, to, constants.COPYFILE_EXCL);
  const { atimeMs, mtimeMs, mode } = statSync(from);
  chmodSync(to, (mode & 0o666) | 0o400);
  utimesSync(to, atimeMs / 1000, mtimeMs / 1000);
}

/** Changes whenever the file does. */
export function stampOf(path: string): string | undefined {
  const stats = lstatSync(path, { bigint: true, throwIfNoEntry: false });
  return stats && `${stats.ino}:${stats.size}:${stats.ctimeNs}`;
}
