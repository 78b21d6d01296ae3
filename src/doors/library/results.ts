// How the guard's replies look to host code.

import type { Reply } from "../../core/call/guard.js";
import { endedWith } from "../../replies/outcomes.js";
import { explanationOf } from "../../replies/replies.js";
import { CALL_AGAIN, heldText } from "../../replies/wording.js";
import type { FunctionResult } from "./act.js";
import type { Ask, Result } from "./api.js";
import { forHost } from "./values.js";

/** The result of a call that waits. */
export function waitingResult(ask: Ask): Result<never> {
  return { status: "waiting", ask, text: heldText({ ...ask, approval: ask.id }, {}, CALL_AGAIN) };
}

/** The result of any other call. `ending` is what came of it, if it ran. */
export function resultOf<Value>(
  reply: Exclude<Reply, { kind: "waiting" }>,
  ending: FunctionResult<Value> | undefined,
): Result<Value> {
  switch (reply.kind) {
    case "refused":
    case "failed": {
      const codes = reply.kind === "refused" ? reply.codes : [];
      return {
        status: "refused",
        codes,
        reason: reply.reason,
        text: explanationOf(reply, { cardOf: () => undefined }).text,
      };
    }
    case "go_ahead":
      throw new Error("the library gives the guard a way to run every function");
    case "done": {
      const { status, text } = endedWith(reply.outcome);
      if (status === "lost" || ending === undefined) return { status: "lost", text };
      return "error" in ending ? { status: "error", ...ending, text } : { status: "done", ...ending, text };
    }
  }
}

/** The result of a call that the guard ran itself: an integration's tool, or a built-in operation. */
export function endingIn(reply: Reply): FunctionResult<unknown> | undefined {
  if (reply.kind !== "done" || reply.outcome.kind === "lost") return undefined;
  if (reply.outcome.kind === "error") return { error: reply.outcome.message };
  const result = forHost(reply.outcome.result);
  return result.isError ? { error: result } : { value: result };
}
