// What a workspace holds before a program starts. The gate's `classOf` says what is guarded.
import { readlinkSync } from "node:fs";
import { basename, dirname } from "node:path";
import { codeOf } from "../../core/base/errors.js";
import { bytesOf, foldersAbove, type RawPath, rawOf, statsOf, textOf } from "../../core/base/raw-paths.js";
import {
  classOf,
  type FileClass,
  folded,
  isGenerated,
  isWithin,
  type Named,
} from "../../core/gate/protected.js";
import { type GitSettings, gitSettingsIn } from "../../core/resolve/git-settings.js";
import { type Obeyed, obeyedAbove } from "../../core/resolve/obeyed.js";
import { linksOnTheWay, placesOf } from "../../core/resolve/places.js";
import { agentsIn, namedAs } from "../../core/resolve/surroundings.js";
import { type FolderListing, wholeListing } from "../scan/listings.js";
import type { Scan } from "../scan/scan.js";
import { isPlaceholder } from "./placeholders.js";
import {
  isIn,
  judgeIn,
  type ProtectedEntry,
  type Protection,
  stampOf,
  surroundingsOf,
} from "./protection.js";

/** The most settings files to mount, since each mount slows the next. Deeper ones are watched instead. */
const MOST_MOUNTED_FILES = 200;

/** The parts of a `.git` that are large, and that name nothing. */
const GIT_DATA = /\/\.git\/(?:.*\/)?(?:objects|refs|logs|lfs|rr-cache)$|\/\.git\/.*\.lock$/s;

const EMPTY: FolderListing = { names: "", notable: [], ino: undefined };

/** A workspace before a run. */
export interface Survey {
  readonly protection: Protection;
  /** Ordinary folders inside guarded ones, such as a client's plans. */
  readonly reopened: readonly RawPath[];
  /** Named pipes, which lead to whichever process holds their other end, even from a read-only folder. */
  readonly pipes: readonly RawPath[];
  /** Every folder that was there. */
  readonly folders: ReadonlyMap<RawPath, FolderListing>;
  /** Git's settings in each writable folder that holds a `.git`. */
  readonly repositories: ReadonlyMap<string, GitSettings>;
}

/** The places of a confinement. All but `inUse` are real. */
export interface SandboxPaths extends Record<"writable" | "readable" | "hidden", readonly RawPath[]> {
  readonly inUse: readonly string[];
  readonly brief?: boolean;
}

/** Looks through the folders that a program will be given. `others` are the sandboxes that are running. */
export function survey(scan: Scan, given: SandboxPaths, others: readonly Protection[]): Survey {
  const { writable, hidden } = given;
  const isWritable = isIn(writable);
  const { isOpenToOthers, isPlanted } = doubtsFrom(others);
  const known = { writable, named: namedAs("protected", given.inUse), configs: [] };
  const { standing, links, checkouts, configs, ...found } = walk(scan, given, known.named, isOpenToOthers);
  const around = surroundingsOf({ ...known, configs });
  const repositories = new Map(
    checkouts
      .filter((folder) => isWritable(folder) && !isPlanted(`${folder}/.git`))
      .map(textOf)
      .map((folder) => [folder, gitSettingsIn(folder)]),
  );
  const theirs = links.filter((link) => !isPlanted(link) && !isPlaceholder(link));
  const obeyed: Obeyed[] = [
    ...given.inUse.map((path): Obeyed => [path, "protected"]),
    ...theirs.map(textOf).map((link): Obeyed => [link, classOf(link, around)]),
    ...[...repositories.values()].flatMap((settings) =>
      settings.obeyed.map((path): Obeyed => [path, "settings"]),
    ),
    ...writable.flatMap((root) => obeyedAbove(textOf(root), around)),
  ];
  const named: Named[] = [];
  for (const [path, kind] of obeyed) {
    const places = placesOf(path, "/").map(rawOf);
    named.push(...places.filter(isWritable).map((place): Named => [folded(textOf(place)), kind]));
    for (const root of writable.filter(isIn(places))) standing.add(root);
    const ways = [...places, ...linksOnTheWay(path).map(rawOf)];
    for (const way of [...ways, ...ways.flatMap(foldersAbove)].filter(isWritable)) {
      const stats = statsOf(way);
      if (stats?.isSymbolicLink()) theirs.push(...(isPlanted(way) || isPlaceholder(way) ? [] : [way]));
      else if (stats !== undefined && (places.includes(way) || !stats.isDirectory())) standing.add(way);
    }
  }
  const isOpen = (path: RawPath) =>
    isWritable(path) && !foldersAbove(path).some((folder) => standing.has(folder));
  const protection = {
    writable,
    named,
    hidden,
    configs,
    kept: keptOf([...standing].filter(isOpen), (path) => classOf(textOf(path), { ...around, named })),
    links: [...new Set(theirs)]
      .filter(isOpen)
      .map((link) => [link, readlinkSync(bytesOf(link), "latin1")] as const),
  };
  const reopened = found.reopened.filter(
    (path) => classOf(textOf(path), { ...around, named }) === "ordinary",
  );
  return { ...found, protection, reopened, repositories };
}

