import { type Dirent, readdirSync } from "node:fs";
import { bytesOf, type RawPath } from "../../base/raw-paths.js";

export { bytesOf, foldersAbove, type RawPath, rawOf, textOf } from "../../base/raw-paths.js";

/** What stands in a folder, under raw names. */
export function rawEntries(folder: RawPath): Dirent[] {
  return readdirSync(bytesOf(folder), { withFileTypes: true, encoding: "latin1" });
}
