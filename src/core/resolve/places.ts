import { lstatSync, readdirSync, readlinkSync, realpathSync } from "node:fs";
import { homedir } from "node:os";
import { basename, dirname, isAbsolute, join, resolve, sep } from "node:path";
import { codeOf } from "../base/errors.js";

const LONGEST_PATH = 4096;
const MOST_LINKS = 40;
const DEEPEST_PATH = 128;

/** How many parts the paths of one argument may have in all. Each part costs look-ups on the disk. */
export const PATH_PARTS = 10_000;

/** Whether these values have more than `PATH_PARTS` parts. */
export function arePastPathLimit(paths: readonly unknown[]): boolean {
  return (
    paths.reduce((sum: number, path) => sum + (typeof path === "string" ? partsIn(path) : 1), 0) > PATH_PARTS
  );
}

/**
 * Returns every real path that a path may lead to, whether or not it exists yet. The first is the path
 * itself, with its folders resolved; the others follow a symlink, or a `..` after a symlink. An unusable path
 * gives an empty list.
 */
export function placesOf(given: string, base: string): string[] {
  if (!isUsable(given)) return [];
  const expanded = given.replace(/^~(?=$|[\\/])/, homedir);
  const tidy = resolve(base, expanded);
  const literal = isAbsolute(expanded) ? expanded : `${base}${sep}${expanded}`;
  try {
    const places = [join(realPath(dirname(tidy)), basename(tidy)), realPath(tidy), realPath(literal)];
    return [...new Set(places.map(withSlashes))];
  } catch {
    return [];
  }
}

/** Each link that an absolute path goes through. Whoever replaces one decides where the path leads. */
export function linksOnTheWay(path: string, found: string[] = []): string[] {
  if (dirname(path) === path) return found;
  linksOnTheWay(dirname(path), found);
  try {
    const folder = realpathSync.native(dirname(path));
    const link = join(folder, basename(path));
    if (found.includes(link) || !lstatSync(link, { throwIfNoEntry: false })?.isSymbolicLink()) return found;
    found.push(link);
    return linksOnTheWay(resolve(folder, readlinkSync(link)), found);
  } catch {
    return found;
  }
}

/** An absolute folder, and then each folder above it. */
export function foldersFrom(folder: string): string[] {
  return dirname(folder) === folder ? [folder] : [folder, ...foldersFrom(dirname(folder))];
}

/** As `placesOf`, without reading the disk, so that the result reveals nothing about it. */
export function imaginedPlaces(given: string, base: string): string[] {
  return isUsable(given) ? [withSlashes(resolve(base, given.replace(/^~(?=$|[\\/])/, "/~")))] : [];
}

/** A path with `/` between its parts, which is how the gate compares them. */
export function withSlashes(path: string): string {
  return path.split(sep).join("/");
}

function isUsable(given: string): boolean {
  if (given === "" || given.length > LONGEST_PATH || /^[a-z][a-z\d+.-]+:\/|\0/i.test(given)) return false;
  return partsIn(given) <= DEEPEST_PATH;
}

function partsIn(path: string): number {
  return path.split(/[\\/]/, PATH_PARTS + 1).length;
}

function realPath(path: string, links = 0): string {
  try {
    return realpathSync.native(path);
  } catch (error) {
    if (codeOf(error) !== "ENOENT" || dirname(path) === path || links > MOST_LINKS) throw error;
  }
  const folder = realPath(dirname(path), links);
  const place = join(folder, entryFor(folder, basename(path)));
  if (!lstatSync(place, { throwIfNoEntry: false })?.isSymbolicLink()) return place;
  // A link to nothing still decides where a write would land.
  const target = readlinkSync(place);
  return realPath(isAbsolute(target) ? target : `${dirname(place)}${sep}${target}`, links + 1);
}

/** Finds the folder entry that matches a name up to Unicode normalization, as some tools and file systems do. */
function entryFor(folder: string, name: string): string {
  if (!/[^ -~]|[K;`]/.test(name) || !lstatSync(folder, { throwIfNoEntry: false })) return name;
  const entries = readdirSync(folder);
  if (entries.includes(name)) return name;
  return entries.find((entry) => entry.normalize("NFC") === name.normalize("NFC")) ?? name;
}
