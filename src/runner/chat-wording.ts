// The words in which the terminal and the console tell of a chat.
import type { BusyWait } from "../models/failure.js";
import type { CallPart } from "./model/passages.js";

const ENDS: Readonly<Record<NonNullable<CallPart["end"]>, string>> = {
  ran: "ran",
  failed: "ran, and failed",
  refused: "refused, did not run",
  denied: "denied, did not run",
  not_run: "did not run",
  unknown: "cut off, may have run",
  waiting: "held, has not run",
  running: "running",
};

/** The note on a part that is `left_out`. */
export const LEFT_OUT = "too large, so left out of the chat";

/** Says whether a call ran. */
export function endText({ end }: CallPart): string {
  return end ? ENDS[end] : "refused or failed";
}

/** Says who answered for a call that was held. Empty for any other, and while it waits. */
export function answeredText({ approval, answered, end }: CallPart): string {
  if (answered) return `${answered.by} answered ${answered.answer}`;
  if (approval === undefined || end === "waiting") return "";
  return end === "not_run" || end === "refused" ? "nobody answered" : "another answer covered it";
}

/** Says that a request waits for a busy provider, and for how long. */
export function busyText({ status, until }: BusyWait, now: number): string {
  const seconds = Math.ceil((until - now) / 1000);
  const cause = status === 429 ? "is limiting requests" : "is overloaded";
  return `The provider ${cause} (${status}). Trying again${seconds > 0 ? ` in ${seconds} s` : ""}.`;
}
