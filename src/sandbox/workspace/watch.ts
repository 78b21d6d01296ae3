import { type FSWatcher, watch } from "node:fs";
import { basename } from "node:path";
import { bytesOf, foldersAbove, type RawPath, textOf } from "../../core/base/raw-paths.js";
import { folded, isGenerated, isWithin } from "../../core/gate/protected.js";
import { mayBeGuarded } from "../../core/gate/settings-names.js";
import { isIn, type Protection } from "./protection.js";

/** Intervals for a full scan, which is needed because the kernel drops events in a flood and may run out of watches. */
const [SHORTEST_PAUSE, PAUSE_UNWATCHED, PAUSES_PER_LOOK] = [1000, 50, 20];

/** Node reads events until there are none, and runs no timer meanwhile. After this long, it is a flood. */
const LONGEST_TURN = 200;

/** Reports each change in a workspace as it happens, but for those inside dependencies and caches. */
export class WorkspaceWatch {
  readonly #protection: Protection;
  readonly #changed: (path: RawPath | undefined) => void;
  readonly #watchers = new Map<RawPath, FSWatcher>();
  /** The ancestor folders of the paths that are guarded regardless of their names. */
  readonly #ways: ReadonlySet<string>;
  #timer?: NodeJS.Timeout;
  #pause = SHORTEST_PAUSE;
  /** When the first event of this turn of the event loop came. */
  #turnBegan?: number;

  /** `changed` is given a path, or nothing when it should look at everything. */
  constructor(
    protection: Protection,
    folders: Iterable<RawPath>,
    changed: (path: RawPath | undefined) => void,
  ) {
    this.#protection = protection;
    this.#changed = changed;
    this.#ways = new Set(protection.named.flatMap(([place]) => foldersAbove(place)));
    const closed = new Set(protection.kept.map(({ path }) => path));
    for (const folder of folders) {
      const isBelowWatched = this.#watchers.has(folder.slice(0, folder.lastIndexOf("/")));
      if (!closed.has(folder) && (isBelowWatched || protection.writable.includes(folder)))
        this.enters(folder);
    }
    this.#lookIn(this.#pause);
  }

  /** Begins to watch a folder, unless it is one that is not watched. */
  enters(folder: RawPath): boolean {
    const isWay = () => this.#protection.writable.includes(folder) || this.#ways.has(folded(textOf(folder)));
    if (isGenerated(basename(folder)) && !isWay()) return false;
    if (this.#watchers.has(folder)) return true;
    try {
      const watcher = watch(bytesOf(folder), { encoding: "latin1", persistent: false }, (event, name) =>
        this.#heard(folder, event, name),
      );
      this.#watchers.set(
        folder,
        watcher.on("error", () => {}),
      );
    } catch {
      this.#pause = PAUSE_UNWATCHED;
    }
    return true;
  }

  close(): void {
    clearTimeout(this.#timer);
    for (const watcher of this.#watchers.values()) watcher.close();
    this.#watchers.clear();
  }

  #heard(folder: RawPath, event: string, name: string | null): void {
    if (this.#isFlooded()) {
      // The look at everything enters each folder anew.
      this.close();
      this.#lookIn(0);
      return;
    }
    if (name === null) return;
    const path = `${folder}/${name}`;
    if (event === "change" && !mayBeGuarded(name.toLowerCase()) && !path.includes("/.")) return;
    // A watch follows its folder, and this name may now be another's.
    if (event === "rename" && this.#watchers.has(path)) {
      for (const [watched, watcher] of this.#watchers) {
        if (isWithin(path, watched) && this.#watchers.delete(watched)) watcher.close();
      }
    }
    if (isIn(this.#protection.writable)(path)) this.#changed(path);
  }

  #isFlooded(): boolean {
    if (this.#turnBegan !== undefined) return performance.now() - this.#turnBegan > LONGEST_TURN;
    this.#turnBegan = performance.now();
    setImmediate(() => {
      this.#turnBegan = undefined;
    });
    return false;
  }

  #lookIn(pause: number): void {
    this.#timer = setTimeout(() => {
      const start = performance.now();
      this.#changed(undefined);
      this.#lookIn(Math.max(this.#pause, (performance.now() - start) * PAUSES_PER_LOOK));
    }, pause).unref();
  }
}
