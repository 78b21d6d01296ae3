// A confined command can swap any folder of its workspace for a link, at any moment. So whatever Mastbound does there
// goes through a folder that it has opened and found to be the one that it named.
import { closeSync, constants, fstatSync, openSync, readlinkSync } from "node:fs";
import { basename, dirname } from "node:path";
import { MastboundError } from "./errors.js";
import { bytesOf, type RawPath, textOf } from "./raw-paths.js";

const O_PATH = 0o10000000;

/** Opens a real path without reading it. It throws if any part of the path is a link. */
export function hold(path: RawPath): number {
  const fd = openSync(bytesOf(path), O_PATH | constants.O_RDONLY);
  if (readlinkSync(`/proc/self/fd/${fd}`, "latin1") === path) return fd;
  closeSync(fd);
  throw new MastboundError("unfinished", `${textOf(path)} moved while it was in use`, "Try again.");
}

/** Acts in a real folder. `at` gives the path by which to reach one of its entries. */
export function inFolder<T>(folder: RawPath, act: (at: (name: RawPath) => Buffer) => T): T {
  // Only Linux has a sandbox, so elsewhere no command runs unasked that could swap a folder.
  if (process.platform !== "linux") return act((name) => bytesOf(`${folder}/${name}`));
  const fd = hold(folder);
  try {
    return act((name) => bytesOf(`/proc/${process.pid}/fd/${fd}/${name}`));
  } finally {
    closeSync(fd);
  }
}

/** Reads a plain file at a real path, by its descriptor. It throws for a link, a pipe or a folder. */
export function withFile<T>(path: RawPath, read: (fd: number) => T): T {
  const flags = constants.O_RDONLY | constants.O_NOFOLLOW | constants.O_NONBLOCK;
  const fd = inFolder(dirname(path), (at) => openSync(at(basename(path)), flags));
  try {
    if (fstatSync(fd).isFile()) return read(fd);
    throw new MastboundError("unfinished", `${textOf(path)} is not a plain file`, "Try again.");
  } finally {
    closeSync(fd);
  }
}

/** The path by which an open file can be copied. */
export const pathOfOpen = (fd: number): string => `/dev/fd/${fd}`;
