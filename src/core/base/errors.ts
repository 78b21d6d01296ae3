/** The stable kinds of failure. A refusal by the gate is a value, and is never one of these. */
export type ErrorCode =
  | "bad_input"
  | "bad_config"
  | "over_limit"
  | "not_found"
  | "needs_person"
  | "not_signed_in"
  | "not_allowed"
  | "too_many_tries"
  | "not_answerable"
  | "unfinished"
  | "stopping"
  | "integration_down"
  | "no_sandbox"
  | "ledger_unavailable";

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
