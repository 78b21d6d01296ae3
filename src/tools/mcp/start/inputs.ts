import {
  closeSync,
  lstatSync,
  openSync,
  readdirSync,
  readFileSync,
  readlinkSync,
  readSync,
  realpathSync,
  statfsSync,
  statSync,
} from "node:fs";
import { dirname, join, relative, sep } from "node:path";
import { isExposed, isExposedPlace } from "../../../config/exposed.js";
import type { PinnedCode } from "../../../config/lock.js";
import { sha256 } from "../../../core/base/digest.js";
import { MastboundError } from "../../../core/base/errors.js";
import { LockFiles } from "../../../core/files/lock-files.js";
import { linksOnTheWay, withSlashes } from "../../../core/resolve/places.js";
import { TMPFS } from "../../../sandbox/scan/listings.js";
import { isSettled } from "../../../sandbox/undo/files.js";

const MOST_FILES = 200_000;
const LARGEST_SCANNED = 32 * 2 ** 20;

/** What `init` and a person's answers write beside the config. No server runs it, and no agent can write it unasked. */
const SET_UP =
  /^(?:mastbound\.(?:ya?ml|lock)|agents\/[^/]+\.ya?ml|\.(?:mastbound|mcp\.json|claude|codex|cursor|gemini|vscode))$/;

/** The digests of files, each under a stamp that changes whenever its file does. */
export type DigestCache = Map<string, { readonly stamp: string; readonly digest: string }>;

/** Where a server is started. */
export interface StartSite {
  /** The config's folder, against which the lock file's paths are read. */
  readonly folder: string;
  readonly workspace: readonly string[];
  /** The state folder. */
  readonly home: string;
}

/** Collects what a server's start takes from the workspace. Whatever is missing, or lies outside, adds nothing. */
export class Inputs {
  readonly #site: StartSite;
  readonly #cache: DigestCache;
  readonly #found = new Map<string, string>();
  readonly #visited = new Set<string>();
  #files = 0;
  #commandsSince?: number;
  /** Whether settings were looked for in the workspace. */
  looksInside = false;

  constructor(site: StartSite, cache: DigestCache) {
    this.#site = site;
    this.#cache = cache;
  }

  /** What has been collected, in the lock file's form. */
  get code(): PinnedCode {
    return Object.fromEntries([...this.#found].sort(([a], [b]) => (a < b ? -1 : 1)));
  }

  isExposed(path: string): boolean {
    return isExposed(this.#site.workspace, path);
  }

  /** True the first time that it is given these words, so that a cycle of imports ends. */
  isNew(...words: readonly string[]): boolean {
    const { size } = this.#visited;
    return this.#visited.add(words.join("\0")).size > size;
  }

  /** Adds a file, and returns its real path if that is in the workspace. */
  file(path: string): string | undefined {
    const real = this.#reach(path);
    if (real === undefined || !isFile(real)) return undefined;
    this.#add(real, "", this.#digestOf(real));
    return real;
  }

  /** Adds the files of these names in a folder and in those above it, where tools look for their settings. */
  settings(folder: string, names: readonly string[]): string[] {
    this.looksInside ||= this.isExposed(folder);
    return foldersFrom(folder).flatMap((each) => names.flatMap((name) => this.file(join(each, name)) ?? []));
  }

  /** Adds a folder as one digest, without the entries that `skips` names. It returns the files in it. */
  tree(path: string, skips: (name: string, isFile: boolean) => boolean = () => false, part = "/"): string[] {
    const real = this.#reach(path);
    if (real === undefined || !isFolder(real) || !this.isNew("tree", real, part)) return [];
    const files: string[] = [];
    const digestOf = (folder: string): string => {
      const entries = readdirSync(folder, { withFileTypes: true }).filter(
        (entry) => !skips(entry.name, entry.isFile()) && !this.#isSetUp(join(folder, entry.name)),
      );
      const lines = entries.flatMap((entry) => {
        const inner = join(folder, entry.name);
        if (entry.isSymbolicLink() && this.file(inner) === undefined) files.push(...this.tree(inner, skips));
        if (entry.isFile()) files.push(inner);
        const digest = entry.isDirectory() ? digestOf(inner) : entry.isFile() ? this.#digestOf(inner) : "";
        return digest === "" ? [] : [`${entry.name}\0${digest}`];
      });
      return lines.length === 0 ? "" : sha256(lines.sort().join("\0"));
    };
    this.#add(real, part, sha256(digestOf(real)));
    return files;
  }

  /** Adds only a part of what is at a path, such as some keys of a file. An empty list adds nothing. */
  part(path: string, part: string, items: readonly unknown[]): void {
    const real = this.#reach(path);
    if (real !== undefined && items.length > 0) this.#add(real, ` (${part})`, sha256(JSON.stringify(items)));
  }

  /** Adds each link in the workspace that a path goes through, and returns where it leads, if that is in it too. */
  #reach(path: string): string | undefined {
    const real = realOf(path);
    if (real === undefined) return undefined;
    const { workspace } = this.#site;
    for (const link of real === path ? [] : linksOnTheWay(path)) {
      if (isExposedPlace(workspace, link)) this.#add(link, " (link)", sha256(readlinkSync(link)));
    }
    return isExposedPlace(workspace, real) ? real : undefined;
  }

  #isSetUp(path: string): boolean {
    const { folder } = this.#site;
    return (
      path.endsWith(`${sep}.git`) ||
      (path.startsWith(folder + sep) && SET_UP.test(withSlashes(path.slice(folder.length + 1))))
    );
  }

  #add(path: string, part: string, digest: string): void {
    this.#found.set(`${withSlashes(relative(this.#site.folder, path)) || "."}${part}`, digest.slice(0, 32));
  }

