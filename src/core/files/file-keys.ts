// The keys under which the ledger files a file's marks. They hold only digits and small letters, which every
// database's collation puts in the same order.
import type { BigIntStats } from "node:fs";
import { sha256 } from "../base/digest.js";
import { folded } from "../gate/protected.js";

const LONGEST_KEY = 2000;
const PART = 12;

/** A path's key: a digest of each path segment. It starts with its folder's key, and reveals no name. */
export function pathKey(place: string): string {
  return keyWithin("p", place);
}

/** The key of a path in the folder that has this key. */
export function keyWithin(folderKey: string, path: string): string {
  const parts = folded(path).split("/").filter(Boolean);
  return `${folderKey}${parts.map((part) => sha256(part).slice(0, PART)).join("")}`.slice(0, LONGEST_KEY);
}

/** The key of the folder that holds the path with this key. */
export function folderKeyOf(key: string): string {
  return key.slice(0, 1 + Math.floor((key.length - 2) / PART) * PART);
}

/** The key that follows a file through a rename. */
export function identityKey({
  dev,
  ino,
  birthtimeNs,
}: Pick<BigIntStats, "dev" | "ino" | "birthtimeNs">): string {
  return `i${dev}x${ino}x${birthtimeNs}`;
}

/** The prefix shared by all content keys of one file size. */
export function sizeKey(size: number | bigint): string {
  return `s${size}x`;
}

/** The key that follows a file's content into a copy. */
export function contentKey(size: number | bigint, digest: string): string {
  return `${sizeKey(size)}c${digest}`;
}

/** The key which says that a person has read this content at a path. Without one, it is the prefix of all such keys. */
export function reviewKey(size: number | bigint, digest: string, place?: string): string {
  return `${sizeKey(size)}r${digest}${place === undefined ? "" : sha256(place)}`;
}

/** The `sizeKey` that a content key begins with. An identity key has none. */
export function sizeKeyOf(key: string): string | undefined {
  return /^s\d+x/.exec(key)?.[0];
}

/** Whether a time-window key (see `keysWhileWritten`) covers a path that changed at some time from `first` to `last`. */
export function windowCovers(window: string, key: string, first: number, last = first): boolean {
  const [folder = "", since, until] = window.slice(1).split("x");
  if (!key.startsWith(folder) && !folder.startsWith(key)) return false;
  return last >= Number(since) && first <= Number(until);
}

/** Returns the key of a time-window key's folder, and the session of its command, if it has one. */
export function windowOwner(window: string): { readonly folder: string; readonly session: string } {
  const [folder = "", , , , session = ""] = window.slice(1).split("x");
  return { folder, session: Buffer.from(session, "hex").toString() };
}

/** The short form in which a retired identity or content key is remembered. */
export function retiredKey(key: string): string {
  return `${sizeKeyOf(key) ?? "i"}${sha256(key).slice(0, PART)}`;
}
