import { type FSWatcher, statSync, watch } from "node:fs";
import { relative } from "node:path";
import { setImmediate as nextTurn } from "node:timers/promises";
import type { PageFacts } from "../../core/gate/call.js";
import type { Retrieval } from "../../core/gate/grant.js";
import { isWithin } from "../../core/gate/protected.js";
import { coversPage } from "../../core/gate/scope.js";
import { type Hit, TextIndex } from "../search.js";
import { loadPage, readFolder, UNREADABLE_FOLDER } from "./live.js";

/** How often to rescan, since some file systems, such as network shares, send no change events. */
const RESCAN_AFTER = 5000;

/** A page as a list shows it. */
export interface Listed extends PageFacts {
  readonly title: string;
}

/** A file in scope that could not be read as a page, or a folder that could not be read. */
export interface BrokenPage {
  readonly path: string;
  readonly file: string;
  readonly problem: string;
  readonly is_folder?: true;
}

interface Entry {
  readonly id: number;
  readonly stamp: string;
  /** Neither is set for a page that is out of scope. */
  readonly listed?: Listed;
  readonly broken?: BrokenPage;
}

/** A search index of the live pages that are within all the given scopes. It follows changes to their files. */
export class PageIndex {
  readonly #root: string;
  readonly #scopes: readonly Retrieval[];
  readonly #index = new TextIndex();
  readonly #entries = new Map<string, Entry>();
  readonly #byId = new Map<number, Listed>();
  #watchers: FSWatcher[] = [];
  #unreadable: BrokenPage[] = [];
  #lastId = 0;
  #freshUntil = 0;

  constructor(root: string, scopes: readonly Retrieval[]) {
    this.#root = root;
    this.#scopes = scopes;
  }

  /** Takes in whatever has changed. Only files that have are read again. */
  async refresh(now: number): Promise<void> {
    // News of a change may be waiting behind the very request that asks.
    await nextTurn();
    if (now < this.#freshUntil) return;
    const stale = this.#watchers;
    const seen = new Set<string>();
    this.#watchers = [];
    this.#unreadable = [];
    this.#index.batch(() => {
      this.#scan(this.#root, "", seen);
      for (const path of this.#entries.keys()) if (!seen.has(path)) this.#drop(path);
    });
    this.#freshUntil = now + RESCAN_AFTER;
    for (const watcher of stale) watcher.close();
  }

  pages(): Listed[] {
    return [...this.#byId.values()].sort((a, b) => (a.path < b.path ? -1 : 1));
  }

  broken(): BrokenPage[] {
    return [...this.#unreadable, ...[...this.#entries.values()].flatMap(({ broken }) => broken ?? [])];
  }

  find(ask: (index: TextIndex) => Hit[]): (Listed & { snippet: string })[] {
    return ask(this.#index).flatMap(({ id, snippet }) => {
      const listed = this.#byId.get(id);
      return listed ? [{ ...listed, snippet }] : [];
    });
  }

  close(): void {
    for (const watcher of this.#watchers) watcher.close();
    this.#index.close();
  }

  #scan(folder: string, above: string, seen: Set<string>): void {
    this.#watch(folder);
    const { folders, pages, unreadable } = readFolder(folder);
    if (unreadable) {
      const file = `${relative(this.#root, folder) || "."}/`;
      this.#unreadable.push({ path: above || "/", file, problem: UNREADABLE_FOLDER, is_folder: true });
    }
    for (const [name, file] of pages) {
      const path = `${above}/${name}`;
      if (!this.#scopes.every((scope) => isWithin(scope.path, path))) continue;
      seen.add(path);
      this.#take(path, file);
    }
    for (const [name, inner] of folders) {
      const path = `${above}/${name}`;
      if (this.#scopes.every((scope) => isWithin(scope.path, path) || isWithin(path, scope.path)))
        this.#scan(inner, path, seen);
    }
  }

  #take(path: string, file: string): void {
    const stats = statSync(file, { throwIfNoEntry: false });
    const stamp = `${file} ${stats?.ino} ${stats?.size} ${stats?.ctimeMs}`;
    if (this.#entries.get(path)?.stamp === stamp) return;
    this.#drop(path);
    this.#lastId += 1;
    const entry = { id: this.#lastId, stamp };
    const { facts, title, body, broken } = loadPage(file, path);
    if (!this.#scopes.every((scope) => coversPage(scope, facts))) {
      this.#entries.set(path, entry);
    } else if (broken !== undefined) {
      this.#entries.set(path, {
        ...entry,
        broken: { path, file: relative(this.#root, file), problem: broken },
      });
    } else {
      // Copied, since a slice of the text would keep all of the text in memory.
      const listed = structuredClone({ ...facts, title });
      this.#entries.set(path, { ...entry, listed });
      this.#byId.set(entry.id, listed);
      this.#index.add(entry.id, title, body);
    }
  }

  #drop(path: string): void {
    const entry = this.#entries.get(path);
    this.#entries.delete(path);
    if (entry && this.#byId.delete(entry.id)) this.#index.remove(entry.id);
  }

  #watch(folder: string): void {
    const changed = () => {
      this.#freshUntil = 0;
    };
    try {
      this.#watchers.push(watch(folder, { persistent: false }, changed).on("error", changed));
    } catch {
      // The system has no more watches to give. The rescan still finds the change.
    }
  }
}
