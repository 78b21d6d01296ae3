/** What each stable kind of failure means. */
export const ERROR_CODES = {
  bad_input: "An argument or a request is wrong.",
  not_signed_in: "There is no valid credential.",
  not_allowed: "The role or kind of credential is wrong, or the request came from another site.",
  needs_person: "This takes a person, at a terminal or in a browser.",
  not_found: "It is missing, or belongs to someone else.",
  not_answerable: "The approval cannot take this answer, or what was shown has changed since.",
  unfinished: "An earlier try of this request is still under way, or was cut off.",
  over_limit: "Something is larger than its limit.",
  too_many_tries:
    "Too many sign-ins have failed, sessions or runs have started, or questions or large requests are open.",
  bad_config: "A file of the project does not load.",
  integration_down: "An integration does not start or answer.",
  ledger_unavailable: "The ledger cannot be opened, or has failed.",
  no_sandbox: "This machine cannot make the sandbox.",
  stopping: "The server is stopping, and has done nothing.",
} as const;

/** A kind of failure. A refusal by the gate is a value, and is never one of these. */
export type ErrorCode = keyof typeof ERROR_CODES;

/** A failure that a person can act on: one line that names the cause, and a hint that names the fix. */
export class MastboundError extends Error {
  readonly code: ErrorCode;
  readonly hint: string;

  constructor(code: ErrorCode, message: string, hint: string, options?: ErrorOptions) {
    super(message, options);
    this.name = "MastboundError";
    this.code = code;
    this.hint = hint;
  }
}

/** The message of anything that was thrown. */
export function messageOf(error: unknown): string {
  // Node gives no message of its own when each of a host's addresses refuses.
  if (error instanceof AggregateError && error.message === "") return error.errors.map(messageOf).join("; ");
  return error instanceof Error ? error.message : String(error);
}

/** The `code` of a system or driver error, such as `ENOENT`. */
export function codeOf(error: unknown): unknown {
  return error instanceof Error && "code" in error ? error.code : undefined;
}
