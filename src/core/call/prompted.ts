// A hooked client asks the person in its own prompt, and runs the call on a yes without telling Mastbound
// first. So the ask is charged and adds marks as if the call ran, and the answer is recorded when the outcome
// arrives.

import type { Draft } from "../chain/records.js";
import { PROMPT_CONFIRMED } from "../gate/approvals/ending.js";
import type { Ledger } from "../ledger.js";
import { spentBy, stopWaiting } from "../sessions/run-clock.js";
import type { Ticket } from "./admission.js";

/** Records that a prompted call ran, which is the answer `once`. It returns the ticket to report the outcome with. */
export async function confirmPrompted(ledger: Ledger, ticket: Ticket, now: number): Promise<Ticket> {
  const { record, kept } = (await ledger.recordAt(ticket.run, ticket.seq)) ?? {};
  const approval =
    record?.kind === "decision" && record.verdict === "ask" && kept?.observation
      ? await ledger.approval(record.approval ?? "")
      : undefined;
  if (approval === undefined || record?.kind !== "decision") return ticket;
  return ledger.inSession(approval.session, async (transaction) => {
    const run = await transaction.run(ticket.run);
    if (run === undefined) return ticket;
    const answer = { answer: PROMPT_CONFIRMED.answer, by: run.terms.starter.name };
    await transaction.changeApproval(approval.id, PROMPT_CONFIRMED.approval, {
      answer: { ...answer, at: now },
    });
    const { run: _, seq: __, at: ___, ...asked } = record;
    const spent = spentBy(run, now);
    const drafts: Draft[] = [
      { entry: { kind: "answer", approval: approval.id, op: asked.op, ...answer }, at: now },
      { entry: { ...asked, ...PROMPT_CONFIRMED.decision, spent }, at: now, kept },
    ];
    const { records } = await transaction.record({ ...run, tally: stopWaiting(run.tally, now) }, drafts);
    return { run: run.id, seq: records };
  });
}
