// A ref is of no use without its objects, and `git gc` removes those that no ref leads to. So when an act takes the
// last ref from some objects, they are copied into the store.
import type { RawPath } from "../../core/base/raw-paths.js";
import type { Difference, Entry, Listing } from "./entries.js";
import { indexEntries, packOf } from "./git.js";
import { STASH_LOG } from "./git-state.js";
import type { Store } from "./store.js";

const ID = "(?:[0-9a-f]{64}|[0-9a-f]{40})";

/** Keeps the objects that a repository's old state led to, and `now` does not. */
export function keepLostObjects(
  store: Store,
  run: string,
  repository: RawPath,
  changes: readonly Difference[],
  now: Listing,
): void {
  const kept = refTips(now);
  const lost = changes.flatMap(({ path, before, after }) => {
    const name = path.slice(repository.length + 1);
    const stay = new Set([...(before ? idsIn(store, name, after) : []), ...kept]);
    return idsIn(store, name, before).filter((id) => !stay.has(id));
  });
  const pack = lost.length > 0 ? packOf(store.home, repository, [...new Set(lost)], kept) : undefined;
  if (pack) store.write("insert or ignore into packs values (?, ?, ?)", run, repository, store.keep(pack));
}

/** The packs that were kept for a repository, by any run: one run can lose what another's ref leads to. */
export function keptPacks(store: Store, repository: RawPath): Buffer[] {
  const rows = store.all<{ id: string }>("select distinct id from packs where repository = ?", repository);
  return rows.map(({ id }) => store.content(id));
}

/** The objects that a repository's refs name. */
export function refTips(state: Listing): string[] {
  return [
    ...new Set(
      [...state.values()].flatMap((entry) => (entry.kind === "ref" ? idsOf(entry.value, `^(${ID})$`) : [])),
    ),
  ];
}

/** The objects that one part of a repository's state names. */
export function idsIn(store: Store, name: RawPath, entry: Entry | undefined): string[] {
  if (entry?.kind === "ref") return idsOf(entry.value, `^(${ID})$`);
  if (entry?.kind !== "file") return [];
  if (name === STASH_LOG) return idsOf(store.content(entry.digest).toString("latin1"), `^${ID} (${ID}) `);
  if (name !== "index") return [];
  const lines = [...(indexEntries(store.home, store.content(entry.digest))?.values() ?? [])];
  // A submodule's entry names a commit of another repository.
  return idsOf(lines.join("").replaceAll("\n", " ").replaceAll("\0", "\n"), `^1[02]\\d{4} (${ID}) `);
}

function idsOf(text: string, pattern: string): string[] {
  return [...text.matchAll(new RegExp(pattern, "gm"))].flatMap(([, id]) => id ?? []);
}
