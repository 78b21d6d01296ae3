import { codeOf, MastboundError } from "./errors.js";

/** The longest wait for a lock, or for a turn at one, in milliseconds. */
export const LOCK_WAIT = 10_000;

const TROUBLES = {
  away: ["cannot be reached", "Service returns by itself when the database does."],
  silent: ["does not answer", "Service returns by itself when the database does."],
  full: ["has no room on its disk", "Service returns by itself when there is room."],
  unwritable: ["cannot be written", "Service returns by itself when it can: check its disk."],
  unsynced: ["could not be synced to its disk", "Check the disk, and start Mastbound again."],
  locked: ["is locked by other work", "Service returns by itself when that work ends."],
  replaced: [
    "was deleted, replaced or restored while Mastbound was running",
    "Close the chats that were open, since their marks are lost, and start Mastbound again.",
  ],
} as const;

/** What can be wrong with a database. */
export type Trouble = keyof typeof TROUBLES;

/**
 * The database could not be used. Unlike our other errors, it may follow a write: a commit can succeed
 * although its reply is lost. Models and outsiders see the message, so it includes only the cause's error
 * code.
 */
export class Outage extends MastboundError {
  readonly trouble: Trouble;

  constructor(trouble: Trouble, cause?: unknown) {
    const [what, hint] = TROUBLES[trouble];
    const code = codeOf(cause);
    super("ledger_unavailable", `the ledger's database ${what}${code ? ` (${code})` : ""}`, hint, { cause });
    this.trouble = trouble;
  }
}

/** Returns the driver's original error behind an `Outage`, for the operator. Other errors are returned unchanged. */
export function behindOutage(error: unknown): unknown {
  return (error instanceof Outage && error.cause) || error;
}
