import { existsSync, statSync } from "node:fs";
import { homedir } from "node:os";
import { resolve } from "node:path";
import { fileURLToPath, pathToFileURL } from "node:url";
import { MastboundError } from "../base/errors.js";
import { packageFiles } from "../config/in-use.js";
import { arePastPathLimit, imaginedPlaces, PATH_PARTS, placesOf, withSlashes } from "../config/places.js";
import { holdsConfig } from "../config/project.js";
import type { LocalFile } from "../gate/call.js";
import { fieldsOf, mayHide } from "../gate/fields.js";
import { elementsOf, isList, isObject, type Json, type JsonObject } from "../gate/json.js";
import { folded, isProtected, isWithin, type Surroundings } from "../gate/protected.js";
import { entriesWithinOneLimit } from "./folders.js";
import { linkTargets } from "./link-targets.js";

/** What a call's paths are read against. */
export interface Disk {
  /** The folder against which a relative path is read. */
  readonly base: string;
  /** The state folder. */
  readonly home: string;
  /** The files and folders that this installation runs on, besides the package itself. */
  readonly inUse: () => readonly string[];
}

/** Finds where each value under these dotted names really leads. Only a call that `changes` them looks inside folders. */
export function filesOf(
  args: JsonObject,
  names: readonly string[],
  disk: Disk,
  changes: boolean,
): LocalFile[] {
  if (names.length === 0) return [];
  const homes = placesOf(disk.home, disk.base).map(folded);
  const holdsProtected = changes ? protectionOn(disk) : () => false;
  return names.flatMap((arg) =>
    withinLimit(pathsAt(args, arg)).map((given): LocalFile => {
      const places = typeof given === "string" ? placesOf(localPath(given), disk.base) : [];
      // A protected folder may itself be a link, and the real places then no longer show its name.
      const spelled = places.length > 0 ? [withSlashes(resolve(disk.base, localPath(String(given))))] : [];
      return {
        arg,
        places,
        exists: places.some((place) => existsSync(place)),
        state: nearness(homes, places),
        protected: [...places, ...spelled].some(holdsProtected),
        renamed: hasOtherNames(places[0], [...spelled, disk.base, homedir()]),
      };
    }),
  );
}

/** A `filesOf` for a caller who may learn nothing of this disk: each path is taken as it is spelled, and is not there. */
export function imaginedFiles(
  args: JsonObject,
  names: readonly string[],
  disk: Disk,
  changes: boolean,
): LocalFile[] {
  const spelled = (path: string) => imaginedPlaces(path, disk.base);
  const homes = spelled(disk.home).map(folded);
  const surroundings: Surroundings = {
    inUse: disk.inUse().flatMap(spelled).map(folded),
    holdsConfig: (folder) => folder === withSlashes(disk.base),
  };
  return names.flatMap((arg) =>
    withinLimit(pathsAt(args, arg)).map((given): LocalFile => {
      const places = typeof given === "string" ? spelled(localPath(given)) : [];
      const guarded = changes && places.some((place) => isProtected(place, surroundings));
      return {
        arg,
        places,
        exists: false,
        state: nearness(homes, places),
        protected: guarded,
        renamed: false,
      };
    }),
  );
}

/** A `filesOf` that asks the disk once about each path. It is for analysis: a real call must look afresh. */
export function rememberedFiles(): typeof filesOf {
  const known = new Map<string, LocalFile[]>();
  return (args, names, disk, changes) =>
    names.flatMap((name) => {
      const key = JSON.stringify([disk.base, changes, name, pathsAt(args, name)]);
      const files = known.get(key) ?? filesOf(args, [name], disk, changes);
      known.set(key, files);
      return files;
    });
}

/**
 * The arguments with each path replaced by the absolute one that was checked. A server that reads relative
 * paths, `~` or `..` in its own way then has nothing left to read differently.
 */
export function withCheckedPaths(args: JsonObject, files: readonly LocalFile[]): JsonObject {
  let checked = args;
  for (const arg of new Set(files.map((file) => file.arg))) {
    const places = files
      .filter((file) => file.arg === arg)
      .map((file) => file.places[0] ?? "")
      .values();
    const next = (given: string) => {
      const place = places.next().value ?? "";
      return isFileUrl(given) ? pathToFileURL(place).href : place;
    };
    checked = replaceIn(checked, arg.split("."), next);
  }
  return checked;
}

