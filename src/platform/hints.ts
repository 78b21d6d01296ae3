import { codeOf, MastboundError } from "../core/base/errors.js";

/** For a failure whose fix nothing here knows. */
export const LAST_RESORT = "Run `mastbound doctor`.";

/** Any command may meet these, wherever it touches the disk. The system's own message names the path. */
const DISK_HINTS: readonly (readonly [codes: RegExp, hint: string])[] = [
  [/^(?:EACCES|EPERM)$/, "Give your user access to that path, or run this as its owner."],
  [/^EROFS$/, "Use a folder that can be written. MASTBOUND_HOME names the state folder."],
  [/^(?:ENOSPC|EDQUOT|SQLITE_FULL)$/, "Free some space on that disk."],
  [/^(?:ENOENT|ENOTDIR|EISDIR|ELOOP|ENAMETOOLONG)$/, "Check that path, and each folder on the way to it."],
  [/^SQLITE_(?:READONLY|CANTOPEN)/, "Make the state folder and the files in it writable for your user."],
  [
    /^SQLITE_(?:CORRUPT|NOTADB)/,
    "Move ledger.db aside, and restore it with `mastbound db copy --from BACKUP`.",
  ],
  [/^SQLITE_BUSY/, "Another process holds the ledger. Try again when it has finished."],
];

/** The fix for a failure of the disk or of SQLite, if this is one. */
export function diskHint(error: unknown): string | undefined {
  return DISK_HINTS.find(([codes]) => codes.test(String(codeOf(error))))?.[1];
}

/** The fix for anything that was thrown. */
export function hintFor(error: unknown): string {
  return error instanceof MastboundError ? error.hint : (diskHint(error) ?? LAST_RESORT);
}
