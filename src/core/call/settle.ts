// Step 2, inside the transaction that locks the session: look up the facts, and let the gate say how the attempt ends.

import { bindingOf, callKey } from "../approvals/asks.js";
import { sealFault } from "../approvals/seal.js";
import type { Approval } from "../chain/rows.js";
import { type ApprovalFacts, endingOf, type Situation } from "../gate/approvals/ending.js";
import type { Decision } from "../gate/decision.js";
import { extended } from "../gate/extended.js";
import type { ArgumentRule } from "../gate/permits/constraints.js";
import { countersOf } from "../gate/permits/counts.js";
import { namesOperation } from "../gate/permits/permits.js";
import { isHalted } from "../gate/quotas.js";
import type { Attempt } from "../resolve/attempt.js";
import { stateOf } from "../sessions/runs.js";
import type { Admission } from "./admission.js";
import { restraintsOn, tripwireIn } from "./restraints.js";
import { returnedFor } from "./returned.js";
import { type Turn, writeEnding } from "./turn.js";

/** Nothing was recorded: the files that the call names must be read first, outside the lock. */
export interface NeedsDocuments {
  readonly kind: "needs_documents";
  readonly decision: Decision;
}

/** Nothing was recorded: the gate would allow the call, and the reviewer must see it first, outside the lock. */
export interface NeedsReview {
  readonly kind: "needs_review";
  readonly goal: string;
}

/** Looks up the facts about an attempt, and records the ending that the gate decides on. */
export async function settle(given: Turn): Promise<Admission | NeedsDocuments | NeedsReview> {
  const { transaction, run, now } = given;
  const attempt = withReadings(given.attempt, [...run.tally.similar, ...(run.tally.plan ?? [])]);
  const { grants, call, effectiveGrants } = attempt;
  const protections = await transaction.protections.covering(run.project, run.owner, now);
  const turn = extended(given, { attempt, tripwire: tripwireIn(call, protections) });
  const runs = [run.id, ...(run.tally.earlier ?? [])];
  // Read under the lock, so that of two resumes only one finds the approval unused.
  const approval =
    now < run.tally.asks_until ? await transaction.approvalFor(runs, callKey(attempt), now) : undefined;
  const state = extended(
    stateOf(transaction.session, run, now, await returnedFor(transaction, grants, call)),
    {
      counts: await transaction.counts.lock(run.project, countersOf(grants, call, run.terms.facts), now),
      earned: attempt.earned,
      halted: isHalted(run.tally, now),
      ...restraintsOn(grants, protections),
    },
  );
  let situation: Situation = {
    grants,
    runGrant: (effectiveGrants.policies.at(-1) ?? attempt.policy).agent.grant,
    delegated: effectiveGrants.under !== undefined,
    state,
    call: extended(call, { at: now, tripped: turn.tripwire !== undefined }),
    approval: approval && {
      id: approval.id,
      status: approval.status,
      answered: approval.answer !== undefined,
      shown: approval.ask.sealed,
      marks: approval.ask.marks,
      ofEarlierRun: approval.run !== transaction.session.run,
    },
    resumption: turn.resumption,
    fault: attempt.fault,
    awaitsReview: attempt.awaitsReview,
    hasDocuments: attempt.documents !== undefined,
    prompts: turn.prompts,
    onlyAsks: turn.onlyAsks,
  };
  for (;;) {
    const ending = endingOf(situation);
    if (ending.kind === "not_asked") return { kind: "failed", reason: "it needs no person" };
    if (ending.kind !== "needs") return writeEnding(turn, state, ending, approval);
    if (ending.facts === "documents") return { kind: "needs_documents", decision: ending.decision };
    if (ending.facts === "review") return { kind: "needs_review", goal: state.goal };
    situation = { ...situation, approvals: await approvalFactsOf(turn, ending.decision, approval) };
  }
}

/** As `settle`, but writes nothing unless the call needs a person. */
export function settleIfItAsks(turn: Turn): ReturnType<typeof settle> {
  return settle({ ...turn, onlyAsks: true });
}

/** Adds what the conditions of the run's own permits and steps need to know of the call. */
function withReadings(attempt: Attempt, held: readonly ArgumentRule[]): Attempt {
  const rules = held.filter((rule) => namesOperation(rule, attempt.call));
  if (rules.length === 0) return attempt;
  return { ...attempt, call: { ...attempt.call, readings: attempt.readingsFor(rules) } };
}

async function approvalFactsOf(
  { transaction, run, attempt, now, resumption }: Turn,
  decision: Decision,
  approval: Approval | undefined,
): Promise<ApprovalFacts> {
  const { call, policy } = attempt;
  const faultIn = (known: Approval) =>
    sealFault(
      known.ask,
      { ...bindingOf(attempt, run, decision), run: known.run },
      call.args,
      policy.project.secrets,
    );
  const resumed =
    resumption?.approval === undefined ? undefined : await transaction.approval(resumption.approval);
  return {
    waiting: (await transaction.waitingRuns(now)).length,
    sealFault: approval && faultIn(approval),
    resumed: resumed?.status,
  };
}
