// Reads the current state of the paths that a run changed.
import { posix } from "node:path";
import type { RawPath } from "../../core/base/raw-paths.js";
import type { Change } from "./changes.js";
import { isReal, lstatOf } from "./disk.js";
import type { Entry, Listing } from "./entries.js";
import { entryOf, versionFrom } from "./files.js";
import { gitStateOf } from "./git-state.js";
import { UNDO_LIMITS } from "./limits.js";
import type { Store } from "./store.js";

/** One reading of the disk. Its content is stored, so that an undo can itself be undone. */
export class DiskState {
  readonly #store: Store;
  readonly #repositories = new Map<RawPath, Listing>();

  constructor(store: Store) {
    this.#store = store;
  }

  /** What is at a changed path. Behind a link there is nothing. */
  at({ path, repository, after }: Pick<Change, "path" | "repository" | "after">): Entry | undefined {
    if (repository !== undefined) return this.stateOf(repository).get(path.slice(repository.length + 1));
    const stats = isReal(posix.dirname(path)) ? lstatOf(path) : undefined;
    if (stats === undefined) return undefined;
    if (after?.kind === "omitted" && after.version === versionFrom(stats)) return after;
    return entryOf(this.#store, path, stats, { since: Date.now(), fileBytes: UNDO_LIMITS.fileBytes });
  }

  /** The state of a git directory. It is empty if that is gone. */
  stateOf(repository: RawPath): Listing {
    const state =
      this.#repositories.get(repository) ??
      (isReal(repository) ? gitStateOf(this.#store, repository, Date.now()) : new Map());
    this.#repositories.set(repository, state);
    this.#store.commit();
    return state;
  }
}
