import type { Result } from "../api.js";

/**
 * A tool's failure, thrown so that its framework treats it as one. The message is the fenced text that a model may
 * see, and the `cause` is what the tool threw.
 */
export class ToolFailure extends Error {
  constructor(result: Extract<Result, { status: "error" | "lost" }>) {
    super(result.text, result.status === "error" ? { cause: result.error } : undefined);
  }
}
