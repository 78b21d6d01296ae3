// A file keeps the marks of the sessions that wrote it. They are filed under its path, which also covers what
// lies in a folder; under its identity on disk, which follows a rename; and under its content, which follows a copy.
import { type BigIntStats, lstatSync, statSync } from "node:fs";
import { posix } from "node:path";
import { sha256 } from "../base/digest.js";
import { rawOf } from "../base/raw-paths.js";
import type { LocalFile } from "../gate/call.js";
import { addMarks, afterReview, type Marks, NO_MARKS } from "../gate/marks.js";
import type { FileKey, FileMarks } from "../ledger.js";
import { fileDigest, LARGEST_HASHED } from "../resolve/documents.js";
import {
  contentKey,
  identityKey,
  pathKey,
  retiredKey,
  reviewKey,
  sizeKey,
  windowCovers,
  windowOwner,
} from "./file-keys.js";
import { statsIfOpen } from "./marked-files.js";
import type { FileVersion } from "./undo-log.js";

/** The minimum size of a file whose marks follow its content. Shorter content repeats in unrelated files by chance. */
const SMALLEST_FOLLOWED = 16;

/** How many milliseconds the clock that stamps files may run behind. */
const CLOCK_LAG = 20;

type Files = readonly Pick<LocalFile, "places">[];

/** Returns the marks that a session gets by reading these files. A folder has the marks of everything in it. */
export async function marksOfFiles(store: FileMarks, files: Files): Promise<Marks> {
  let marks = NO_MARKS;
  for (const place of placesIn(files)) marks = addMarks(marks, await marksOfPlace(store, place));
  return marks;
}

/** Marks the places that a call is about to write. */
export async function markFiles(store: FileMarks, files: Files, marks: Marks): Promise<void> {
  await store.add(placesIn(files).map(pathKey), marks);
}

/** Returns the path, identity and content keys of files that a call just wrote; none if there are no marks. */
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

/** As `keysOfWritten`, for files that a program changed. These may be symlinks, or unreadable. */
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
 * Returns time-window keys, which cover every file that changes in these folders between two times. A program
 * does not name its files beforehand, so these keys apply until it ends, and remain if Mastbound is killed.
 */
export function keysWhileWritten(
  folders: readonly string[],
  run: string,
  since: number,
  until: number,
  session = "",
): string[] {
  const owner = session && `x${Buffer.from(session).toString("hex")}`;
  return folders.map(
    (folder) => `w${pathKey(folder)}x${since - CLOCK_LAG}x${until}x${sha256(run).slice(0, 12)}${owner}`,
  );
}

/** Clears the untrusted marks of a file whose content a person has read. `size` and `digest` are of what they saw. */
export async function reviewFile(
  store: FileMarks,
  place: string,
  size: number,
  digest: string,
): Promise<void> {
  await store.addNote(reviewKey(size, digest, place));
  const stats = statsOf(place);
  if (stats === undefined || (await fileDigest(place)) !== digest) return;
  await store.clearUntrusted([pathKey(place), identityKey(stats), contentKey(size, digest)]);
}

/** Whether a person has read this exact content: anywhere, or at this path. */
export function isReviewed(
  store: FileMarks,
  size: number | bigint,
  digest: string,
  place?: string,
): Promise<boolean> {
  return store.hasAnyFrom(reviewKey(size, digest, place));
}

/** The marks of the sessions that can have brought a file to its path between two times, whatever it holds. */
export async function marksOfArrival(
  store: FileMarks,
  place: string,
  first: number,
  last: number,
): Promise<Marks> {
  return addMarks(await store.marksOf(keysAround(place)), await marksWhileWritten(store, place, first, last));
}

/** The marks of a version of a file, which need not be on disk any more. Without `byPath`, its path's do not count. */
export async function marksOfVersion(
  store: FileMarks,
  version: FileVersion,
  byPath: boolean,
): Promise<Marks> {
  const { place, size, digest, ctimeMs, identity } = version;
  const keys = [identityKey(identity), ...keysAround(place).filter((key) => byPath || !key.startsWith("p"))];
  const marks = [
    await store.marksOf(keys),
    await marksWhileWritten(store, place, ctimeMs),
    await store.retiredMarks(retiredKey(identityKey(identity))),
  ].reduce(addMarks);
  return withMarksOfContent(store, marks, size, digest);
}

/** Resets the marks of files that an undo restored to what they were before. `undone` lists every restored path. */
export async function resetMarks(
  store: FileMarks,
  files: readonly { place: string; size: number; digest: string; marks: Marks }[],
  undone: readonly string[],
): Promise<void> {
  const added = files.map(({ place, size, digest, marks }) => {
    const [written_at, stats] = [pathKey(place), statsIfOpen(rawOf(place))];
    const following = [
      ...(stats ? [identityKey(stats)] : []),
      ...(isFollowed(stats) ? [contentKey(size, digest)] : []),
    ];
    return { marks, keys: [written_at, ...following.map((key) => ({ key, written_at }))] };
  });
  // A file that the run only moved or touched has left the run's marks on its content.
  const contents = files.map(({ size, digest }) => contentKey(size, digest));
  await store.replace(
    [...files.map(({ place }) => pathKey(place)), ...contents],
    new Set(undone.map(pathKey)),
    added,
  );
}

async function marksOfPlace(store: FileMarks, place: string): Promise<Marks> {
  const stats = statsOf(place);
  let marks = await store.marksOf([...keysAround(place), ...(stats ? [identityKey(stats)] : [])]);
  const [first, last] = stats?.isDirectory() ? [0, Number.POSITIVE_INFINITY] : [Number(stats?.ctimeMs)];
  if (stats) marks = addMarks(marks, await marksWhileWritten(store, place, first, last));
  if (!stats?.isFile()) return addMarks(marks, await store.marksFrom(pathKey(place)));
  marks = addMarks(marks, await store.retiredMarks(retiredKey(identityKey(stats))));
  // A file is read only if something of just its size has been marked or reviewed.
  const size = sizeKey(stats.size);
  const isKnown = async () => (await store.hasAnyFrom(size)) || (await store.retiredMarks(size)) !== NO_MARKS;
  if (stats.size > LARGEST_HASHED || !(await isKnown())) return marks;
  return withMarksOfContent(store, marks, stats.size, await fileDigest(place));
}

async function withMarksOfContent(
  store: FileMarks,
  held: Marks,
  size: number | bigint,
  digest: string,
): Promise<Marks> {
  const content = contentKey(size, digest);
  const marks = [held, await store.marksOf([content]), await store.retiredMarks(retiredKey(content))].reduce(
    addMarks,
  );
  return (await isReviewed(store, size, digest)) ? afterReview(marks) : marks;
}

/** The keys of a path, and of the folders that it is in. */
function keysAround(place: string): string[] {
  const folders = lineage(place).slice(1);
  return [
    ...lineage(place).map(pathKey),
    ...folders.flatMap((folder) => statsIfOpen(rawOf(folder)) ?? []).map(identityKey),
  ];
}

async function marksWhileWritten(
  store: FileMarks,
  place: string,
  first: number,
  last = first,
): Promise<Marks> {
  let held = NO_MARKS;
  for (const { key, marks } of await store.entriesFrom("w")) {
    if (!windowCovers(key, pathKey(place), first, last)) continue;
    held = addMarks(held, marks);
    const { folder, session } = windowOwner(key);
    // A command that is still running can read what its session, or anyone in its workspace, wrote after it began.
    if (session)
      held = [held, await store.marksOfSession(session), await store.marksFrom(folder)].reduce(addMarks);
  }
  return held;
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
