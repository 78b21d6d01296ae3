// Step 4: add any further marks, record the result, and only then let the model see it.

import { sha256 } from "../base/digest.js";
import { jsonText } from "../base/json-text.js";
import { Outage } from "../base/outage.js";
import { recordedNames } from "../chain/entries.js";
import type { Draft, Observation, Returned } from "../chain/records.js";
import type { Run } from "../chain/rows.js";
import { keptWords } from "../chain/words.js";
import { keysOfWritten, marksOfFiles } from "../files/file-marks.js";
import { retireStaleMarks } from "../files/stale-marks.js";
import type { Decision } from "../gate/decision.js";
import { leavesMarks, marksOfError, namesRead, showsWhatItNames, sourceOf } from "../gate/flow.js";
import { type Grants, labelIn } from "../gate/grant.js";
import { UNLABELLED } from "../gate/label.js";
import { addMarks, NO_MARKS } from "../gate/marks.js";
import type { State } from "../gate/state.js";
import type { Ledger, SessionTransaction } from "../ledger.js";
import type { Outcome } from "../ports.js";
import type { Attempt, Reach } from "../resolve/attempt.js";
import { mark } from "../sessions/runs.js";
import type { Allowed } from "./admission.js";
import { present } from "./present.js";
import { digestsToKeep } from "./returned.js";

/** How long a result's record waits to share a commit with the session's next decision. */
const LINGER = 20;
/** How long it waits for its next try, while the database is away. */
const RETRY = 1000;

interface Unwritten {
  readonly run: string;
  readonly draft: () => Draft;
  /** Where the last try put it. If that commit's answer was lost, it is there. */
  tried?: Pick<Run, "records" | "head">;
}

/** An allowed call whose outcome is still to come. */
export type Observed = Pick<Allowed, "session" | "run" | "seq" | "observation">;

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

/** The dependencies of an observer. */
export interface ObserverParts extends Pick<Reach, "ledger" | "clock"> {
  /** Told of each failure in full, for the operator. The model is told less. */
  readonly onFailure: (error: unknown) => void;
  /** It is in this set while it has records to write, so that a host need not keep every guard to see them written. */
  readonly owing?: Set<Observer>;
}

/** Records the outcomes of allowed calls, and adds their marks. */
export class Observer {
  readonly #ledger: Ledger;
  readonly #clock: () => number;
  readonly #report: (error: unknown) => void;
  readonly #owing?: Set<Observer>;
  readonly #unwritten = new Map<string, Unwritten[]>();
  readonly #onTheirWay = new Map<Unwritten[], string>();
  #timer?: NodeJS.Timeout;
  #retry?: NodeJS.Timeout;
  #flushing: Promise<void> = Promise.resolve();

  constructor({ ledger, clock, onFailure, owing }: ObserverParts) {
    this.#ledger = ledger;
    this.#clock = clock;
    this.#report = onFailure;
    this.#owing = owing;
  }

  /**
   * What the model may see of an outcome. If it changes what the gate would decide next, that is on disk
   * first, and a failure to write it withholds the outcome. Any other record follows within moments.
   */
  async observe(call: Observed, grants: Grants, outcome: Outcome): Promise<Outcome> {
    const { session, run, observation } = call;
    const { tool, source, places, shows, stores, leaves } = observation;
    const error = outcome.kind === "error" || (outcome.kind === "result" && Boolean(outcome.result.isError));
    // Looked up again: another session may have written one of its files while this call ran.
    const kept = error || shows ? await marksOfFiles(this.#ledger.fileMarks, [{ places }]) : NO_MARKS;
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

    let draft: Draft | undefined;
    const at = this.#clock();
    const drafted = () => (draft ??= draftOf(call, outcome, { error, marks: further }, at));
    this.#enqueue(session, [{ run, draft: drafted }]);
    // Digesting a result can wait until the model has it, and need not wait until its next call.
    setImmediate(drafted);
    if (marks !== observation.marks || returned.size > 0 || written.length > 0) {
      await this.inSession(session, async (transaction) => {
        await mark(transaction, marks);
        await transaction.addReturned(returned);
        await transaction.fileMarks.add(written, leaves);
      });
    }
    await retireStaleMarks(this.#ledger.fileMarks, grants[0].workspace, written.length).catch(this.#report);
    return present(outcome, source, marks.untrusted.length > 0);
  }

  /** As `Ledger.inSession`, but first writes the session's lingering records, so that the chain is in order. */
  async inSession<T>(session: string, work: (transaction: SessionTransaction) => Promise<T>): Promise<T> {
    const unwritten = this.#unwritten.get(session) ?? [];
    this.#unwritten.delete(session);
    if (unwritten.length > 0) this.#onTheirWay.set(unwritten, session);
    try {
      return await this.#ledger.inSession(session, async (transaction) => {
        for (const one of unwritten) await writeOnce(transaction, one);
        return work(transaction);
      });
    } catch (error) {
      if (unwritten.length === 0) throw error;
      this.#unwritten.set(session, [...unwritten, ...(this.#unwritten.get(session) ?? [])]);
      // The session may make no other call, here or at all.
      if (error instanceof Outage)
        this.#retry ??= setTimeout(() => this.#flush().catch(() => {}), RETRY).unref();
      throw error;
    } finally {
      this.#onTheirWay.delete(unwritten);
      if (this.#unwritten.size + this.#onTheirWay.size === 0) this.#owing?.delete(this);
    }
  }

  /** Writes what is still unwritten; with `session`, only if some of it is that session's. */
  async close(session?: string): Promise<void> {
    const owed = [...this.#unwritten.keys(), ...this.#onTheirWay.values()];
    if (session === undefined || owed.includes(session)) await this.#flush();
  }

  /** Writes every lingering record now, and waits for any that are already on their way. */
  #flush(): Promise<void> {
    clearTimeout(this.#timer);
    clearTimeout(this.#retry);
    this.#timer = undefined;
    this.#retry = undefined;
    const write = async () => {
      for (const session of [...this.#unwritten.keys()]) await this.inSession(session, async () => {});
    };
    this.#flushing = this.#flushing.then(write, write);
    return this.#flushing;
  }

  #enqueue(session: string, added: readonly Unwritten[]): void {
    this.#unwritten.set(session, [...(this.#unwritten.get(session) ?? []), ...added]);
    this.#owing?.add(this);
    this.#timer ??= setTimeout(() => this.#flush().catch(this.#report), LINGER);
    this.#timer.refresh();
  }
}

async function writeOnce(transaction: SessionTransaction, unwritten: Unwritten): Promise<void> {
  const { tried } = unwritten;
  if (tried && (await transaction.hashAt(unwritten.run, tried.records)) === tried.head) return;
  const run = await transaction.run(unwritten.run);
  if (run) unwritten.tried = await transaction.record(run, [unwritten.draft()]);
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
