import { z } from "zod";
import { MastboundError } from "../core/base/errors.js";
import type { LedgerRecord, Returned } from "../core/chain/records.js";
import type { Run } from "../core/chain/rows.js";
import { NOTHING_SPENT } from "../core/gate/budget.js";
import { isRead } from "../core/gate/label.js";
import { NO_MARKS } from "../core/gate/marks.js";
import type { Step } from "../core/gate/permits/terms.js";
import type { Ledger } from "../store/ledger.js";
import { isSignedBy } from "../store/signing.js";
import type { AllowedCall, Receipt, SignedReceipt } from "./receipt-format.js";
import { destinationText } from "./receipt-wording.js";
import { chainFault } from "./verify.js";

const signedShape = z.strictObject({
  receipt: z.looseObject({ type: z.literal("mastbound receipt"), run: z.string() }),
  key: z.string(),
  signature: z.string(),
});

/** Draws up and signs a run's receipt. A chain that does not verify gets none. */
export async function receiptOf(ledger: Ledger, run: Run): Promise<SignedReceipt> {
  const fault = await chainFault(ledger, run);
  if (fault !== undefined) {
    throw new MastboundError(
      "bad_input",
      `the run ${run.id} gets no receipt: ${fault}`,
      "Run `mastbound audit verify`.",
    );
  }
  const receipt = emptyReceipt(run);
  const acts = new Map<number, AllowedCall>();
  // A receipt names every source, also those that the session's marks had no room for.
  const sources = { untrusted: new Set<string>(), private: new Set<string>() };
  for await (const { record } of ledger.records(run.id)) {
    if (record.seq > run.records) break;
    add(receipt, acts, record);
    for (const kind of ["untrusted", "private"] as const)
      if ("marks" in record) for (const name of record.marks[kind]) sources[kind].add(name);
  }
  receipt.marks = { untrusted: [...sources.untrusted], private: [...sources.private] };
  for (const read of receipt.read) read.names = [...new Set(read.names)];
  receipt.rests_on_untrusted = receipt.marks.untrusted;
  const ran = new Set([...acts.values()].map((act) => act.approval));
  const asked = new Set<string | undefined>();
  for (const { seq } of receipt.delegates) acts.delete(seq);
  receipt.did = [...acts.values()].filter(
    (act) => act.approval || act.would_ask || act.outcome === "unknown" || !act.effects.every(isRead),
  );
  receipt.stopped = receipt.stopped.filter(({ verdict, approval }) => {
    if (verdict !== "ask") return true;
    const first = !ran.has(approval) && !asked.has(approval);
    asked.add(approval);
    return first;
  });
  return { receipt, key: ledger.signer.publicKey, signature: ledger.signer.sign(receipt) };
}

/** Checks a receipt against a key that the checker trusts. It needs no ledger and no network. */
export function verifyReceipt(
  data: unknown,
  trustedKey: string | undefined,
): { ok: boolean; run?: string; fault?: string } {
  const parsed = signedShape.safeParse(data);
  if (!parsed.success) return { ok: false, fault: "it is not a signed receipt" };
  const { receipt, key, signature } = parsed.data;
  const { run } = receipt;
  if (!isSignedBy(key, receipt, signature))
    return { ok: false, run, fault: "it has been changed since it was signed" };
  // Anyone can change a receipt and sign it again with a key of their own.
  if (key !== trustedKey)
    return { ok: false, run, fault: `it is signed by ${key}, which is not a key that you trust` };
  return { ok: true, run };
}

function emptyReceipt({ id, records, head }: Run): Receipt {
  return {
    type: "mastbound receipt",
    version: 1,
    run: id,
    read: [],
    inherited: NO_MARKS,
    marks: NO_MARKS,
    rests_on_untrusted: [],
    did: [],
    stopped: [],
    delegates: [],
    answers: [],
    spent: NOTHING_SPENT,
    lost: [],
    chain: { records, head },
  };
}

function addRead(
  { read }: Receipt,
  { source, size, error, read: names }: Returned,
  act: AllowedCall | undefined,
): void {
  const known = read.find((one) => one.source === source);
  const entry = known ?? { source, calls: 0, bytes: 0, names: [] };
  if (known === undefined) read.push(entry);
  entry.calls += 1;
  entry.bytes += size;
  // A read is not among the acts, so its destinations stand here: a file in a remote repository has no other name.
  const aims =
    act?.effects.every(isRead) && act.destinations.length > 0
      ? [destinationText(act.destinations).trim()]
      : [];
  for (const name of names ?? aims) entry.names.push(error ? `${name} (failed)` : name);
}

function addPlan(receipt: Receipt, steps: readonly Step[], by: "agent" | "planner"): void {
  if (steps.length > 0)
    receipt.plan = [...(receipt.plan ?? []), ...steps.map((step) => ({ ...step, by, used: 0 }))];
}

function add(receipt: Receipt, acts: Map<number, AllowedCall>, record: LedgerRecord): void {
  const { seq } = record;
  const at = new Date(record.at).toISOString();
  if ("spent" in record && record.spent) receipt.spent = record.spent;
  switch (record.kind) {
    case "run_started": {
      const { session, agent, starter, budget, lost, marks, attachments } = record;
      Object.assign(receipt, {
        session,
        agent,
        starter,
        budget,
        lost,
        inherited: marks,
        started_at: at,
        attachments,
      });
      return;
    }
    case "decision": {
      const { op, verdict, codes, reason, effects, destinations, approval, under, would_ask } = record;
      const handed = receipt.delegates.findLast((one) => one.seq === under);
      if (handed) handed.attempts += 1;
      addPlan(receipt, record.plan ?? [], "agent");
      for (const step of receipt.plan ?? []) if (record.steps?.includes(step.id)) step.used += 1;
      if (verdict === "allow" && op.kind === "delegate")
        receipt.delegates.push({ seq, agent: op.name, under, attempts: 0 });
      if (verdict === "allow")
        acts.set(seq, {
          seq,
          tool: op.name,
          under,
          effects,
          destinations,
          approval,
          would_ask,
          outcome: "unknown",
        });
      else
        receipt.stopped.push({ seq, tool: op.name, under, verdict, codes, reason, destinations, approval });
      return;
    }
    case "result": {
      const act = acts.get(record.call);
      if (act) act.outcome = record.error ? "error" : "ok";
      addRead(receipt, record, act);
      return;
    }
    case "failure":
      if (record.undone) Object.assign(acts.get(record.call ?? 0) ?? {}, { outcome: "error" });
      if (record.call !== undefined) return;
      receipt.stopped.push({
        seq,
        tool: record.op?.name,
        verdict: "failure",
        codes: [],
        reason: record.reason,
        destinations: [],
      });
      return;
    case "answer": {
      const { approval, op, answer, by, planted, widen, struck } = record;
      receipt.answers.push({ approval, tool: op.name, answer, by, planted, widen, struck, at });
      return;
    }
    case "planned":
      addPlan(receipt, record.steps, "planner");
      return;
    case "heard":
    case "model_request":
    case "model_charge":
      return;
    case "model_refused": {
      const { route, reason } = record;
      receipt.stopped.push({
        seq,
        tool: `model:${route}`,
        verdict: "refuse",
        codes: [record.code ?? "over_budget"],
        reason,
        destinations: [],
      });
      return;
    }
    case "run_ended":
      receipt.ended = { at, reason: record.reason };
      return;
  }
}
