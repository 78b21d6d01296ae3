import { randomBytes } from "node:crypto";
import { constants, copyFileSync, fstatSync, lutimesSync, renameSync } from "node:fs";
import { basename, dirname } from "node:path";
import { inFolder, pathOfOpen, withFile } from "./held.js";
import type { RawPath } from "./raw-paths.js";

/** If a file has other hard links, as files from pnpm's and uv's stores do, replaces it with its own copy. */
export function unshare(path: RawPath): void {
  withFile(path, (fd) => {
    const { nlink, atime, mtime } = fstatSync(fd);
    if (nlink === 1) return;
    inFolder(dirname(path), (at) => {
      const copy = at(`.tmp-${randomBytes(6).toString("hex")}`);
      copyFileSync(pathOfOpen(fd), copy, constants.COPYFILE_EXCL | constants.COPYFILE_FICLONE);
      lutimesSync(copy, atime, mtime);
      renameSync(copy, at(basename(path)));
    });
  });
}
