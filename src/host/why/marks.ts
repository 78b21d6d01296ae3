// Which read brought each of a session's marks.

import { jsonText } from "../../core/base/json-text.js";
import type { Run } from "../../core/chain/rows.js";
import type { Marks } from "../../core/gate/marks.js";
import { clipped } from "../../platform/clipped.js";
import type { Ledger } from "../../store/ledger.js";
import type { Found } from "./find.js";

const LONGEST_ARGUMENTS = 120;

/** One source, and the record at which the session first had it. */
export interface MarkOrigin {
  readonly source: string;
  readonly kinds: readonly (keyof Marks)[];
  /** The call that brought it, or how else it came. */
  readonly how: string;
  readonly run: string;
  readonly seq: number;
  readonly at: string;
}

/** Traces every mark that the session had before a decision. `sent` is what the call itself would have sent out. */
export async function markOrigins(
  ledger: Ledger,
  { run, record: decided }: Found,
  sent: Marks,
): Promise<MarkOrigin[]> {
  const origins = new Map<string, MarkOrigin>();
  const known = new Set<string>();
  const note = (marks: Marks, how: string, place: { run: string; seq: number; at: number }) => {
    for (const kind of ["untrusted", "private"] as const) {
      for (const source of marks[kind].filter((name) => !known.has(`${kind} ${name}`))) {
        known.add(`${kind} ${source}`);
        const key = `${place.run} ${place.seq} ${source}`;
        const kinds = [...(origins.get(key)?.kinds ?? []), kind];
        origins.set(key, {
          source,
          kinds,
          how,
          run: place.run,
          seq: place.seq,
          at: new Date(place.at).toISOString(),
        });
      }
    }
  };
  const runs: Run[] = [];
  for await (const one of ledger.runs({ session: run.session }))
    if (one.started_at <= decided.at) runs.push(one);
  const opening = (await ledger.hasPruned(run.session))
    ? "it was there when the run began, perhaps from a run that has been pruned"
    : "it came as the run began: with its goal or attachments, or from what its client or an earlier session held";
  for (const { id } of runs.reverse()) {
    const calls = new Map<number, string>();
    for await (const { record, kept } of ledger.records(id)) {
      if (id === run.id ? record.seq >= decided.seq : record.at > decided.at) break;
      if (record.kind === "run_started") note(record.marks, opening, record);
      if (record.kind === "heard")
        note(
          record.marks,
          "it came from outside the session's calls: its client, or another session",
          record,
        );
      if (record.kind === "result")
        note(
          record.marks,
          `${record.error ? "an error from" : "the result of"} ${calls.get(record.call) ?? record.source}`,
          record,
        );
      if (record.kind !== "decision") continue;
      const call = callText(record.op.name, kept?.args);
      calls.set(record.seq, call);
      note(record.marks, call, record);
    }
  }
  note(sent, "it comes with what this call names or can read", decided);
  return [...origins.values()];
}

/** A call in one short line. */
export function callText(tool: string, args: unknown): string {
  const json = args === undefined ? "" : jsonText(args);
  return `${tool} ${clipped(json, LONGEST_ARGUMENTS)}`.trim();
}
