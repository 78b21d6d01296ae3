// Undo, the search for hard links and the files' marks each need the stats of every file, before or after a command.
// They share one pass. No watcher could stand in for it: `inotify` misses a write through memory or another hard link.
import type { RawPath } from "../../core/base/raw-paths.js";
import { isWithin } from "../../core/gate/protected.js";
import { type EntryStats, readStats, unpacked } from "./entry-stats.js";
import { type FolderListing, Listings } from "./listings.js";
import { ScanThreads } from "./threads.js";

/** How long what is known is kept, which bounds the memory for folders that are gone. */
const KEPT_FOR = 10 * 60_000;

interface Seen {
  readonly names: string;
  readonly packed: Float64Array;
}

/** Looks at workspaces. It only saves time: each answer is as good as a new look at the disk. */
export class Scan {
  #listings = new Listings();
  /** What the current pass has seen, by folder. */
  #seen = new Map<RawPath, Seen>();
  #began = Number.NEGATIVE_INFINITY;
  #threads?: ScanThreads;

  /** Returns what a folder holds now. It throws as `readdir` does. */
  list(folder: RawPath): FolderListing {
    return this.#listings.of(folder);
  }

  /**
   * Begins a pass over these folders, after which `statsIn` returns nothing older. A pass that began after `since`, by
   * `performance.now`, goes on instead.
   */
  begin(tops: readonly RawPath[], since = Number.POSITIVE_INFINITY): void {
    if (this.#began > since) return;
    this.#began = performance.now();
    const expected = [...this.#seen]
      .filter(([folder]) => tops.some((top) => isWithin(top, folder)))
      .map(([folder, { names }]) => [folder, names] as const);
    this.#seen = new Map();
    this.#threads ??= this.#expiringThreads();
    this.#threads.readAhead(expected);
  }

  /** Returns the stats of those of a folder's entries that exist. `names` are joined by slashes. */
  statsIn(folder: RawPath, names: string): EntryStats[] {
    let seen = this.#seen.get(folder);
    if (seen?.names !== names) {
      seen = { names, packed: this.#threads?.take(folder, names) ?? readStats(folder, names) };
      this.#seen.set(folder, seen);
    }
    return unpacked(names, seen.packed);
  }

  #expiringThreads(): ScanThreads {
    // Many a scan is used for one call, and the timer must not keep its memory.
    const [threads, weakly] = [new ScanThreads(), new WeakRef(this)];
    const expire = () => {
      threads.close();
      const scan = weakly.deref();
      if (scan) [scan.#threads, scan.#listings, scan.#seen] = [undefined, new Listings(), new Map()];
    };
    setTimeout(expire, KEPT_FOR).unref();
    return threads;
  }
}
