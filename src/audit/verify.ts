import { chained, GENESIS } from "../core/chain/records.js";
import { chainEnd, type Run } from "../core/chain/rows.js";
import { historyLink } from "../store/history.js";
import type { Ledger } from "../store/ledger.js";
import { isSignedBy } from "../store/signing.js";
import { type Checkpoint, checkpointFault } from "./checkpoints.js";

/** What is wrong with one run or, under the name `history`, with the history. */
export interface RunFault {
  readonly run: string;
  readonly fault: string;
}

/** What a check of the whole ledger found. */
export interface Audit {
  readonly ok: boolean;
  readonly runs: number;
  readonly records: number;
  readonly faults: readonly RunFault[];
}

/** Checks every run's chain, the signature on each that has ended, and that all which a checkpoint saw is there. */
export async function auditLedger(ledger: Ledger, checkpoint?: Checkpoint): Promise<Audit> {
  const found = new Map(
    (await ledger.missingRuns()).map((run) => [run, "it has records, but its row is gone"]),
  );
  let runs = 0;
  let records = 0;
  for await (const run of ledger.runs()) {
    const fault = await chainFault(ledger, run);
    // Another process may have pruned it since its row was read.
    if (fault !== undefined && (await ledger.run(run.id))) found.set(run.id, fault);
    runs += 1;
    records += run.records;
  }
  for (const seen of checkpoint?.runs ?? []) {
    const fault = found.get(seen[0]) ?? (await checkpointFault(ledger, seen));
    if (fault !== undefined) found.set(seen[0], fault);
  }
  const inHistory = await historyFault(ledger, checkpoint?.history);
  if (inHistory !== undefined) found.set("history", inHistory);
  const faults = [...found].map(([run, fault]) => ({ run, fault }));
  return { ok: faults.length === 0, runs, records, faults };
}

/**
 * Returns what is wrong with a run's chain, if anything. A run that is still active is checked up to its
 * current record.
 */
export async function chainFault(ledger: Ledger, run: Run): Promise<string | undefined> {
  let head = GENESIS;
  let count = 0;
  let ended = run.ended_at !== null;
  for await (const { seq, body, hash } of ledger.chain(run.id)) {
    if (count === run.records) {
      if (seq > ((await ledger.run(run.id))?.records ?? 0)) return `record ${seq} comes after its end`;
      break;
    }
    count += 1;
    if (seq !== count) return `record ${count} is missing`;
    head = chained(head, body);
    if (hash !== head) return `record ${seq} has been changed`;
    const record = parsed(body);
    if (record.run !== run.id || record.seq !== seq) return `record ${seq} belongs elsewhere`;
    ended ||= record.kind === "run_ended";
  }
  if (count < run.records || count === 0) return `record ${count + 1} is missing`;
  if (head !== run.head) return "its chain has been rewritten";
  const signed = isSignedBy(ledger.signer.publicKey, chainEnd(run), run.signature ?? "");
  return ended && !signed ? "its end is not signed by this state folder's key" : undefined;
}

/** What is wrong with the history, if anything. `seen` is its end at a checkpoint. */
async function historyFault(
  { history, signer }: Ledger,
  seen: Checkpoint["history"],
): Promise<string | undefined> {
  let head = GENESIS;
  let count = 0;
  for await (const { seq, body, hash, signature } of history.chain()) {
    count += 1;
    if (seq !== count) return `change ${count} is missing`;
    head = chained(head, body);
    if (hash !== head) return `change ${seq} has been altered`;
    if (!isSignedBy(signer.publicKey, historyLink({ seq, hash }), signature))
      return `change ${seq} is not signed by this state folder's key`;
    if (seq === seen?.seq && hash !== seen.hash) return "it is not what it was at the checkpoint";
  }
  return count < (seen?.seq ?? 0) ? `change ${count + 1} has been removed since the checkpoint` : undefined;
}

function parsed(body: string): { run?: unknown; seq?: unknown; kind?: unknown } {
  try {
    return Object(JSON.parse(body));
  } catch {
    return {};
  }
}
