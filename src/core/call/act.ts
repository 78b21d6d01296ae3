// Step 3: run a call that the gate allowed and the ledger recorded, and pass its outcome to step 4.

import { failureReason } from "../chain/entries.js";
import { readyFiles, type UndoParts } from "../files/undoable.js";
import type { JsonObject } from "../gate/json.js";
import type { Marks } from "../gate/marks.js";
import type { ActOptions, Outcome } from "../ports.js";
import type { Attempt } from "../resolve/attempt.js";
import type { Allowed, Failed, Stopped, Ticket } from "./admission.js";
import { type ObserverParts, observe, withheld } from "./observer.js";
import { presentProgress } from "./present.js";
import { followsRedirect } from "./redirects.js";
import type { CallRequest } from "./request.js";

/** How a call ended. For a function, `go_ahead` tells the caller to run it with `args`, and then `report`. */
export type Reply =
  | Stopped
  | { readonly kind: "done"; readonly request: CallRequest; readonly outcome: Outcome }
  | {
      readonly kind: "go_ahead";
      readonly request: CallRequest;
      readonly args: JsonObject;
      readonly ticket: Ticket;
      /** The session's marks once the call was allowed. */
      readonly marks: Marks;
    };

/** What the guard passes on to the act of one call. */
interface Acting extends Pick<ActOptions, "signal" | "onProgress" | "onSandbox" | "submit"> {
  /** The caller's own function, for a call that has no act of ours. */
  readonly perform?: Attempt["act"];
  /** Whether a running built-in submitted the call, which then shares that built-in's checkpoint. */
  readonly isNested: boolean;
}

/** Runs an allowed call and records its outcome. If it has no act, returns a ticket for the caller to run it. */
export async function act(
  parts: ObserverParts & UndoParts & { readonly home: string },
  allowed: Allowed,
  { perform, isNested, onProgress, ...passed }: Acting,
): Promise<Reply> {
  const { attempt, observation, args, timeLeft, run, seq } = allowed;
  const { call: request, act = perform, grants } = attempt;
  let beforeMarking: () => Promise<void>;
  try {
    const step = { run, call: `${seq}`, marked: observation.leaves.untrusted.length > 0 };
    beforeMarking = await readyFiles(parts, attempt, isNested ? undefined : step);
  } catch (error) {
    return notRun(parts, allowed, error);
  }
  if (act === undefined)
    return { kind: "go_ahead", request, args, ticket: { run, seq }, marks: observation.leaves };
  const isUntrusted = observation.marks.untrusted.length > 0;
  const options: ActOptions = {
    ...passed,
    timeout: timeLeft,
    onProgress:
      onProgress && ((progress) => onProgress(presentProgress(progress, request.name, isUntrusted))),
    follows: (url) => followsRedirect(allowed, url, parts.home),
    beforeMarking,
  };
  try {
    const outcome = await act(args, options, { run, marks: observation.leaves }).finally(beforeMarking);
    return { kind: "done", request, outcome: await observe(parts, allowed, grants, outcome) };
  } catch (error) {
    return { kind: "done", request, outcome: withheld(parts, error) };
  }
}

/** Records that an allowed call was not run, because its files could not be made ready. */
async function notRun(parts: ObserverParts, allowed: Allowed, error: unknown): Promise<Failed> {
  const { attempt, observation } = allowed;
  parts.onFailure(error);
  const reason = failureReason(error, attempt.policy.project.secrets);
  const unwritten = { ...allowed, observation: { ...observation, stores: false } };
  await observe(parts, unwritten, attempt.grants, { kind: "lost", reason, undone: true }).catch(
    parts.onFailure,
  );
  return { kind: "failed", reason };
}
