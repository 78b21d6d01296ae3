// What a workspace holds before a program starts. The gate's own list says what is protected.
import { type Dirent, lstatSync, readlinkSync } from "node:fs";
import { basename, dirname } from "node:path";
import { codeOf } from "../../base/errors.js";
import { linksOnTheWay, placesOf } from "../../config/places.js";
import { folded, isProtected, isWithin, protectedNamesIn } from "../../gate/protected.js";
import { type GitSettings, gitSettingsIn } from "./git-settings.js";
import { bytesOf, foldersAbove, type RawPath, rawEntries, rawOf, textOf } from "./tree.js";

const CONFIG = "mastbound.yaml";

/** What must be as it was once the program has ended. It is plain data, since another process may have to see to it. */
export interface Protection {
  readonly writable: readonly RawPath[];
  /** The places that this installation runs on, and those that protected links lead to. They need not exist. */
  readonly inUse: readonly RawPath[];
  /** The folders that hold a `mastbound.yaml`. */
  readonly configs: readonly RawPath[];
  /** The protected files and folders that are there. They are mounted read-only. */
  readonly standing: readonly RawPath[];
  /** The protected links, and what each says. Nothing can be mounted on a link, so it is put back afterwards. */
  readonly links: readonly (readonly [path: RawPath, target: RawPath])[];
  readonly hidden: readonly RawPath[];
}

/** A workspace before a run. */
export interface Survey {
  readonly protection: Protection;
  /** Named pipes, which lead to whichever process holds their other end, even from a read-only folder. */
  readonly pipes: readonly RawPath[];
  /** Every folder that was there. */
  readonly folders: ReadonlySet<RawPath>;
  /** Git's settings in each writable folder that holds a `.git`. */
  readonly repositories: ReadonlyMap<string, GitSettings>;
}

/** The places of a confinement, all real. `ways` are the links on the way to those in use. */
export type Given = Record<"writable" | "readable" | "inUse" | "ways" | "hidden", readonly RawPath[]>;

/** Tells whether an entry, with all that is in it, is protected. */
export function protectionTest(
  inUse: readonly RawPath[],
  holdsConfig: (folder: RawPath) => boolean,
): (folder: RawPath, entry: Pick<Dirent, "name" | "isDirectory">) => boolean {
  const lastParts = (paths: readonly string[]) => paths.flatMap((path) => folded(path).split("/"));
  const used = inUse.map(textOf);
  const telling = new Set(
    lastParts([...protectedNamesIn("/", { holdsConfig: () => true }), ...used, "HEAD"]),
  );
  const surroundings = {
    inUse: used.map(folded),
    holdsConfig: (folder: string) => holdsConfig(rawOf(folder)),
  };
  return (folder, entry) => {
    // Most names say at a glance that they are none of these, and folding each would be most of the work.
    const name = /^[\w.@+-]*\w$/.test(entry.name) ? entry.name.toLowerCase() : folded(textOf(entry.name));
    if (!telling.has(name)) return false;
    // A folder such as .github is only on the way to a protected name, and other things may stand in it.
    return isProtected(
      textOf(`${folder}/${entry.name}${entry.isDirectory() ? "/any name" : ""}`),
      surroundings,
    );
  };
}

