// Writes the ending that the gate gave an attempt. Nothing here decides.

import { approvalFor } from "../approvals/asks.js";
import { keptCall, recordedDestinations, recordedOperation, withoutMemory } from "../chain/entries.js";
import type { Draft, Entry, Observation } from "../chain/records.js";
import type { Approval, Run, Tally } from "../chain/rows.js";
import { storedObservation } from "../chain/stored.js";
import { markFiles } from "../files/file-marks.js";
import type { Resumption, Settled } from "../gate/approvals/ending.js";
import type { Decision } from "../gate/decision.js";
import { waitsForDisk } from "../gate/durability.js";
import { extended } from "../gate/extended.js";
import { labelIn } from "../gate/grant.js";
import { destinationsOf } from "../gate/label.js";
import { NO_MARKS } from "../gate/marks.js";
import { addedTo } from "../gate/plans.js";
import type { State } from "../gate/state.js";
import type { SessionTransaction } from "../ledger.js";
import type { Attempt } from "../resolve/attempt.js";
import { withCheckedPaths } from "../resolve/files.js";
import { startWaiting, stopWaiting } from "../sessions/run-clock.js";
import type { Admission, Allowed, Waiting } from "./admission.js";
import { observationOf } from "./observer.js";
import { afterRefusal } from "./refusals.js";
import { violationIn } from "./restraints.js";

/** One attempt, with the transaction that locks its session. */
export interface Turn {
  readonly transaction: SessionTransaction;
  readonly run: Run;
  readonly attempt: Attempt;
  readonly now: number;
  readonly resumption?: Resumption;
  /** The id of a tripwire that the call uses. */
  readonly tripwire?: string;
  /** Whether the caller's own client or host offered this tool to the model. */
  readonly offered?: boolean;
  /** Whether the caller puts an ask to its person itself. */
  readonly prompts?: boolean;
  /** Whether the caller passed in its function, so that the result arrives in this process. */
  readonly performs?: boolean;
  /** Whether the caller only wants a person asked in advance, if the call needs one. */
  readonly onlyAsks?: boolean;
}

/** Writes an ending. `state` is the one that it was decided in, and `known` the approval that the call already had. */
export async function writeEnding(
  turn: Turn,
  state: State,
  ending: Settled,
  known: Approval | undefined,
): Promise<Admission> {
  const { transaction, run, attempt, now } = turn;
  const { decision } = ending;
  if (known && ending.approval) {
    const ask = { ...known.ask, args: withoutMemory(attempt.call, known.ask.args) };
    await transaction.changeApproval(known.id, ending.approval, { ask });
  }
  if (ending.kind === "allow") return writeAllowed(turn, state, ending, known);
  if (ending.kind === "refuse") {
    const { why } = ending;
    const isAboutKnown = why !== "no_such_approval" && why !== "too_many_waiting";
    if (ending.recorded) {
      const tally = await afterRefusal(transaction, run.tally, attempt.policy, now);
      await record(turn, ending, tally, isAboutKnown ? known : undefined);
    }
    return { kind: "refused", why, codes: decision.codes, reason: decision.reason };
  }
  const approval = ending.kind === "join" && known ? known : approvalFor(attempt, run, state, decision, now);
  const tally = startWaiting(run.tally, now, approval.expires_at);
  const reply = waiting(turn, decision, approval, approval !== known);
  if (ending.kind !== "prompt") {
    if (reply.fresh) await transaction.addApproval(approval);
    if (ending.recorded) await record(turn, ending, tally, approval);
    return reply;
  }
  await transaction.addApproval({ ...approval, status: "void" });
  const observation = observationOf(attempt, state, decision);
  const { records } = await record(turn, ending, tally, approval, observation);
  if (observation.stores) await markFiles(transaction.fileMarks, attempt.call.files, observation.leaves);
  return { ...reply, ticket: { run: run.id, seq: records } };
}

async function writeAllowed(
  turn: Turn,
  state: State,
  ending: Settled,
  approval?: Approval,
): Promise<Allowed> {
  const { transaction, run, now, attempt } = turn;
  const { call, grants } = attempt;
  const tally = { ...stopWaiting(run.tally, now), active_at: now };
  const observation = observationOf(attempt, state, ending.decision);
  const forReport = attempt.act || turn.performs ? undefined : observation;
  const { records, head } = await record(turn, ending, tally, approval, forReport);
  // A ticket names its record by number, which no other record may ever get.
  const waits = forReport !== undefined || waitsForDisk(ending.decision, state.marks, approval !== undefined);
  if (!waits) transaction.skipSync();
  if (observation.stores) await markFiles(transaction.fileMarks, call.files, observation.leaves);
  return {
    kind: "allowed",
    attempt,
    observation,
    state,
    args: withCheckedPaths(call.args, call.files),
    timeLeft: Math.min(...grants.map((grant) => grant.budget.duration)) - state.spent.duration,
    session: run.session,
    run: run.id,
    seq: records,
    hash: waits ? undefined : head,
  };
}

function waiting(
  { attempt, run }: Turn,
  { codes, reason }: Decision,
  approval: Approval,
  fresh: boolean,
): Waiting {
  const { kind, name, args } = attempt.call;
  const { id, expires_at } = approval;
  const { answers } = run.tally;
  return {
    kind: "waiting",
    request: { kind, name, args },
    approval: id,
    codes,
    reason,
    expires_at,
    fresh,
    answers,
  };
}

/** Spends the budget, writes the marks and the counts of permits and constraints, and adds the decision to the chain. */
async function record(
  turn: Turn,
  ending: Settled,
  tally: Tally,
  approval?: Approval,
  observation?: Observation,
): Promise<Run> {
  const { transaction, run, attempt, now } = turn;
  const { call, grants, digest, size, policy } = attempt;
  const { secrets } = policy.project;
  const { decision } = ending;
  const { marks, uses, spent, plan } = ending.after;
  const { memory } = transaction.session;
  const allowed = ending.kind === "allow" || ending.kind === "prompt";
  if (marks !== memory.marks || uses !== memory.uses)
    await transaction.changeSession({ memory: { ...memory, marks, uses } });
  if (allowed) await transaction.counts.add(run.project, call.name, decision.increments ?? [], now);
  const label = labelIn(grants[0], call);
  const entry: Entry = {
    kind: "decision",
    op: recordedOperation(call, secrets),
    under: attempt.effectiveGrants.under,
    args: digest,
    destinations: label
      ? recordedDestinations(destinationsOf(label, call.args), secrets, allowed ? undefined : decision)
      : [],
    verdict: decision.verdict,
    codes: decision.codes,
    would_ask: ending.kind === "allow" ? decision.would_ask : undefined,
    reason: decision.reason,
    effects: decision.effects,
    marks: allowed ? decision.marks : NO_MARKS,
    permits: allowed ? [...new Set(decision.permits.map(({ id }) => id))] : [],
    ...(allowed && { steps: decision.steps, plan: decision.plan && addedTo(tally.plan, plan) }),
    approval: approval?.id,
    spent,
    overstep:
      ending.kind === "refuse" ? violationIn(turn, { why: ending.why, codes: decision.codes }) : undefined,
  };
  const kept = extended(keptCall(call, size, decision, secrets), {
    observation: observation && storedObservation(observation, secrets),
    delegate: allowed ? attempt.delegate : undefined,
  });
  const draft: Draft = {
    entry,
    at: now,
    kept,
  };
  return transaction.record(
    { ...run, tally: extended(tally, { steps: spent.steps, tool_calls: spent.tool_calls, plan }) },
    [draft],
  );
}
