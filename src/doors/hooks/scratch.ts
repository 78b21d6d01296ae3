// The sandbox's /tmp is not the machine's, so a client's file tools cannot reach it. A model that tries is told the way.
import type { CallRequest } from "../../core/call/request.js";
import { elementsOf } from "../../core/gate/json.js";
import { isWithin } from "../../core/gate/protected.js";
import type { HookAnswer } from "./client.js";

const OWN_TMP = "Your shell commands have a /tmp of their own, which only they can reach.";

/** Whether a call to the editor names a path in /tmp, outside the workspace. */
export function namesScratch({ name, args }: CallRequest, workspace: readonly string[]): boolean {
  return (name.startsWith("editor.") ? elementsOf(args.path ?? []) : [])
    .map(String)
    .some((path) => isWithin("/tmp", path) && !workspace.some((folder) => isWithin(folder, path)));
}

/** Adds to a refusal how to keep a scratch file. */
export function withScratchHint(answer: HookAnswer): HookAnswer {
  return answer.kind === "deny" && answer.reason.includes("(out_of_scope)")
    ? {
        ...answer,
        reason: `${answer.reason} For a scratch file, use your shell tool, or copy it into the project. ${OWN_TMP}`,
      }
    : answer;
}
