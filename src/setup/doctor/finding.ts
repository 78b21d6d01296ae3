import { MastboundError, messageOf } from "../../core/base/errors.js";

/** One thing that `doctor` looked at. A problem stops something from working; a warning weakens it. */
export type Finding = { readonly check: string; readonly message: string } & (
  | { readonly status: "ok" }
  | { readonly status: "warning" | "problem"; readonly fix: string }
);

/** A check that passed. */
export function ok(check: string, message: string): Finding {
  return { check, status: "ok", message };
}

/** Something that works, but protects less or helps less than it could. */
export function warning(check: string, message: string, fix: string): Finding {
  return { check, status: "warning", message, fix };
}

/** Something that does not work. */
export function problem(check: string, message: string, fix: string): Finding {
  return { check, status: "problem", message, fix };
}

/** A failure as a finding. `fix` is for one that names no fix of its own. */
export function failed(check: string, error: unknown, fix = "Mend what it names, and try again."): Finding {
  return problem(check, messageOf(error), error instanceof MastboundError ? error.hint : fix);
}
