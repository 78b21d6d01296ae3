// Whether a manifest is the person's word. An agent can put any file in a manifest's place, without writing to it.
import { dirname } from "node:path";
import { foldersAbove, rawOf, statsOf } from "../../core/base/raw-paths.js";
import { isReviewed, marksOfArrival, marksOfVersion } from "../../core/files/file-marks.js";
import type { FileVersion } from "../../core/files/undo-log.js";
import { isWithin } from "../../core/gate/protected.js";
import type { FileMarks } from "../../core/ledger.js";

/**
 * Whether no session with an untrusted mark wrote this version of a file or brought it to its path, or a person has
 * since reviewed it at that path. Call it after reading the file.
 */
export async function isReviewedVersion(
  marks: FileMarks,
  workspace: readonly string[],
  version: FileVersion,
): Promise<boolean> {
  const { place, size, digest, ctimeMs } = version;
  if (await isReviewed(marks, size, digest, place)) return true;
  const arrived = Math.max(ctimeMs, lastMoveAbove(place, workspace));
  const all = [
    await marksOfVersion(marks, version, true),
    await marksOfArrival(marks, place, ctimeMs, arrived),
  ];
  return all.every(({ untrusted }) => untrusted.length === 0);
}

/**
 * Returns the latest time at which a folder above a file can have been moved to where it is. A move leaves the times of
 * the folder's files alone, but stamps both the folder and its new parent.
 */
function lastMoveAbove(place: string, workspace: readonly string[]): number {
  const changedAt = (folder: string) => statsOf(rawOf(folder))?.ctimeMs ?? Number.POSITIVE_INFINITY;
  // Innermost first: a running command can hide one move only with another further out.
  const movable = foldersAbove(place).filter((folder) =>
    workspace.some((top) => isWithin(top, dirname(folder))),
  );
  return Math.max(...movable.map((folder) => Math.min(changedAt(folder), changedAt(dirname(folder)))));
}
