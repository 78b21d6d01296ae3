// Renames in a workspace that a program may be changing at the same time.
import { spawnSync } from "node:child_process";
import { randomBytes } from "node:crypto";
import * as fs from "node:fs";
import { basename, dirname } from "node:path";
import { codeOf, MastboundError } from "../../core/base/errors.js";
import { inFolder } from "../../core/base/held.js";
import { bytesOf, foldersAbove, type RawPath, statsOf } from "../../core/base/raw-paths.js";
import { systemProgram } from "../confinement/system.js";
import { isIn } from "./protection.js";

/** Gives an entry a harmless name in a folder, and returns that. */
export function moveAside(path: RawPath, folder = dirname(path)): RawPath {
  const to = asideName(folder, path);
  for (const each of [dirname(path), folder]) reopen(each, fs.constants.W_OK);
  move(path, to);
  return to;
}

/**
 * As `moveAside`, but leaves a symlink to the new name that goes through `innerRoot`. Undefined if the entry
 * is gone.
 */
export function swapForPlaceholder(path: RawPath, innerRoot: string): RawPath | undefined {
  const to = asideName(dirname(path), path);
  reopen(dirname(path), fs.constants.W_OK);
  return inFolder(dirname(path), (at) => {
    const [here, aside, spare] = [at(basename(path)), at(basename(to)), at(`${basename(to)}~`)];
    fs.symlinkSync(bytesOf(innerRoot + to), spare);
    // A file can change places in one step, so that the program never finds its name empty.
    const isMoved = succeeds(() => fs.linkSync(here, aside)) || succeeds(() => fs.renameSync(here, aside));
    if (!isMoved || !succeeds(() => fs.renameSync(spare, here))) fs.unlinkSync(spare);
    return isMoved ? to : undefined;
  });
}

/** Renames an entry. */
export function move(from: RawPath, to: RawPath): void {
  inFolder(dirname(from), (old) =>
    inFolder(dirname(to), (at) => fs.renameSync(old(basename(from)), at(basename(to)))),
  );
}

/** Makes an entry anew, with the folders above it. */
export function putBack(path: RawPath, writable: readonly RawPath[], make: (at: Buffer) => void): void {
  for (const folder of foldersAbove(path).filter(isIn(writable)).reverse()) {
    if (statsOf(folder)?.isDirectory()) continue;
    if (statsOf(folder)) moveAside(folder);
    inFolder(dirname(folder), (at) => fs.mkdirSync(at(basename(folder))));
  }
  reopen(dirname(path), fs.constants.W_OK);
  inFolder(dirname(path), (at) => make(at(basename(path))));
}

/** Removes a file or a folder of the workspace. The system's `rm` cannot be led astray by a link that appears meanwhile. */
export function removeTree(path: RawPath): void {
  inFolder(dirname(path), (at) =>
    spawnSync(systemProgram("rm"), ["-rf", "--", at(basename(path)).toString()], { env: {} }),
  );
}

function asideName(folder: RawPath, path: RawPath): RawPath {
  return `${folder}/set-aside-${randomBytes(4).toString("hex")}-${basename(path).slice(0, 200)}`;
}

function succeeds(act: () => void): boolean {
  try {
    act();
    return true;
  } catch {
    return false;
  }
}

/**
 * Runs `act`, ignoring errors for an entry that has moved, gone or belongs to another user. A moved one is
 * seen again later.
 */
export function unlessGone(act: () => void): void {
  try {
    act();
  } catch (error) {
    const isMoved = error instanceof MastboundError && error.code === "unfinished";
    if (
      !isMoved &&
      !["ENOENT", "ENOTDIR", "EEXIST", "ELOOP", "EPERM", "EACCES"].includes(String(codeOf(error)))
    )
      throw error;
  }
}

/** Whether we have these rights to a folder. */
export function allows(folder: RawPath, need: number): boolean {
  return succeeds(() => fs.accessSync(bytesOf(folder), need));
}

/** Restores the owner's permissions on a folder. A program can remove them to hide what is in it. */
export function reopen(folder: RawPath, need: number): void {
  if (allows(folder, need)) return;
  inFolder(folder, (at) => fs.chmodSync(at("").subarray(0, -1), (statsOf(folder)?.mode ?? 0) | 0o700));
}
