// The client uses a path as the model gave it, so the gate checks every way in which the client could interpret it.
import { existsSync } from "node:fs";
import { isAbsolute, sep } from "node:path";
import { expand } from "brace-expansion";
import type { Json } from "../../core/gate/json.js";
import { isFileUrl } from "../../core/resolve/files.js";

const LONGEST_GLOB = 500;
const MOST_ALTERNATIVES = 256;
const MAGIC = /[*?[\]{}()!\\]/;

/** An unusable path, which the gate refuses. */
const NOWHERE = "";

/** A path made absolute. It is not tidied, since a `..` behind a link must still be seen. */
export function anchored(given: string, cwd: string): string {
  if (given === NOWHERE || isAbsolute(given)) return given;
  return `${cwd}${sep}${given}`;
}

/** Every path that a client could take a value for: clients trim, decode `%`, expand `~` and drop a leading `@`. */
export function pathsOf(given: Json | undefined, cwd: string): string[] {
  if (typeof given !== "string") return [NOWHERE];
  const spellings = [given, given.trim()]
    .flatMap((path) =>
      path.startsWith("@") && !existsSync(anchored(path, cwd)) ? [path, path.replace(/^@[\\/]*/, "")] : path,
    )
    .flatMap((path) => [path, decoded(path)]);
  const paths = spellings.flatMap((path) =>
    /^~(?:$|[\\/])/.test(path) || isFileUrl(path) ? [path, anchored(path, cwd)] : [anchored(path, cwd)],
  );
  return [...new Set(paths)];
}

/** The folders that a search starts from: the one that it names, or else the client's own. */
export function foldersOf(given: Json | undefined, cwd: string): string[] {
  return given === undefined || given === null || given === "" ? [cwd] : pathsOf(given, cwd);
}

/**
 * Returns the files and folders that contain all of a glob's matches. A glob that could climb out gives an
 * unusable path.
 */
export function reachOf(glob: Json | undefined, folders: readonly string[]): string[] {
  if (typeof glob !== "string" || glob.length > LONGEST_GLOB) return [NOWHERE];
  const alternatives = expand(glob, { max: MOST_ALTERNATIVES });
  if (alternatives.length === 0 || alternatives.length === MOST_ALTERNATIVES) return [NOWHERE];
  const starts = new Set(alternatives.map(fixedStart));
  return [
    ...new Set(
      [...starts].flatMap((start) =>
        folders.flatMap((folder) => (start === "." ? folder : pathsOf(start, folder))),
      ),
    ),
  ];
}

function fixedStart(glob: string): string {
  const parts = glob.split("/");
  const magic = parts.findIndex((part) => MAGIC.test(part));
  if (magic === -1) return glob;
  // `[.][.]`, `\.\.` and `@(..)` are all ways to write `..`.
  const climbs = (part: string) => /(?:^|[(|])\.\.(?:$|[)|])/.test(part.replace(/[[\]\\]/g, ""));
  if (parts.slice(magic).some(climbs) || parts[0]?.startsWith("\\")) return NOWHERE;
  return magic === 0 ? "." : `${parts.slice(0, magic).join("/")}/`;
}

function decoded(path: string): string {
  try {
    return decodeURIComponent(path);
  } catch {
    return path;
  }
}