/** The arguments with each text under these dotted names replaced. */
export function withPaths(
  args: JsonObject,
  names: readonly string[],
  next: (given: string) => string,
): JsonObject {
  return names.reduce((changed, name) => replaceIn(changed, name.split("."), next), args);
}

/** Whether a text is a `file:` URL, as a URL parser would see it. */
export function isFileUrl(text: string): boolean {
  return URL.parse(text)?.protocol === "file:";
}

/** Each path that was sent under a name. A value that may hide one in another shape comes too, and fails. */
function pathsAt(args: JsonObject, name: string): Json[] {
  return fieldsOf(args, [name]).flatMap((field) => {
    if (field.kind === "other") return mayHide(field, name) && !isEmptyList(field.value) ? [false] : [];
    return field.kind === "named"
      ? elementsOf(field.value).filter((item) => item !== null && !isEmptyList(item))
      : [];
  });
}

function nearness(homes: readonly string[], places: readonly string[]): LocalFile["state"] {
  const touches = (test: (home: string, place: string) => boolean) =>
    homes.some((home) => places.some((place) => test(home, folded(place))));
  if (touches(isWithin)) return "inside";
  return touches((home, place) => isWithin(place, home)) ? "holds" : "apart";
}

function withinLimit(paths: Json[]): Json[] {
  if (!arePastPathLimit(paths)) return paths;
  const message = `the call names paths with more than ${PATH_PARTS} parts in all`;
  throw new MastboundError("over_limit", message, "Split it into several calls.");
}

function isEmptyList(value: Json): boolean {
  return isList(value) && value.length === 0;
}

function localPath(given: string): string {
  try {
    return isFileUrl(given) ? fileURLToPath(given) : given;
  } catch {
    return "";
  }
}

function replaceIn(
  object: JsonObject,
  [key = "", ...rest]: readonly string[],
  next: (given: string) => string,
): JsonObject {
  const replace = (value: Json): Json => {
    if (isList(value)) return value.map(replace);
    if (rest.length > 0) return isObject(value) ? replaceIn(value, rest, next) : value;
    return typeof value === "string" ? next(value) : value;
  };
  const value = Object.hasOwn(object, key) ? object[key] : undefined;
  return value === undefined ? object : { ...object, [key]: replace(value) };
}

/** What a program in these folders may not change, besides the protected names that stand in them. */
export function inUseAround(folders: readonly string[], inUse: readonly string[]): string[] {
  return [...inUse, ...packageFiles(), ...folders.flatMap(linkTargets(holdsConfig))];
}

function surroundingsOf({ inUse, base }: Disk): (place: string) => Surroundings {
  const used = [...inUse(), ...packageFiles()].flatMap((path) => placesOf(path, base)).map(folded);
  const targetsAbove = linkTargets(holdsConfig);
  return (place) => ({ inUse: [...used, ...targetsAbove(place).map(folded)], holdsConfig });
}

/** Tells whether a place is a protected file, or holds one. It looks at each place once. */
function protectionOn(disk: Disk): (place: string) => boolean {
  const around = surroundingsOf(disk);
  const entriesUnder = entriesWithinOneLimit();
  const known = new Map<string, boolean>();
  const look = (place: string) => {
    const surroundings = around(place);
    if (isProtected(place, surroundings)) return true;
    if (!statSync(place, { throwIfNoEntry: false })?.isDirectory()) return false;
    // A folder that cannot be looked through counts as holding one.
    return entriesUnder(place)?.some((entry) => isProtected(entry, surroundings)) ?? true;
  };
  return (place) => {
    const holds = known.get(place) ?? look(place);
    known.set(place, holds);
    return holds;
  };
}

/** Whether a place has a part that none of these paths has. */
function hasOtherNames(place: string | undefined, paths: readonly string[]): boolean {
  const partsOf = (path: string) => folded(withSlashes(path)).split("/");
  const known = new Set(paths.flatMap(partsOf));
  return place !== undefined && partsOf(place).some((part) => !known.has(part));
}
