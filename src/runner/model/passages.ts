// A run's transcript as a person reads it: each call with its result, how it ended, and who answered for it.

import type { RecordedAnswer } from "../../core/chain/records.js";
import { withoutUntrustedEnvelope } from "../../core/fence/envelope.js";
import type { JsonObject } from "../../core/gate/json.js";
import type { RunStatus } from "./status.js";
import { type CallEnd, type Line, shown } from "./transcript.js";

/** A part of a transcript. `depth` is how many supervisors stand above whoever it belongs to. */
export type TranscriptPart = {
  readonly depth: number;
  /** Set if it, or a call's result, is not sent to the model again, since it made a request too large. */
  left_out?: true;
} & (
  | { readonly kind: "goal" | "said"; readonly text: string; readonly incomplete?: true }
  | { readonly kind: "attachment"; readonly name: string; readonly text: string }
  | {
      readonly kind: "call";
      readonly name: string;
      readonly args?: JsonObject;
      result?: string;
      error?: boolean;
      /** Missing for a call that release 0.1.0 stored as an error, which may or may not have run. */
      end?: CallEnd | "waiting" | "running";
      /** The last approval for which it was held. */
      approval?: string;
      answered?: Pick<RecordedAnswer, "by" | "answer">;
    }
);

/** A call in a transcript. */
export type CallPart = Extract<TranscriptPart, { kind: "call" }>;

/** Converts stored lines to parts. The run's status says what has become of the calls that have no result. */
export function passagesOf(lines: readonly string[], status: RunStatus["status"]): TranscriptPart[] {
  const passages: TranscriptPart[] = [];
  const depths = new Map<Line["under"], number>();
  const unanswered = new Map<Line["under"], CallPart[]>();
  let sinceSaid = 0;
  const ended = status === "ended";
  for (const line of lines.map(shown)) {
    const depth = depths.get(line.under) ?? 0;
    const calls = unanswered.get(line.under) ?? [];
    unanswered.set(line.under, calls);
    const [call] = calls;
    if (line.kind === "handed") depths.set(line.seq, depth + 1);
    if (line.kind === "attachment")
      passages.push({ kind: line.kind, depth, name: line.name, text: line.text });
    if ((line.kind === "goal" || line.kind === "said") && line.text.trim() !== "")
      passages.push({
        kind: line.kind,
        depth,
        text: line.text,
        ...("incomplete" in line && { incomplete: true }),
      });
    if (line.kind === "call") calls.push({ kind: line.kind, depth, name: line.name, args: line.args });
    if (line.kind === "too_large") markLeftOut(passages, sinceSaid);
    if (line.under === undefined && line.kind === "said") sinceSaid = passages.length;
    if (call === undefined) continue;
    if (line.kind === "began") {
      // A call takes its place when it is begun, so that a delegate's lines follow the call that handed it the work.
      if (call.end === undefined) passages.push(call);
      call.end = ended ? "unknown" : "running";
    }
    if (line.kind === "held") {
      call.approval = line.approval;
      call.end = ended ? "not_run" : "waiting";
    }
    if (line.kind === "result") {
      call.result = withoutUntrustedEnvelope(line.text);
      call.error = line.error;
      call.end = line.end ?? (line.error ? undefined : "ran");
      calls.shift();
    }
  }
  const unbegun = ended ? [...unanswered.values()].flat().filter(({ end }) => end === undefined) : [];
  return [...passages, ...unbegun.map((call): CallPart => ({ ...call, end: "not_run" }))];
}

function markLeftOut(passages: readonly TranscriptPart[], from: number): void {
  for (const passage of passages.slice(from)) if (passage.depth === 0) passage.left_out = true;
}