function walk(
  scan: Scan,
  { writable, readable, hidden, brief }: SandboxPaths,
  named: readonly Named[],
  isOpenToOthers: (path: RawPath) => boolean,
) {
  const [folders, standing] = [new Map<RawPath, FolderListing>(), new Set<RawPath>()];
  const [pipes, links, checkouts, reopened]: [RawPath[], RawPath[], RawPath[], RawPath[]] = [[], [], [], []];
  const configs: [RawPath, readonly string[]][] = [];
  const around = surroundingsOf({ writable, named, configs });
  const judge = judgeIn(around);
  const look = (folder: RawPath, inside: "free" | "mixed" | "guarded" | "read_only", generated: boolean) => {
    if (folders.has(folder) || hidden.includes(folder)) return;
    const listing = listIfOpen(scan, folder, inside === "mixed");
    folders.set(folder, listing ?? EMPTY);
    const entries = listing?.notable;
    const holds = (name: string) => entries?.some((entry) => entry.name === name);
    // What cannot be looked through may hold anything, and its owner could open it from inside.
    if (entries === undefined && !isOpenToOthers(folder)) standing.add(folder);
    const isBare =
      inside === "free" && !generated && holds("HEAD") && `/${listing?.names}/`.includes("/objects/");
    if (isBare) return void standing.add(folder);
    if (!generated && holds("mastbound.yaml")) configs.push([folder, agentsIn(textOf(folder)) ?? []]);
    if (holds(".git")) checkouts.push(folder);
    // A mount on each declaration would end when one is saved, as by the answer `always`, and the program with it.
    const isLasting = !brief && inside === "mixed" && basename(folder) === "agents";
    if (isLasting && entries?.every((entry) => judge(folder, entry, true) === "guarded"))
      standing.add(folder);
    for (const entry of entries ?? []) {
      const path = `${folder}/${entry.name}`;
      if (entry.isFIFO()) pipes.push(path);
      if (inside === "guarded" && (entry.isFile() || GIT_DATA.test(path))) continue;
      const guarding = inside === "read_only" ? inside : judge(folder, entry, inside !== "free");
      if (guarding === "guarded" && entry.isSymbolicLink()) links.push(path);
      else if (guarding === "guarded") standing.add(path);
      if (!entry.isDirectory()) continue;
      if (guarding === "free" && inside === "guarded") reopened.push(path);
      look(path, guarding, generated || isGenerated(entry.name));
    }
  };
  for (const root of writable) {
    const isGuarded = classOf(`${textOf(root)}/any name`, around) !== "ordinary";
    if (isGuarded) standing.add(root);
    if (statsOf(root)?.isDirectory()) look(root, isGuarded ? "guarded" : "mixed", false);
  }
  for (const root of readable.filter((path) => statsOf(path)?.isDirectory())) look(root, "read_only", true);
  return { folders, standing, pipes, links, checkouts, configs, reopened };
}

function keptOf(paths: readonly RawPath[], classAt: (path: RawPath) => FileClass): ProtectedEntry[] {
  let room = MOST_MOUNTED_FILES;
  return paths
    .toSorted((one, other) => one.split("/").length - other.split("/").length)
    .flatMap((path) => {
      const stats = statsOf(path);
      if (stats === undefined) return [];
      const mounted = !stats.isFile() || room-- > 0 || classAt(path) !== "settings";
      return [{ path, mounted, stamp: stampOf(stats, mounted) }];
    });
}

/** Builds tests for files that another sandbox is about to set aside. They are not the person's, so are not obeyed. */
function doubtsFrom(others: readonly Protection[]) {
  const tests = others.map((other) => ({
    isOpen: (path: RawPath) =>
      isIn(other.writable)(path) &&
      ![...other.kept.map((kept) => kept.path), ...other.links.map(([link]) => link)].some((kept) =>
        isWithin(kept, path),
      ),
    judge: judgeIn(surroundingsOf(other)),
  }));
  const entryAt = (path: RawPath) => ({
    name: basename(path),
    isDirectory: () => statsOf(path)?.isDirectory() === true,
  });
  return {
    isOpenToOthers: (path: RawPath) => tests.some(({ isOpen }) => isOpen(path)),
    isPlanted: (path: RawPath) =>
      tests.some(
        ({ isOpen, judge }) => isOpen(path) && judge(dirname(path), entryAt(path), true) === "guarded",
      ),
  };
}

function listIfOpen(scan: Scan, folder: RawPath, whole: boolean): FolderListing | undefined {
  try {
    return whole ? wholeListing(folder) : scan.list(folder);
  } catch (error) {
    if (codeOf(error) === "ENOENT" || codeOf(error) === "ENOTDIR") return EMPTY;
    if (codeOf(error) === "EACCES") return undefined;
    throw error;
  }
}