  #digestOf(file: string): string {
    this.#files += 1;
    if (this.#files > MOST_FILES) {
      const message = `its code in the workspace has more than ${MOST_FILES} files, which is too many to pin`;
      throw new MastboundError("over_limit", message, "Move it out of the workspace, or set confine: true.");
    }
    const stats = lstatSync(file);
    const stamp = `${stats.ino}:${stats.size}:${stats.ctimeMs}`;
    const known = this.#cache.get(file);
    if (known?.stamp === stamp) return known.digest;
    // Only the first write through a memory mapping stamps a file, and on tmpfs none need. So a file that has
    // changed since a running command began may change again unseen.
    this.#commandsSince ??= new LockFiles(this.#site.home).commandsSince(this.#site.workspace);
    const digest = sha256(readFileSync(file));
    if (isSettled(stats, this.#commandsSince) && statfsSync(file).type !== TMPFS)
      this.#cache.set(file, { stamp, digest });
    return digest;
  }
}

/** A folder, and each above it. */
export function foldersFrom(folder: string): string[] {
  return dirname(folder) === folder ? [folder] : [folder, ...foldersFrom(dirname(folder))];
}

/** Returns the real path, or undefined if nothing is there. The argument may be any word of a command line. */
export function realOf(path: string): string | undefined {
  try {
    return realpathSync.native(path);
  } catch {
    return undefined;
  }
}

/** Whether a path leads to a plain file. */
export function isFile(path: string): boolean {
  return statsOf(path)?.isFile() ?? false;
}

/** Whether a path leads to a folder. */
export function isFolder(path: string): boolean {
  return statsOf(path)?.isDirectory() ?? false;
}

/** The names in a folder, in order. What is no folder has none. */
export function namesIn(folder: string): string[] {
  return isFolder(folder) ? readdirSync(folder).sort() : [];
}

/** A file's text, to look for other files' names in. What is no file, or too large to be source, has none. */
export function textIn(file: string): string {
  const stats = statsOf(file);
  return stats?.isFile() && stats.size <= LARGEST_SCANNED ? readFileSync(file, "utf8") : "";
}

/** The first bytes of a file, where a script names its interpreter. */
export function startOf(file: string): string {
  if (!isFile(file)) return "";
  const [descriptor, bytes] = [openSync(file, "r"), Buffer.alloc(256)];
  try {
    return bytes.toString("latin1", 0, readSync(descriptor, bytes));
  } finally {
    closeSync(descriptor);
  }
}

function statsOf(path: string) {
  try {
    return statSync(path, { throwIfNoEntry: false });
  } catch {
    return undefined;
  }
}
