// What a workspace holds before a program starts. The gate's own list says what is protected.
import { type Dirent, lstatSync, readlinkSync } from "node:fs";
import { dirname } from "node:path";
import { codeOf } from "../../base/errors.js";
import { placesOf } from "../../config/places.js";
import { folded, isProtected, isWithin, protectedNamesIn } from "../../gate/protected.js";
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
}

/** Tells whether an entry, with all that is in it, is protected. */
export function protectionTest(
  inUse: readonly RawPath[],
  holdsConfig: (folder: RawPath) => boolean,
): (folder: RawPath, entry: Dirent) => boolean {
  const lastParts = (paths: readonly string[]) => paths.flatMap((path) => folded(path).split("/"));
  const used = inUse.map(textOf);
  const telling = new Set(lastParts([...protectedNamesIn("/", { holdsConfig: () => true }), ...used]));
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

/** Looks through the folders that a program will be given. All paths are real. */
export function survey(
  given: Record<"writable" | "readable" | "inUse" | "hidden", readonly RawPath[]>,
): Survey {
  const { writable, readable, hidden } = given;
  const [folders, configs, standing] = [new Set<RawPath>(), new Set<RawPath>(), new Set<RawPath>()];
  const [pipes, links]: [RawPath[], RawPath[]] = [[], []];
  const isGuarded = protectionTest(given.inUse, (folder) => configs.has(folder));
  const isWritable = (path: RawPath) => writable.some((root) => isWithin(root, path));
  const look = (folder: RawPath, guarded: boolean) => {
    if (folders.has(folder) || hidden.includes(folder)) return;
    folders.add(folder);
    const entries = entriesIfOpen(folder);
    // What cannot be looked through may hold anything, and its owner could open it from inside.
    if (entries === undefined) standing.add(folder);
    if (entries?.some(({ name }) => name === CONFIG)) configs.add(folder);
    for (const entry of entries ?? []) {
      const path = `${folder}/${entry.name}`;
      const isNew = !guarded && (isGuarded(folder, entry) || isClientFolder(path, entry, writable));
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
  const targets = links.flatMap((link) => placesOf(textOf(link), "/")).map(rawOf);
  const inUse = [...new Set([...given.inUse, ...targets])].filter(isWritable);
  for (const path of new Set([...inUse, ...inUse.flatMap(foldersAbove)].filter(isWritable))) {
    const stats = statsOf(path);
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
  return { protection, pipes, folders };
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
