import { existsSync, lstatSync } from "node:fs";
import { dirname, join } from "node:path";
import { placesOf } from "../config/places.js";
import { protectedNamesIn, type Surroundings } from "../gate/protected.js";
import { entriesOf } from "./folders.js";

/**
 * Finds where protected names lead, in every folder above a place. A git hook or a client's settings file is
 * often a link to an ordinary file, and whoever changes that file changes it. Each folder is looked at once.
 */
export function linkTargets(holdsConfig: Surroundings["holdsConfig"]): (place: string) => string[] {
  const known = new Map<string, string[]>();
  const targetsIn = (folder: string) =>
    (existsSync(folder) ? protectedNamesIn(folder, { holdsConfig }) : [])
      .filter((name) => stands(join(folder, name.replace(/\/.*/, ""))))
      .flatMap((name) => linksAt(join(folder, name)))
      .flatMap((link) => placesOf(link, folder));
  const above = (place: string): string[] => {
    const folder = dirname(place);
    if (folder === place) return [];
    const targets = known.get(folder) ?? [...above(folder), ...targetsIn(folder)];
    known.set(folder, targets);
    return targets;
  };
  return above;
}

/** The path itself, which may lead through a link, and the links that stand directly in it. */
function linksAt(path: string): string[] {
  const links = entriesOf(path)?.filter((entry) => entry.isSymbolicLink()) ?? [];
  return [path, ...links.map(({ name }) => join(path, name))];
}

// Not `existsSync`, to which a link to nothing is nothing.
function stands(path: string): boolean {
  return lstatSync(path, { throwIfNoEntry: false }) !== undefined;
}
