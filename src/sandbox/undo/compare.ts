// What differs between two checkpoints of the same paths.
import { childOf, foldersAbove, type RawPath } from "../../core/base/raw-paths.js";
import {
  type Checkpoint,
  type Difference,
  type Entry,
  type FileEntry,
  isSame,
  type Listing,
  type Omission,
} from "./entries.js";
import type { Store } from "./store.js";

/**
 * Finds every path that differs, and the files that were `rewritten` with the content that they had. Nothing is said of
 * what lay in a folder that the first checkpoint did not look into.
 */
export function differences(store: Store, before: Checkpoint, after: Checkpoint) {
  const [unseen, hidden] = [new Map(before.omitted), new Map(after.omitted)];
  const found: Difference[] = [];
  const rewritten = new Map<RawPath, FileEntry>();
  const compare = (path: RawPath, was?: Entry | null, is?: Entry | null, repository?: RawPath) => {
    const pair = { before: seenAs(was, unseen.get(path)), after: seenAs(is, hidden.get(path)) };
    // A folder that is looked into only now has not changed by that.
    if (unseen.has(path) && is?.kind === "folder") return;
    if (!isSame(pair.before, pair.after)) found.push({ path, repository, ...pair });
    else if (!repository && was?.kind === "file" && is?.kind === "file" && was.ctimeMs !== is.ctimeMs)
      rewritten.set(path, was);
  };
  const compareAll = (folder: RawPath, was: Listing, is: Listing, repository?: RawPath) => {
    for (const name of new Set([...was.keys(), ...is.keys()]))
      compare(childOf(folder, name), was.get(name), is.get(name), repository);
  };
  const tops = new Map(after.tops);
  for (const [path, entry] of before.tops) compare(path, entry, tops.get(path));
  const [old, now] = [new Map(before.folders), new Map(after.folders)];
  for (const folder of new Set([...old.keys(), ...now.keys()])) {
    if (old.get(folder) === now.get(folder)) continue;
    if ([folder, ...foldersAbove(folder)].some((path) => unseen.has(path))) continue;
    compareAll(folder, store.listing(old.get(folder)), store.listing(now.get(folder)));
  }
  // A repository that was made or removed is left as it is, since its objects are in no checkpoint.
  const repositories = new Map(after.repositories);
  for (const [path, listing] of before.repositories) {
    const other = repositories.get(path);
    if (other !== undefined && other !== listing)
      compareAll(path, store.listing(listing), store.listing(other), path);
  }
  return { found, rewritten };
}

function seenAs(entry: Entry | null | undefined, why: Omission | undefined): Entry | undefined {
  return entry?.kind === "folder" && why !== undefined
    ? { kind: "omitted", why, version: entry.version }
    : (entry ?? undefined);
}
