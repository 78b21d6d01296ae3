import { type Dirent, readdirSync } from "node:fs";

/** A path with one character for each byte. A program may make names that are not UTF-8, and none may be missed. */
export type RawPath = string;

/** A path as its bytes. */
export const rawOf = (path: string): RawPath => Buffer.from(path).toString("latin1");

/** A raw path as `node:fs` takes it. */
export const bytesOf = (path: RawPath): Buffer => Buffer.from(path, "latin1");

/** A raw path as text. */
export const textOf = (path: RawPath): string => (/[^ -~]/.test(path) ? bytesOf(path).toString() : path);

/** What stands in a folder, under raw names. */
export function rawEntries(folder: RawPath): Dirent[] {
  return readdirSync(bytesOf(folder), { withFileTypes: true, encoding: "latin1" });
}

/** The folders above a path, nearest first, without the root. */
export function foldersAbove(path: string): string[] {
  const folder = path.slice(0, Math.max(0, path.lastIndexOf("/")));
  return folder === "" ? [] : [folder, ...foldersAbove(folder)];
}
