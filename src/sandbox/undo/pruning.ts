// Drops old runs, and then the content that nothing leads to.
import { foldersAbove, type RawPath } from "../../core/base/raw-paths.js";
import type { UndoLimits } from "./limits.js";
import type { Store } from "./store.js";

/** How often it looks, and how long content stays that a checkpoint in the making may be about to name. */
const HOUR = 60 * 60 * 1000;

/** Prunes the store, at most once an hour. `surely` subtracts any unconfirmed clock jump from a time. */
export async function pruneIfDue(
  store: Store,
  limits: UndoLimits,
  surely: (time: number) => Promise<number>,
): Promise<void> {
  if (store.all("select 1 from pruned where abs(at - ?) < ?", store.now, HOUR).length > 0) return;
  const now = await surely(store.now);
  store.write("delete from pruned");
  store.write("insert into pruned values (?)", store.now);
  store.write("delete from runs where at < ?", now - limits.age);
  store.write("delete from tops where used_at < ?", now - limits.age);
  store.atomically(() => forgetUnusedFolders(store));
  for (;;) {
    store.atomically(() => dropUnusedContent(store));
    const [{ bytes = 0 } = {}] = store.all<{ bytes: number }>("select total(size) as bytes from objects");
    const old = store.all<{ id: string }>(
      "select id from runs where at < ? order by at",
      now - limits.safeAge,
    );
    if (bytes <= limits.storeBytes || old.length === 0) return;
    for (const { id } of old.slice(0, Math.ceil(old.length / 4)))
      store.write("delete from runs where id = ?", id);
  }
}

function forgetUnusedFolders(store: Store): void {
  const tops = new Set(store.all<{ path: RawPath }>("select path from tops").map(({ path }) => path));
  for (const { path } of store.all<{ path: RawPath }>("select path from folders")) {
    if (![path, ...foldersAbove(path), "/"].some((top) => tops.has(top)))
      store.write("delete from folders where path = ?", path);
  }
}

function dropUnusedContent(store: Store): void {
  const objects = store.all<{ id: string; is_listing: number; used_at: number }>("select * from objects");
  const roots = store.all<{ text: string }>(
    `select listing as text from folders union all select checkpoint from steps
     union all select change from changes union all select id from packs`,
  );
  // Whatever names content does so by its digest.
  const idsIn = (text: string) => text.match(/\b[0-9a-f]{64}\b/g) ?? [];
  const used = new Set(roots.flatMap(({ text }) => idsIn(text)));
  for (const { id, used_at } of objects) if (used_at > store.now - HOUR) used.add(id);
  for (const { id } of objects.filter((object) => object.is_listing && used.has(object.id))) {
    for (const inner of idsIn(store.content(id).toString())) used.add(inner);
  }
  for (const { id } of objects.filter((object) => !used.has(object.id))) {
    store.write("delete from objects where id = ?", id);
    store.write("delete from contents where id = ?", id);
  }
}
