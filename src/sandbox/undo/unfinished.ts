// An undo that was killed, or that failed, can leave a path between two states, and a draft beside it. Both are its
// own doing, so the next undo must not keep them as it keeps a person's edits.
import { posix } from "node:path";
import { sha256 } from "../../core/base/digest.js";
import type { RawPath } from "../../core/base/raw-paths.js";
import { type Change, changesOf, undosOf } from "./changes.js";
import { type Entry, isSame } from "./entries.js";
import type { DiskState } from "./present.js";
import type { Store } from "./store.js";

/** Returns the name under which an undo writes a file or link, before it renames that into place. */
export function draftName(undo: string, path: RawPath): string {
  return `mastbound-undo-${sha256(undo + path).slice(0, 12)}`;
}

/** Notes that an undo has made all of its changes. */
export function noteFinished(store: Store, undo: string): void {
  store.write("update changes set change = json_remove(change, '$.unfinished') where run = ?", undo);
}

/** Adds to a run's changes what its unfinished undos, or it as an unfinished undo, left behind. */
export function withLeftovers(
  store: Store,
  present: DiskState,
  run: string,
  own: readonly Change[],
): Change[] {
  const changes = new Map(own.map((change) => [change.path, change]));
  for (const [undo, noted] of [[run, own] as const, ...laterUndos(store, run)]) {
    for (const cut of noted.filter(({ unfinished, repository }) => unfinished && !repository)) {
      const { path, began } = cut;
      const [change, now] = [changes.get(path), present.at(cut)];
      if (change && isHalfway(cut, now)) changes.set(path, { ...change, after: now });
      const draft = `${posix.dirname(path)}/${draftName(undo, path)}`;
      const left = present.at({ path: draft });
      if (left) changes.set(draft, { path: draft, first: {}, after: left, began });
    }
  }
  return [...changes.values()];
}

/** Lists the undos of a run, their undos and so on, each with its changes. */
function laterUndos(store: Store, run: string): (readonly [string, Change[]])[] {
  return undosOf(store, run).flatMap((undo) => [
    [undo, Array.from(changesOf(store, undo).values(), ({ change }) => change)] as const,
    ...laterUndos(store, undo),
  ]);
}

/** Whether a path was cleared and not yet made anew, or is a folder that has not yet got its mode. */
function isHalfway({ first, after }: Change, now: Entry | undefined): boolean {
  if (isSame(now, first.entry) || isSame(now, after)) return false;
  if (now === undefined) return first.entry?.kind !== after?.kind;
  return now.kind === "folder" && after?.kind === "folder";
}
