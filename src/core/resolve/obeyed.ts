// Finds files with ordinary names that still act as settings: git's config names them, or a setting links to them.
import { existsSync, lstatSync } from "node:fs";
import { dirname, join } from "node:path";
import { classOf, type FileClass, isGenerated, isWithin, type Surroundings } from "../gate/protected.js";
import { CLIENT_SETTINGS } from "../gate/settings-names.js";
import { entriesOf } from "./folders.js";
import { gitSettingsIn } from "./git-settings.js";
import { namedAs } from "./surroundings.js";

/**
 * How many workspace folders are searched for symlinks, shallowest first. Settings folders are searched in
 * addition.
 */
const MOST_FOLDERS = 1000;

/** A path, and the file class that its target inherits. */
export type Obeyed = readonly [path: string, kind: FileClass];

/** Finds the paths that act as settings because of symlinks or git config in the folders above. `known` is a cache. */
export function obeyedAbove(
  place: string,
  around: Surroundings,
  known = new Map<string, Obeyed[]>(),
): Obeyed[] {
  const folder = dirname(place);
  if (folder === place) return [];
  const found = known.get(folder) ?? [
    ...obeyedAbove(folder, around, known),
    ...guardedAmong(linksIn(folder), {
      ...around,
      workspace: [...around.workspace, ...(isInside(folder, around) ? [] : [folder])],
    }),
    ...namedByGit(folder),
    ...ifBareRepository(folder, around),
  ];
  known.set(folder, found);
  return found;
}

/** Returns a function that gives a path's classification context, including the files that act as settings there. */
export function withObeyed(given: Surroundings): (place: string) => Surroundings {
  const placesOf = (obeyed: readonly Obeyed[]) => obeyed.flatMap(([path, kind]) => namedAs(kind, [path]));
  const named = [...given.named, ...placesOf(guardedAmong(linksUnder(given), given))];
  const [above, inFolder] = [new Map<string, Obeyed[]>(), new Map<string, Surroundings>()];
  return (place) => {
    const known = inFolder.get(dirname(place));
    const around = known ?? { ...given, named: [...named, ...placesOf(obeyedAbove(place, given, above))] };
    inFolder.set(dirname(place), around);
    return around;
  };
}

function isInside(folder: string, { workspace }: Surroundings): boolean {
  return workspace.some((root) => isWithin(root, folder));
}

function guardedAmong(links: readonly string[], around: Surroundings): Obeyed[] {
  return links.map((link): Obeyed => [link, classOf(link, around)]).filter(([, kind]) => kind !== "ordinary");
}

function ifBareRepository(folder: string, around: Surroundings): Obeyed[] {
  const [head, objects] = [join(folder, "HEAD"), join(folder, "objects")];
  const isBare = existsSync(head) && existsSync(objects) && classOf(head, around) !== "ordinary";
  return isBare && !around.workspace.includes(folder) ? [[folder, "client_settings"]] : [];
}

function namedByGit(folder: string): Obeyed[] {
  return existsSync(join(folder, ".git"))
    ? gitSettingsIn(folder).obeyed.map((path) => [path, "settings"])
    : [];
}

/** The links in a folder, and in those of its own that clients, git and Mastbound read. */
function linksIn(folder: string): string[] {
  const names = new Set(entriesOf(folder)?.map(({ name }) => name));
  const read = [...CLIENT_SETTINGS, [".git", "hooks"], ["agents"], ["evals"], ["playbooks"]]
    .filter(([first = ""]) => names.has(first))
    .map((entry) => join(folder, ...entry));
  const inside = [folder, ...read].flatMap((path) =>
    (entriesOf(path) ?? []).filter((entry) => entry.isSymbolicLink()).map(({ name }) => join(path, name)),
  );
  return [...read.filter(isLink), ...inside];
}

function linksUnder(around: Surroundings): string[] {
  const [folders, links]: [string[], string[]] = [[...around.workspace], []];
  for (const folder of folders) {
    for (const entry of entriesOf(folder) ?? []) {
      const isLookedInto = () => entry.name !== ".git" && !isGenerated(entry.name);
      const path = join(folder, entry.name);
      // Settings folders ignore the limit, so that an agent cannot hide one by creating many ordinary folders.
      const hasRoom = () =>
        folders.length < MOST_FOLDERS || (path.includes("/.") && classOf(path, around) !== "ordinary");
      if (entry.isSymbolicLink()) links.push(path);
      else if (entry.isDirectory() && isLookedInto() && hasRoom()) folders.push(path);
    }
  }
  return links;
}

function isLink(path: string): boolean {
  try {
    return lstatSync(path).isSymbolicLink();
  } catch {
    return false;
  }
}
