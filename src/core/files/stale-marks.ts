// Each rebuild gives a file a new identity, new content and often a new name. So the workspace is scanned
// from time to time, and keys that match no file are retired. The ledger then grows with files, and not with
// builds.
import type { BigIntStats } from "node:fs";
import { textOf } from "../base/raw-paths.js";
import { addMarks, type Marks, NO_MARKS } from "../gate/marks.js";
import type { FileMarks, MarkRow } from "../ledger.js";
import { fileDigest } from "../resolve/documents.js";
import {
  contentKey,
  folderKeyOf,
  identityKey,
  pathKey,
  retiredKey,
  sizeKey,
  sizeKeyOf,
} from "./file-keys.js";
import { keysOnDisk, statsIfOpen } from "./marked-files.js";

/** The minimum number of keys written between two scans. */
const SHORTEST_INTERVAL = 32;
/** The time limit of a scan in milliseconds, since a call waits for it. Each row that it might retire adds one more. */
const PATIENCE = 1000;
/** When more than this many marked names are gone from one folder, their marks move to the folder. */
const MOST_GONE = 64;

/** Counts keys that were just written in a workspace, and retires its stale ones if it is time. */
export async function retireStaleMarks(
  store: FileMarks,
  workspace: readonly string[],
  written: number,
): Promise<void> {
  const folders = workspace.map(pathKey);
  if (written === 0 || !(await store.isDue(folders, written, SHORTEST_INTERVAL))) return;
  // Read before the disk, so that what another session writes meanwhile is left alone.
  const rows = await store.rowsIn(folders);
  const { keys: entries, partial } = keysOnDisk(workspace, PATIENCE + rows.length);
  if (partial) return store.setInterval(folders, Math.max(SHORTEST_INTERVAL, 2 * rows.length));
  const present = new Set(entries.values());
  const following = rows.filter((row) => row.written_at !== null);
  const stale = await withoutFile(following, entries);
  const { folded, inherited } = foldedPaths(
    rows.filter((row) => row.written_at === null),
    present,
  );
  await store.retire(folders, {
    removed: [...stale, ...folded],
    inherited,
    remembered: stale.map(({ key }) => retiredKey(key)),
    marks: marksIn(stale),
  });
  // Schedule the next scan so that its cost is spread over the writes before it.
  const kept = rows.length - stale.length - folded.length;
  await store.setInterval(folders, Math.ceil(Math.max(SHORTEST_INTERVAL, kept / 2, entries.size / 20)));
}

/** The rows whose identity or content no file in the workspace has. */
async function withoutFile(
  rows: readonly MarkRow[],
  entries: ReadonlyMap<string, string>,
): Promise<MarkRow[]> {
  const found = new Set<string>();
  const files: { path: string; key: string; stats: BigIntStats }[] = [];
  for (const [path, key] of entries) {
    const stats = statsIfOpen(path);
    if (stats !== undefined) found.add(identityKey(stats));
    if (stats?.isFile()) files.push({ path, key, stats });
  }
  // Most files were written once, and need not be read to tell that their one content key is still theirs.
  const contents = grouped(
    rows.filter((row) => sizeKeyOf(row.key) !== undefined),
    (row) => row.written_at ?? "",
  );
  for (const { key, stats } of files) {
    const [only, ...others] = new Set(contents.get(key)?.map((row) => row.key));
    if (others.length === 0 && only?.startsWith(sizeKey(stats.size))) found.add(only);
  }
  const doubted = new Set(rows.filter((row) => !found.has(row.key)).map((row) => sizeKeyOf(row.key)));
  const unreadable = new Set<string | undefined>();
  for (const { path, stats } of files.filter((file) => doubted.has(sizeKey(file.stats.size)))) {
    await fileDigest(textOf(path)).then(
      (digest) => found.add(contentKey(stats.size, digest)),
      () => unreadable.add(sizeKey(stats.size)),
    );
  }
  return rows.filter(({ key }) => !found.has(key) && !unreadable.has(sizeKeyOf(key)));
}

/**
 * Finds the rows of deleted paths to merge into their folders. The marks are kept, since a checkout can
 * restore a path.
 */
function foldedPaths(rows: readonly MarkRow[], present: ReadonlySet<string>) {
  const byKey = grouped(rows, (row) => row.key);
  const gone = rows.filter((row) => !present.has(row.key));
  const inherited = new Map<string, Marks>();
  const folded = [...grouped(gone, (row) => folderKeyOf(row.key))].flatMap(([folder, names]) => {
    const held = marksIn(byKey.get(folder) ?? []);
    if (names.length <= MOST_GONE) return names.filter(({ marks }) => addMarks(held, marks) === held);
    inherited.set(folder, marksIn(names));
    return names;
  });
  return { folded, inherited };
}

function marksIn(rows: readonly MarkRow[]): Marks {
  return rows.map((row) => row.marks).reduce(addMarks, NO_MARKS);
}

function grouped(rows: readonly MarkRow[], nameOf: (row: MarkRow) => string): Map<string, MarkRow[]> {
  const groups = new Map<string, MarkRow[]>();
  for (const row of rows) {
    const group = groups.get(nameOf(row)) ?? [];
    group.push(row);
    groups.set(nameOf(row), group);
  }
  return groups;
}
