// Files with ordinary names that tools obey all the same: git's config names them, or a setting is a link to them.
import { existsSync, lstatSync } from "node:fs";
import { dirname, join } from "node:path";
import { classOf, type FileClass, isGenerated, isWithin, type Surroundings } from "../gate/protected.js";
import { CLIENT_SETTINGS } from "../gate/settings-names.js";
import { entriesOf } from "./folders.js";
import { gitSettingsIn } from "./git-settings.js";
import { namedAs } from "./surroundings.js";

/** How many folders of a workspace are looked through for links, nearest its top first. Those of settings come on top. */
const MOST_FOLDERS = 1000;

/** A path that gives its class to wherever it leads. */
export type Obeyed = readonly [path: string, kind: FileClass];

/** What the links and repositories in the folders above a place make tools obey. `known` spares a second look. */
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

/** Gives the surroundings of one place after another, with all that is obeyed there. */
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
      // An agent cannot make a folder of settings unasked, so it must not be able to crowd one out either.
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
