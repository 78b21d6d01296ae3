// A mount can protect only a file that exists. Anything new that appears under a guarded name is set aside
// (renamed).
import * as fs from "node:fs";
import { basename, dirname, join } from "node:path";
import { inFolder } from "../../core/base/held.js";
import { bytesOf, type RawPath, rawEntries, statsOf, textOf } from "../../core/base/raw-paths.js";
import { isWithin } from "../../core/gate/protected.js";
import { type FolderListing, wholeListing } from "../scan/listings.js";
import type { Scan } from "../scan/scan.js";
import { isAnnounced } from "./approved.js";
import { Authorship, type Program } from "./authorship.js";
import { copyIn, hasContentOf } from "./copies.js";
import {
  allows,
  move,
  moveAside,
  putBack,
  removeTree,
  reopen,
  swapForPlaceholder,
  unlessGone,
} from "./moving.js";
import { innerRootOf, placeholderAt, targetOf } from "./placeholders.js";
import {
  type Guarding,
  isIn,
  type Judge,
  judgeIn,
  type ProtectedEntry,
  type Protection,
  stampOf,
  surroundingsOf,
} from "./protection.js";

/** The longest folder path. Linux allows 4,096 bytes, and this leaves room for one more name. */
const LONGEST_FOLDER = 3800;

/** The deepest folder, since much of the work on a path is repeated for each folder above it. */
const DEEPEST_FOLDER = 200;

/** How many guarded names a program may create before it is stopped, since each is in place for a moment. */
const [MOST_OF_ONE_NAME, MOST_NAMES] = [8, 300];

/** The most folders in a new guarded one that stays in place while it holds no file. */
const MOST_EMPTY = 32;

/** An entry that appeared under a guarded name, and the harmless name that it was moved to. */
export interface SetAside {
  readonly from: string;
  readonly to: string;
}

/** All that a program could have changed. */
export interface Writable {
  readonly visited: RawPath[];
  /** The folders of which only the notable entries were visited. */
  readonly plainFilesIn: (readonly [RawPath, FolderListing])[];
}

type Entry = Pick<fs.Dirent, "isDirectory" | "isSymbolicLink">;

/** Keeps one sandbox's guarded names as they were. It deletes only what the program itself has deleted. */
export class Sweeper {
  readonly #protection: Protection;
  readonly #folder: string;
  readonly #program: Program;
  readonly #authors: Authorship;
  readonly #scan: Scan;
  readonly #judge: Judge;
  readonly #kept: Map<RawPath, ProtectedEntry>;
  readonly #links: Map<RawPath, RawPath>;
  /** The folders that hold one of those, whatever its name. */
  readonly #holders: ReadonlySet<RawPath>;
  /** The files behind placeholders, with the names that they had. */
  readonly #behind = new Map<RawPath, RawPath>();
  /** The new guarded folders that were left in place while they were empty. Each is set aside whole. */
  readonly #empty = new Set<RawPath>();
  readonly #setAside: SetAside[] = [];
  /** Given while all is being put right, to list what the program could have changed. */
  #open?: Writable;
  /** The steps of this look that are still to come. Folders can be nested deeper than calls can. */
  readonly #steps: (() => void)[] = [];

  /** `folder` is the sandbox's own. */
  constructor(protection: Protection, folder: string, program: Program, scan: Scan) {
    this.#protection = protection;
    this.#folder = folder;
    this.#program = program;
    this.#authors = new Authorship(program);
    this.#scan = scan;
    this.#judge = judgeIn(surroundingsOf(protection));
    this.#kept = new Map(protection.kept.map((kept) => [kept.path, kept]));
    this.#links = new Map(protection.links);
    this.#holders = new Set([...this.#kept.keys(), ...this.#links.keys()].map((path) => dirname(path)));
  }

  /** Whether anything has been set aside since the last `collect`. */
  get hasSetAside(): boolean {
    return this.#behind.size + this.#setAside.length > 0;
  }

  /** Looks at one path that has changed, and at all below it. */
  look(path: RawPath): void {
    this.#lookNext([...this.#empty].find((folder) => isWithin(folder, path)) ?? path);
    this.#takeSteps();
  }

