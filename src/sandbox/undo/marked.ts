// What the store knows of the changes that marked sessions made.
import type { RawPath } from "../../core/base/raw-paths.js";
import type { Change } from "./changes.js";
import type { Entry } from "./entries.js";
import type { Store } from "./store.js";

/** A path that a marked session has changed. */
export interface MarkedChange {
  /** What stood there before marked sessions began to change it. It is `unknown` if that already had their marks. */
  readonly base: Entry | undefined | "unknown";
  /** What they left there. */
  readonly after?: Entry;
}

/** The paths whose last known change was by a marked session, and has not been reviewed. */
export function markedChanges(store: Store): Map<RawPath, MarkedChange> {
  const rows = store.all<{ change: string; marked: number; undoes: string | null }>(
    "select change, marked, undoes from changes join runs on runs.id = run order by changes.at",
  );
  const found = new Map<RawPath, MarkedChange>();
  for (const { change: text, marked, undoes } of rows) {
    const { path, repository, first, after }: Change = JSON.parse(text);
    const earlier = found.get(path);
    // An undo can bring a marked change back.
    if (repository || (!marked && !(undoes && earlier))) continue;
    const isClean = (first.marks?.untrusted.length ?? 0) === 0;
    found.set(path, { base: earlier ? earlier.base : isClean ? first.entry : "unknown", after });
  }
  return found;
}

/** Notes that a person has read what marked sessions did to these paths. */
export function noteReviewed(store: Store, paths: readonly RawPath[]): void {
  store.write(
    "update changes set marked = 0 where path in (select value from json_each(?))",
    JSON.stringify(paths),
  );
}
