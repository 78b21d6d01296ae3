// Reading and writing in a workspace in which a running command may swap any folder for a link.
import {
  chmodSync,
  closeSync,
  constants,
  existsSync,
  fchmodSync,
  fstatSync,
  lstatSync,
  mkdirSync,
  openSync,
  readdirSync,
  readFileSync,
  readlinkSync,
  realpathSync,
  renameSync,
  rmSync,
  type Stats,
  statSync,
  writeFileSync,
} from "node:fs";
import { posix } from "node:path";
import { codeOf } from "../../core/base/errors.js";
import { bytesOf, isPlain, type RawPath } from "../../core/base/raw-paths.js";

const { O_RDONLY, O_NOFOLLOW, O_NONBLOCK, O_DIRECTORY } = constants;

/** Where Linux shows an open file, and lets a path go on from an open folder. */
const OPEN_FILES = "/proc/self/fd";

/** The error codes that concern only one path. Any other error, such as a failing disk, stops the checkpoint. */
const OF_THE_PATH = [
  "ENOENT",
  "ENOTDIR",
  "EACCES",
  "EPERM",
  "ELOOP",
  "ENAMETOOLONG",
  "ENOTCONN",
  "EBUSY",
  "ENXIO",
];

/** Runs a file system read, and returns undefined if the path is missing or inaccessible. */
export function ifReachable<T>(look: () => T): T | undefined {
  try {
    return look();
  } catch (error) {
    if (OF_THE_PATH.includes(String(codeOf(error)))) return undefined;
    throw error;
  }
}

/** What is at a path, without following a link at its end. */
export function lstatOf(path: RawPath): Stats | undefined {
  return ifReachable(() => lstatSync(isPlain(path) ? path : bytesOf(path), { throwIfNoEntry: false }));
}

/** The names in a folder, if it can be read. */
export function namesIn(folder: RawPath): RawPath[] | undefined {
  // Through the dot, which takes the right to look at the entries as well as to list them.
  return ifReachable(() => readdirSync(bytesOf(`${folder}/.`), "latin1"));
}

/** Whether a path leads through no link, and does not end in one. */
export function isReal(path: RawPath): boolean {
  return ifReachable(() => realpathSync.native(bytesOf(path), "latin1"))?.replaceAll("\\", "/") === path;
}

/** A plain file of at most this size, which was reached through no link. */
export function readPlain(path: RawPath, most: number) {
  const file = ifReachable(() => openSync(bytesOf(path), O_RDONLY | O_NOFOLLOW | O_NONBLOCK));
  if (file === undefined) return undefined;
  try {
    const stats = fstatSync(file, { bigint: true });
    if (!stats.isFile() || stats.size > most || !isOpenAt(file, path)) return undefined;
    return { stats, bytes: stats.size === 0n ? Buffer.alloc(0) : readFileSync(file) };
  } finally {
    closeSync(file);
  }
}

/**
 * Acts on one name in a folder that was reached through no link. On Linux `work` is given a path through the
 * open folder, so a link that is planted meanwhile leads it nowhere else.
 */
export function atPath<T>(path: RawPath, work: (pinned: RawPath) => T): T {
  const folder = posix.dirname(path);
  const opened = openSync(bytesOf(folder), O_RDONLY | O_NOFOLLOW | O_DIRECTORY);
  try {
    if (!isOpenAt(opened, folder)) throw new Error("its path goes through a link");
    const pinned = existsSync(OPEN_FILES) ? `${OPEN_FILES}/${opened}` : folder;
    const { mode } = statSync(bytesOf(pinned));
    const isClosed = (mode & 0o300) !== 0o300;
    if (isClosed) chmodSync(bytesOf(pinned), mode | 0o300);
    try {
      return work(`${pinned}/${posix.basename(path)}`);
    } finally {
      if (isClosed) chmodSync(bytesOf(pinned), mode);
    }
  } finally {
    closeSync(opened);
  }
}

/** Makes a folder that is missing, and those above it. */
export function makeFolders(folder: RawPath): void {
  if (lstatOf(folder) !== undefined) return;
  makeFolders(posix.dirname(folder));
  atPath(folder, (pinned) => mkdirSync(bytesOf(pinned)));
}

/** Puts something new in a name's place. What stood there is never written to: it may be a hard link to anything. */
export function replace(pinned: RawPath, make: (draft: Buffer) => void, draft: RawPath): void {
  make(bytesOf(draft));
  try {
    renameSync(bytesOf(draft), bytesOf(pinned));
  } catch (error) {
    rmSync(bytesOf(draft), { force: true });
    throw error;
  }
}

/** Makes a file that was not there, with exactly this mode. */
export function writeNew(path: Buffer, bytes: Buffer, mode: number): void {
  const file = openSync(path, "wx", 0o600);
  try {
    writeFileSync(file, bytes);
    fchmodSync(file, mode);
  } catch (error) {
    rmSync(path, { force: true });
    throw error;
  } finally {
    closeSync(file);
  }
}

/** Sets the mode of a folder, and not of what a link in its place leads to. */
export function setFolderMode(pinned: RawPath, mode: number): void {
  const folder = openSync(bytesOf(pinned), O_RDONLY | O_NOFOLLOW | O_DIRECTORY);
  try {
    fchmodSync(folder, mode);
  } finally {
    closeSync(folder);
  }
}

function isOpenAt(file: number, path: RawPath): boolean {
  const shown = ifReachable(() => readlinkSync(`${OPEN_FILES}/${file}`, "latin1"));
  return shown === undefined ? isReal(path) : shown === path || shown === `${path} (deleted)`;
}
