// Step 4: add any further marks, record the result, and only then let the model see it.

import { sha256 } from "../base/digest.js";
import { jsonText } from "../base/json-text.js";
import { Outage } from "../base/outage.js";
import { recordedNames } from "../chain/entries.js";
import type { Draft, Observation, Returned } from "../chain/records.js";
import { keptWords } from "../chain/words.js";
import { keysOfWritten, marksOfFiles } from "../files/file-marks.js";
import { retireStaleMarks } from "../files/stale-marks.js";
import type { Decision } from "../gate/decision.js";
import { leavesMarks, marksOfError, namesRead, showsWhatItNames, sourceOf } from "../gate/flow.js";
import { type Grants, labelIn } from "../gate/grant.js";
import { UNLABELLED } from "../gate/label.js";
import { addMarks, NO_MARKS } from "../gate/marks.js";
import type { State } from "../gate/state.js";
import type { SessionTransaction } from "../ledger.js";
import type { Outcome } from "../ports.js";
import type { Attempt, ResolverPorts } from "../resolve/attempt.js";
import { mark } from "../sessions/runs.js";
import type { Allowed } from "./admission.js";
import { present } from "./present.js";
import { digestsToKeep } from "./returned.js";

/** A result's record, which must be written exactly once. */
interface ResultRecord extends Pick<Observed, "run" | "seq" | "hash"> {
  readonly draft: Draft;
  /** Whether it may be there already: a commit's answer can be lost, and a caller can report again. */
  mayRepeat: boolean;
}

/** An allowed call whose outcome is still to come. `reported` is set if the caller ran it. */
export interface Observed extends Pick<Allowed, "session" | "run" | "seq" | "hash" | "observation"> {
  readonly reported?: boolean;
}

/** Collects what is needed later to process an allowed call's outcome. `state` is the state it was decided in. */
export function observationOf(
  { call, grants, policy, reads = [] }: Attempt,
  state: State,
  { effects, marks }: Decision,
): Observation {
  const read = namesRead(call, labelIn(grants[0], call) ?? UNLABELLED, effects);
  return {
    tool: call.name,
    source: sourceOf(call),
    marks,
    places: call.files.flatMap((file) => file.places),
    read: recordedNames([...read, ...reads], policy.project.secrets),
    shows: grants.some((grant) => showsWhatItNames(labelIn(grant, call) ?? UNLABELLED, effects)),
    stores: leavesMarks(effects),
    // Includes the marks that its files already had, so that marks follow a move or a copy.
    leaves: addMarks(addMarks(state.marks, marks), call.inherited ?? NO_MARKS),
  };
}

/** The dependencies needed to record an outcome. */
export interface ObserverParts extends Pick<ResolverPorts, "ledger" | "clock"> {
  /** Notified of each failure in full, for the operator. The model is told less. */
  readonly onFailure: (error: unknown) => void;
}

/**
 * Records an outcome, and returns what the model may see of it. If it changes what the gate would decide
 * next, that is on disk first, and this throws if it cannot be. Any other record is committed without waiting
 * for the disk.
 */
export async function observe(
  parts: ObserverParts,
  call: Observed,
  grants: Grants,
  outcome: Outcome,
): Promise<Outcome> {
  const { ledger, clock, onFailure } = parts;
  const { session, run, seq, hash, observation, reported = false } = call;
  const { tool, source, places, shows, stores, leaves } = observation;
  const error = outcome.kind === "error" || (outcome.kind === "result" && Boolean(outcome.result.isError));
  // Looked up again: another session may have written one of its files while this call ran.
  const kept = error || shows ? await marksOfFiles(ledger.fileMarks, [{ places }]) : NO_MARKS;
  const further = addMarks(error ? marksOfError(source) : NO_MARKS, kept);
  const marks = addMarks(observation.marks, further);
  const structured = outcome.kind === "result" && !error ? outcome.result.structuredContent : undefined;
  // Permits rely on a trusted tool's fields, so those fields are not kept if the tool read a marked file.
  const trusted = grants.some((grant) => labelIn(grant, { kind: "tool", name: tool })?.result === "system");
  const returned = digestsToKeep(
    grants,
    tool,
    trusted && marks.untrusted.length > 0 ? undefined : structured,
  );
  const written = stores ? await keysOfWritten([{ places }], leaves) : [];

  const draft = draftOf(call, outcome, { error, marks: further }, clock());
  const record = { run, seq, hash, draft, mayRepeat: reported };
  const durable = marks !== observation.marks || returned.size > 0 || written.length > 0;
  const write = async (transaction: SessionTransaction) => {
    await writeOnce(transaction, record);
    if (!durable) return transaction.skipSync();
    await mark(transaction, marks);
    await transaction.addReturned(returned);
    await transaction.fileMarks.add(written, leaves);
  };
  try {
    await ledger.inSession(session, write);
  } catch (failure) {
    if (failure instanceof Outage)
      ledger.afterOutage(session, { write: (transaction) => writeOnce(transaction, record), onFailure });
    if (durable) throw failure;
    onFailure(failure);
  }
  if (written.length > 0)
    await retireStaleMarks(ledger.fileMarks, grants[0].workspace, written.length).catch(onFailure);
  return present(outcome, source, marks.untrusted.length > 0);
}

/** Reports why a result's marks could not be stored, and returns the outcome to show in place of that result. */
export function withheld({ onFailure }: Pick<ObserverParts, "onFailure">, error: unknown): Outcome {
  onFailure(error);
  return {
    kind: "lost",
    reason: "it may have run, but its result is withheld because it could not be recorded",
  };
}

async function writeOnce(transaction: SessionTransaction, record: ResultRecord): Promise<void> {
  const { seq, hash, draft, mayRepeat } = record;
  record.mayRepeat = true;
  const run = await transaction.run(record.run);
  if (run === undefined) return;
  // A crash of the database may have lost the decision for a read, and given its number to another.
  if (hash !== undefined && hash !== run.head && hash !== (await transaction.hashAt(run.id, seq))) return;
  if (mayRepeat && run.records > seq && (await transaction.hasOutcome(run.id, seq, draft))) return;
  await transaction.record(run, [draft]);
}

function draftOf(
  { observation, seq, session }: Observed,
  outcome: Outcome,
  found: Pick<Returned, "error" | "marks">,
  at: number,
): Draft {
  if (outcome.kind === "lost")
    return { entry: { kind: "failure", call: seq, reason: outcome.reason, undone: outcome.undone }, at };
  const body = outcome.kind === "result" ? outcome.result : outcome.message;
  const text = jsonText(body);
  const facts = { source: observation.source, size: Buffer.byteLength(text), digest: sha256(text) };
  const names = new Set([
    ...(observation.read ?? []),
    ...((outcome.kind === "result" && outcome.read) || []),
  ]);
  const read = names.size > 0 ? [...names] : undefined;
  return {
    entry: { kind: "result", call: seq, ...facts, read, ...found },
    at,
    kept: keptWords(body, session),
  };
}
