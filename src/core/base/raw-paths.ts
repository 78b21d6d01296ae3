import { type Dirent, lstatSync, readdirSync, type Stats } from "node:fs";
import { codeOf } from "./errors.js";

/** A path with one character for each byte. A program may make names that are not UTF-8, and none may be missed. */
export type RawPath = string;

/** A path as its bytes. */
export const rawOf = (path: string): RawPath => Buffer.from(path).toString("latin1");

/** A raw path as `node:fs` takes it. */
export const bytesOf = (path: RawPath): Buffer => Buffer.from(path, "latin1");

/** Whether a raw path is printable ASCII, and so needs no decoding. */
export const isPlain = (path: RawPath): boolean => !/[^ -~]/.test(path);

/** A raw path as text. */
export const textOf = (path: RawPath): string => (isPlain(path) ? path : bytesOf(path).toString());

/** The folders above a path, nearest first, without the root. */
export function foldersAbove(path: string): string[] {
  const folder = path.slice(0, Math.max(0, path.lastIndexOf("/")));
  return folder === "" ? [] : [folder, ...foldersAbove(folder)];
}

/** Lists a folder's entries, with their names as raw paths. */
export function rawEntries(folder: RawPath): Dirent[] {
  return readdirSync(bytesOf(folder), { withFileTypes: true, encoding: "latin1" });
}

/** What is at a path, without following a link. */
export function statsOf(path: RawPath): Stats | undefined {
  try {
    return lstatSync(bytesOf(path), { throwIfNoEntry: false });
  } catch (error) {
    if (["ENOTDIR", "EACCES", "ELOOP"].includes(String(codeOf(error)))) return undefined;
    throw error;
  }
}

/** The path of a name in a folder. */
export function childOf(folder: RawPath, name: RawPath): RawPath {
  return folder.endsWith("/") ? folder + name : `${folder}/${name}`;
}
