// A mount can guard only what exists. What a program made under a protected name is put right when it has ended.
import { randomBytes } from "node:crypto";
import { accessSync, chmodSync, constants, readlinkSync, renameSync, symlinkSync } from "node:fs";
import { dirname } from "node:path";
import { codeOf } from "../../base/errors.js";
import { type Protection, protectionTest, statsOf } from "./survey.js";
import { bytesOf, type RawPath, rawEntries, textOf } from "./tree.js";

/** Linux takes paths of 4,096 bytes. This leaves room for one more name. */
const LONGEST_FOLDER = 3800;

/** Something that stood under a protected name, and the harmless name that it has now. */
export interface SetAside {
  readonly from: string;
  readonly to: string;
}

/** A workspace after a run. */
export interface Swept {
  readonly setAside: readonly SetAside[];
  /** All that the program could have changed. */
  readonly open: readonly RawPath[];
}

/** Renames what is new under a protected name, and puts protected links back. Nothing is deleted: a person may have made it. */
export function sweep(protection: Protection): Swept {
  const configs = new Set(protection.configs);
  const isGuarded = protectionTest(protection.inUse, (folder) => configs.has(folder));
  const closed = new Set([...protection.standing, ...protection.hidden]);
  const links = new Map(protection.links);
  const setAside: SetAside[] = [];
  const open: RawPath[] = [];
  const moveTo = (folder: RawPath, path: RawPath) => {
    const name = path.slice(path.lastIndexOf("/") + 1).slice(0, 200);
    const to = `${folder}/set-aside-${randomBytes(4).toString("hex")}-${name}`;
    reopen(dirname(path), constants.W_OK);
    reopen(folder, constants.W_OK);
    renameSync(bytesOf(path), bytesOf(to));
    setAside.push({ from: textOf(path), to: textOf(to) });
    return to;
  };
  for (const root of protection.writable.filter((path) => !closed.has(path))) {
    const unread = statsOf(root)?.isDirectory() ? [root] : [];
    for (let folder = unread.pop(); folder !== undefined; folder = unread.pop()) {
      for (const entry of entriesOf(folder)) {
        let path = `${folder}/${entry.name}`;
        if (closed.has(path) || (entry.isSymbolicLink() && isAsItWas(path, links))) continue;
        if (links.has(path) || isGuarded(folder, entry)) path = moveTo(folder, path);
        if (entry.isDirectory() && path.length > LONGEST_FOLDER) {
          reopen(path, constants.W_OK);
          path = moveTo(root, path);
        }
        open.push(path);
        if (entry.isDirectory()) unread.push(path);
      }
    }
  }
  for (const [path, target] of links) {
    if (statsOf(path) !== undefined) continue;
    reopen(dirname(path), constants.W_OK);
    symlinkSync(bytesOf(target), bytesOf(path));
  }
  return { setAside, open };
}

function isAsItWas(link: RawPath, links: ReadonlyMap<RawPath, RawPath>): boolean {
  return links.has(link) && links.get(link) === readlinkSync(bytesOf(link), "latin1");
}

function entriesOf(folder: RawPath) {
  try {
    reopen(folder, constants.R_OK | constants.X_OK);
    return rawEntries(folder);
  } catch (error) {
    // It has gone since it was listed, or it is another user's, and the program could not write there either.
    if (["ENOENT", "ENOTDIR", "EPERM"].includes(String(codeOf(error)))) return [];
    throw error;
  }
}

/** A program can take its owner's rights to a folder away, to hide what is in it. */
function reopen(folder: RawPath, need: number): void {
  try {
    accessSync(bytesOf(folder), need);
  } catch {
    chmodSync(bytesOf(folder), (statsOf(folder)?.mode ?? 0) | 0o700);
  }
}
