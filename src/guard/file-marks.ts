// A file keeps the marks of the sessions that wrote it. They are filed under its path, which also covers what
// lies in a folder; under its identity on disk, which follows a rename; and under its content, which follows a copy.
import { type BigIntStats, lstatSync, statSync } from "node:fs";
import { posix } from "node:path";
import { sha256 } from "../base/digest.js";
import type { LocalFile } from "../gate/call.js";
import { addMarks, type Marks, NO_MARKS } from "../gate/marks.js";
import type { FileKey, FileMarks } from "../ledger/file-marks.js";
import { fileDigest, LARGEST_HASHED } from "./documents.js";
import { contentKey, identityKey, pathKey, retiredKey, reviewKey, sizeKey } from "./file-keys.js";

/** Shorter content is the same in unrelated files by chance. */
const SMALLEST_FOLLOWED = 16;

/** The clock that stamps files runs a few milliseconds behind. */
const CLOCK_LAG = 20;

type Files = readonly Pick<LocalFile, "places">[];

/** The marks that these files pass to a reader. A folder passes those of everything in it. */
export async function marksOfFiles(store: FileMarks, files: Files): Promise<Marks> {
  let marks = NO_MARKS;
  for (const place of placesIn(files)) marks = addMarks(marks, await marksOfPlace(store, place));
  return marks;
}

/** Marks the places that a call is about to write. */
export async function markFiles(store: FileMarks, files: Files, marks: Marks): Promise<void> {
  await store.add(placesIn(files).map(pathKey), marks);
}

/** Every key of what a call has just written; none if there are no marks to keep. */
export async function keysOfWritten(files: Files, marks: Marks): Promise<FileKey[]> {
  if (marks.untrusted.length + marks.private.length === 0) return [];
  const keys: FileKey[] = [];
  for (const place of placesIn(files)) {
    const stats = statsOf(place);
    const written_at = pathKey(place);
    keys.push(written_at, ...(stats ? [{ key: identityKey(stats), written_at }] : []));
    if (isFollowed(stats)) keys.push({ key: contentKey(stats.size, await fileDigest(place)), written_at });
  }
  return keys;
}

/** As `keysOfWritten`, for what a program changed. It may have made a link to anything, or a file that is closed to us. */
export async function keysOfChanged(places: readonly string[], marks: Marks): Promise<FileKey[]> {
  const keys: FileKey[] = [];
  for (const place of places) {
    const all = async () =>
      lstatSync(place).isSymbolicLink() ? [] : keysOfWritten([{ places: [place] }], marks);
    keys.push(pathKey(place), ...(await all().catch(() => [])));
  }
  return [...new Set(keys)];
}

/**
 * The keys for all that changes in these folders between two times. A program names no files beforehand, so they
 * stand in until it has ended, and for good if its Mastbound was killed.
 */
export function keysWhileWritten(
  folders: readonly string[],
  run: string,
  since: number,
  until: number,
): string[] {
  return folders.map(
    (folder) => `w${pathKey(folder)}x${since - CLOCK_LAG}x${until}x${sha256(run).slice(0, 12)}`,
  );
}

/** Clears the untrusted marks of a file whose content a person has read. `size` and `digest` are of what they saw. */
export async function reviewFile(
  store: FileMarks,
  place: string,
  size: number,
  digest: string,
): Promise<void> {
  await store.addNote(reviewKey(size, digest));
  const stats = statsOf(place);
  if (stats === undefined || (await fileDigest(place)) !== digest) return;
  await store.clearUntrusted([pathKey(place), identityKey(stats), contentKey(size, digest)]);
}

async function marksOfPlace(store: FileMarks, place: string): Promise<Marks> {
  const stats = statsOf(place);
  const folders = lineage(place)
    .slice(1)
    .flatMap((folder) => statsOf(folder) ?? []);
  const keys = [...lineage(place).map(pathKey), ...(stats ? [stats, ...folders] : folders).map(identityKey)];
  let marks = addMarks(await store.marksOf(keys), await marksWhileWritten(store, place, stats));
  if (!stats?.isFile()) return addMarks(marks, await store.marksFrom(pathKey(place)));
  marks = addMarks(marks, await store.retiredMarks(retiredKey(identityKey(stats))));
  // A file is read only if something of just its size has been marked or reviewed.
  const size = sizeKey(stats.size);
  const isKnown = async () => (await store.hasAnyFrom(size)) || (await store.retiredMarks(size)) !== NO_MARKS;
  if (stats.size > LARGEST_HASHED || !(await isKnown())) return marks;
  const digest = await fileDigest(place);
  const content = contentKey(stats.size, digest);
  marks = [await store.marksOf([content]), await store.retiredMarks(retiredKey(content))].reduce(
    addMarks,
    marks,
  );
  return (await store.hasAnyFrom(reviewKey(stats.size, digest))) ? { ...marks, untrusted: [] } : marks;
}

async function marksWhileWritten(
  store: FileMarks,
  place: string,
  stats: BigIntStats | undefined,
): Promise<Marks> {
  const covers = (key: string) => {
    const [folder = "", since, until] = key.slice(1).split("x");
    const own = pathKey(place);
    if (stats === undefined || !(own.startsWith(folder) || folder.startsWith(own))) return false;
    return stats.isDirectory() || (stats.ctimeMs >= Number(since) && stats.ctimeMs <= Number(until));
  };
  const entries = await store.entriesFrom("w");
  return entries.reduce(
    (marks, entry) => (covers(entry.key) ? addMarks(marks, entry.marks) : marks),
    NO_MARKS,
  );
}

function placesIn(files: Files): string[] {
  return [...new Set(files.flatMap((file) => file.places))];
}

/** A path, and then each folder above it. */
function lineage(place: string): string[] {
  const folder = posix.dirname(place);
  return folder === place || folder === "." ? [place] : [place, ...lineage(folder)];
}

function statsOf(place: string): BigIntStats | undefined {
  return statSync(place, { bigint: true, throwIfNoEntry: false });
}

function isFollowed(stats: BigIntStats | undefined): stats is BigIntStats {
  return stats?.isFile() === true && stats.size >= SMALLEST_FOLLOWED && stats.size <= LARGEST_HASHED;
}