/** Looks through the folders that a program will be given. `others` are the sandboxes that are running. */
export function survey(given: Given, others: readonly Protection[]): Survey {
  const { writable, readable, hidden } = given;
  const [folders, configs, standing] = [new Set<RawPath>(), new Set<RawPath>(), new Set<RawPath>()];
  const [pipes, links, checkouts]: [RawPath[], RawPath[], RawPath[]] = [[], [], []];
  const isGuarded = protectionTest(given.inUse, (folder) => configs.has(folder));
  const isWritable = (path: RawPath) => writable.some((root) => isWithin(root, path));
  const { isOpenToOthers, isPlanted } = doubtsFrom(others);
  const look = (folder: RawPath, within: boolean) => {
    if (folders.has(folder) || hidden.includes(folder)) return;
    folders.add(folder);
    const entries = entriesIfOpen(folder);
    const holds = (name: string) =>
      entries?.some((entry) => entry.name === name) && !isPlanted(`${folder}/${name}`);
    // What cannot be looked through may hold anything, and its owner could open it from inside.
    const isClosed = entries === undefined && !isOpenToOthers(folder);
    const isBare = !within && !writable.includes(folder) && holds("HEAD") && holds("objects");
    if (isClosed || isBare) standing.add(folder);
    if (holds(CONFIG)) configs.add(folder);
    if (holds(".git")) checkouts.push(folder);
    const guarded = within || isBare === true;
    for (const entry of entries ?? []) {
      const path = `${folder}/${entry.name}`;
      const isKept = () =>
        isGuarded(folder, entry) || (isClientFolder(path, entry, writable) && !isOpenToOthers(path));
      const isNew = !guarded && isKept() && !isPlanted(path);
      if (entry.isFIFO()) pipes.push(path);
      if (entry.isSymbolicLink() && (guarded || isNew)) links.push(path);
      else if (isNew) standing.add(path);
      if (entry.isDirectory() && !path.endsWith("/.git/objects")) look(path, guarded || isNew);
    }
  };
  for (const root of [...writable, ...readable]) {
    const surroundings = { inUse: given.inUse.map((path) => folded(textOf(path))), holdsConfig: () => false };
    const guarded = isProtected(`${textOf(root)}/any name`, surroundings);
    if (guarded) standing.add(root);
    if (statsOf(root)?.isDirectory()) look(root, guarded);
  }
  const repositories = new Map(
    checkouts
      .filter(isWritable)
      .map(textOf)
      .map((folder) => [folder, gitSettingsIn(folder)]),
  );
  const obeyed = [...links.map(textOf), ...[...repositories.values()].flatMap((settings) => settings.inUse)];
  const targets = obeyed.flatMap((path) => placesOf(path, "/")).map(rawOf);
  const ways = [...given.ways, ...obeyed.flatMap((path) => linksOnTheWay(path)).map(rawOf)];
  const inUse = [...new Set([...given.inUse, ...targets])].filter(isWritable);
  for (const path of new Set(
    [...inUse, ...ways, ...[...inUse, ...ways].flatMap(foldersAbove)].filter(isWritable),
  )) {
    const stats = isPlanted(path) ? undefined : statsOf(path);
    if (stats?.isSymbolicLink()) links.push(path);
    else if (stats !== undefined && (inUse.includes(path) || !stats.isDirectory())) standing.add(path);
  }
  const isCovered = (path: RawPath) => foldersAbove(path).some((folder) => standing.has(folder));
  const isOpen = (path: RawPath) => isWritable(path) && !isCovered(path);
  const protection = {
    writable,
    inUse,
    hidden,
    configs: [...configs],
    standing: [...standing].filter(isOpen),
    links: [...new Set(links)]
      .filter(isOpen)
      .map((link) => [link, readlinkSync(bytesOf(link), "latin1")] as const),
  };
  return { protection, pipes, folders, repositories };
}

/** What another sandbox is going to set aside is not the person's, so to this one it is as if it were not there. */
function doubtsFrom(others: readonly Protection[]) {
  const tests = others.map(({ writable, standing, links, inUse, configs }) => ({
    isOpen: (path: RawPath) =>
      writable.some((root) => isWithin(root, path)) &&
      ![...standing, ...links.map(([link]) => link)].some((kept) => isWithin(kept, path)),
    isGuarded: protectionTest(inUse, (folder) => configs.includes(folder)),
  }));
  const entryAt = (path: RawPath) => ({
    name: basename(path),
    isDirectory: () => statsOf(path)?.isDirectory() === true,
  });
  return {
    isOpenToOthers: (path: RawPath) => tests.some(({ isOpen }) => isOpen(path)),
    isPlanted: (path: RawPath) =>
      tests.some(({ isOpen, isGuarded }) => isOpen(path) && isGuarded(dirname(path), entryAt(path))),
  };
}

/** What is at a path, without following a link. */
export function statsOf(path: RawPath) {
  try {
    return lstatSync(bytesOf(path), { throwIfNoEntry: false });
  } catch (error) {
    if (codeOf(error) === "ENOTDIR" || codeOf(error) === "EACCES") return undefined;
    throw error;
  }
}

/** A running client reads new settings at once, so its folder at the top of a workspace is read-only as a whole. */
function isClientFolder(path: RawPath, entry: Dirent, writable: readonly RawPath[]): boolean {
  return [".claude", ".cursor", ".vscode"].includes(entry.name) && writable.includes(dirname(path));
}

function entriesIfOpen(folder: RawPath): Dirent[] | undefined {
  try {
    return rawEntries(folder);
  } catch (error) {
    if (codeOf(error) === "ENOENT") return [];
    if (codeOf(error) === "EACCES") return undefined;
    throw error;
  }
}