  /** Looks at everything. */
  lookAround(): void {
    for (const path of [...this.#kept.keys(), ...this.#links.keys()].reverse())
      this.#steps.push(() => statsOf(path) ?? this.#lookNext(path));
    for (const root of this.#protection.writable.toReversed()) this.#lookNext(root);
    this.#takeSteps();
  }

  /**
   * Looks at everything, and takes the placeholders away. It returns what is set aside, and all else that can
   * be written.
   */
  collect(): { readonly setAside: readonly SetAside[]; readonly open: Writable } {
    const open: Writable = { visited: [], plainFilesIn: [] };
    this.#open = open;
    this.lookAround();
    this.#open = undefined;
    // The program has removed or replaced the placeholders of these.
    for (const file of this.#behind.keys()) unlessGone(() => removeTree(file));
    this.#behind.clear();
    return { setAside: this.#setAside.splice(0), open };
  }

  #lookNext(path: RawPath): void {
    this.#steps.push(() => this.#visit(path, statsOf(path), true));
  }

  /** Runs the pending steps. An error is thrown only after all have run, so that one failure hides nothing. */
  #takeSteps(): void {
    const errors: unknown[] = [];
    for (let step = this.#steps.pop(); step !== undefined; step = this.#steps.pop()) {
      try {
        unlessGone(step);
      } catch (error) {
        errors.push(error);
      }
    }
    if (errors.length > 0) throw errors[0];
  }

  #visit(path: RawPath, entry: Entry | undefined, mixed: boolean): void {
    const [kept, link] = [this.#kept.get(path), this.#links.get(path)];
    if (kept !== undefined && !this.#isGivenUp(kept)) return;
    if (link !== undefined && !this.#isLinkGivenUp(path, link)) return;
    if (entry === undefined || (entry.isDirectory() && this.#protection.hidden.includes(path))) return;
    const isRoot = this.#protection.writable.includes(path);
    const named = { name: basename(path), isDirectory: () => entry.isDirectory() };
    const guarding = isRoot ? "mixed" : this.#judge(dirname(path), named, mixed);
    if (entry.isSymbolicLink() && this.#isSeenToAsPlaceholder(path, guarding === "guarded")) return;
    if (guarding === "guarded" && !isAnnounced(this.#folder, path)) this.#takeAway(path);
    else if (entry.isDirectory() && (path.length > LONGEST_FOLDER || path.split("/").length > DEEPEST_FOLDER))
      this.#moveAside(
        path,
        this.#protection.writable.find((root) => isWithin(root, path)),
      );
    else this.#enter(path, entry, guarding);
  }

  #enter(path: RawPath, entry: Entry, guarding: Guarding): void {
    this.#open?.visited.push(path);
    if (!entry.isDirectory() || !(this.#open || (this.#program.enters?.(path) ?? true))) return;
    const need = fs.constants.R_OK | fs.constants.X_OK;
    if (!allows(path, need)) this.#authors.changing(() => reopen(path, need));
    const isWhole = guarding !== "free" || this.#holders.has(path);
    const listing = isWhole ? wholeListing(path) : this.#scan.list(path);
    if (!isWhole) this.#open?.plainFilesIn.push([path, listing]);
    for (const inner of listing.notable.toReversed())
      this.#steps.push(() => this.#visit(`${path}/${inner.name}`, inner, guarding !== "free"));
  }

  /**
   * Restores a protected file. Returns true if it is no longer protected, as after a person approved a change
   * to it.
   */
  #isGivenUp(kept: ProtectedEntry): boolean {
    const { path, mounted, stamp } = kept;
    const stats = statsOf(path);
    const copy = copyIn(this.#folder, this.#protection.kept.indexOf(kept));
    // A write through a memory mapping may leave a file's times as they were.
    const isRewritten = () =>
      this.#open !== undefined && !mounted && fs.existsSync(copy) && !hasContentOf(path, copy);
    if (stats !== undefined && stampOf(stats, mounted) === stamp && !isRewritten()) return false;
    if (isAnnounced(this.#folder, path)) return this.#kept.delete(path);
    // Only someone outside can replace a mounted file. That ends the mount, so the program must not go on.
    // If it has run since then, it may have changed the new file in a way that no counter of writes shows.
    if (this.#authors.isThePersons(path, stats ?? statsOf(dirname(path)))) return false;
    this.#program.stop("settings_changed");
    if (!this.#open || (stats === undefined && mounted)) return false;
    if (stats) this.#moveAside(path);
    if (fs.existsSync(copy))
      this.#putBack(path, (at) => fs.copyFileSync(copy, at, fs.constants.COPYFILE_EXCL));
    return false;
  }

  #isLinkGivenUp(path: RawPath, target: RawPath): boolean {
    if (targetOf(path) === target) return false;
    if (isAnnounced(this.#folder, path)) return this.#links.delete(path);
    const stats = statsOf(path);
    if (this.#authors.isThePersons(path, stats ?? statsOf(dirname(path)))) return false;
    if (stats) this.#moveAside(path);
    this.#putBack(path, (at) => fs.symlinkSync(bytesOf(target), at));
    return false;
  }

  #putBack(path: RawPath, make: (at: Buffer) => void): void {
    this.#authors.changing(() => putBack(path, this.#protection.writable, make));
  }

  #takeAway(path: RawPath): void {
    const stats = statsOf(path);
    this.#empty.delete(path);
    if (stats === undefined || this.#authors.isThePersons(path, stats)) return;
    // `mkdir -p` fails if a folder that it has just made turns into a link. Empty folders configure nothing.
    if (
      !this.#open &&
      stats.isDirectory() &&
      this.#empty.size < MOST_NAMES &&
      this.#watchesWhileEmpty(path)
    ) {
      this.#empty.add(path);
      return;
    }
    if (this.#open) this.#moveAside(path);
    const replace = () => swapForPlaceholder(path, innerRootOf(this.#folder));
    // A folder's name is empty for a moment, in which the program would fail to find it, or make it anew.
    const swap = () =>
      stats.isDirectory() && this.#program.paused ? this.#program.paused(replace) : replace();
    const to = this.#open ? undefined : this.#authors.changing(swap);
    if (to !== undefined) this.#behind.set(to, path);
    const repeats = [...this.#behind.values()].filter((name) => name === path).length;
    if (repeats > MOST_OF_ONE_NAME || this.#behind.size > MOST_NAMES) this.#program.stop("settings_made");
  }

  /** Watches a few nested folders, and returns whether they hold nothing else. */
  #watchesWhileEmpty(top: RawPath): boolean {
    const folders = [top];
    for (const folder of folders) {
      const isWatched = folders.length <= MOST_EMPTY && this.#program.enters?.(folder);
      if (!isWatched || !allows(folder, fs.constants.R_OK | fs.constants.X_OK)) return false;
      const entries = rawEntries(folder);
      if (!entries.every((entry) => entry.isDirectory())) return false;
      folders.push(...entries.slice(0, MOST_EMPTY).map(({ name }) => `${folder}/${name}`));
    }
    return true;
  }

  /** Handles a link if it is a placeholder, and returns whether it was. */
  #isSeenToAsPlaceholder(path: RawPath, guarded: boolean): boolean {
    const { sandbox, file } = placeholderAt(path) ?? {};
    if (sandbox === undefined || file === undefined) return false;
    if (sandbox !== basename(this.#folder)) return fs.existsSync(join(dirname(this.#folder), sandbox));
    if (guarded && !this.#open) return true;
    // Where the folder was renamed, the file has gone with it.
    const real = [`${dirname(path)}/${basename(file)}`, file]
      .filter(isIn(this.#protection.writable))
      .find(statsOf);
    this.#behind.delete(file);
    this.#authors.changing(() => inFolder(dirname(path), (at) => fs.unlinkSync(at(basename(path)))));
    if (real === undefined) return true;
    if (guarded) this.#setAside.push({ from: textOf(path), to: textOf(real) });
    // The program has given it an ordinary name, as one does that saves by way of a hidden file.
    else this.#authors.changing(() => move(real, path));
    if (!guarded) this.#lookNext(path);
    return true;
  }

  /** Sets an entry aside permanently, in its own folder or another. */
  #moveAside(path: RawPath, folder?: RawPath): void {
    const to = this.#authors.changing(() => {
      if (folder !== undefined) reopen(path, fs.constants.W_OK);
      return moveAside(path, folder);
    });
    this.#setAside.push({ from: textOf(path), to: textOf(to) });
    this.#lookNext(to);
  }
}
