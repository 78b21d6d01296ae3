// Step 2: decide, inside the transaction that locks the session. `turn.ts` records each way in which that can end.

import { bindingOf, callKey, endOf } from "../approvals/asks.js";
import { sealFault } from "../approvals/seal.js";
import { withoutMemory } from "../chain/entries.js";
import { countersOf } from "../gate/counts.js";
import { decide } from "../gate/decide.js";
import type { Decision } from "../gate/decision.js";
import type { Marks } from "../gate/marks.js";
import { stateOf } from "../sessions/runs.js";
import type { Admission } from "./admission.js";
import { restraintsOn, tripwireIn } from "./restraints.js";
import { returnedFor } from "./returned.js";
import { ask, conclude, join, refuse, type Turn } from "./turn.js";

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

const NOTHING_SHOWN = { codes: [], private: [] };

/** Decides an attempt, settles any approval that bears on it, and records all of that. */
export async function settle(given: Turn): Promise<Admission | NeedsDocuments | NeedsReview> {
  const { transaction, run, attempt, now, resumption } = given;
  const { grants, policy, earned } = attempt;
  const protections = await transaction.protections.covering(run.project, run.owner, now);
  const turn = { ...given, tripwire: tripwireIn(attempt.call, protections) };
  const runs = [run.id, ...(run.tally.earlier ?? [])];
  const approval =
    now < run.tally.asks_until ? await transaction.approvalFor(runs, callKey(attempt), now) : undefined;
  // A call that the reviewer stopped stays stopped: a retry must not get the model a second opinion.
  const stopped = attempt.call.stopped || approval?.ask.sealed.codes.includes("reviewer");
  const call = { ...attempt.call, stopped, tripped: turn.tripwire !== undefined };
  const state = {
    ...stateOf(transaction.session, run, now, await returnedFor(transaction, grants, call)),
    counts: await transaction.counts.lock(run.project, countersOf(grants, call, run.terms.facts), now),
    earned,
    ...restraintsOn(grants, protections),
  };
  const decision = decide(grants, state, call, resumption?.held ? NOTHING_SHOWN : undefined);
  const review: NeedsReview = { kind: "needs_review", goal: state.goal };

  // Checked under the lock, so that of two resumes only one finds the approval unused.
  if (resumption && (approval === undefined || approval.id !== (resumption.approval ?? approval.id))) {
    return refuse(turn, state, decision, "no_such_approval", await endOf(transaction, resumption.approval));
  }
  if (approval?.status === "denied") {
    return refuse(
      turn,
      state,
      decision,
      "denied",
      "a person denied this call. Do not try it again",
      approval,
    );
  }
  // Checked after the gate decides, since the fault's text could reveal that something out of scope exists.
  if (attempt.fault !== undefined && decision.verdict !== "refuse") {
    if (approval) await transaction.changeApproval(approval.id, "void");
    const reason = approval ? `the approval ${approval.id} is void, because ${attempt.fault}` : attempt.fault;
    return refuse(turn, state, decision, "cannot", reason, approval);
  }
  if (approval === undefined && decision.verdict === "allow" && attempt.awaitsReview) return review;
  if (approval === undefined && decision.verdict !== "ask") return conclude(turn, state, decision);
  if (call.files.length > 0 && attempt.documents === undefined) return { kind: "needs_documents", decision };
  if (approval === undefined) return ask(turn, state, decision);

  const binding = { ...bindingOf(attempt, run, decision), run: approval.run };
  // A call that was sealed before a later run began cannot contain what that run read, so its own marks apply.
  const outlived = resumption !== undefined && approval.run !== transaction.session.run;
  const asked = outlived ? { ...state, marks: approval.ask.marks } : state;
  const fault = sealFault(approval.ask, binding, call.args, policy.project.secrets);
  // An approval that was covered by another card's answer was never seen, so it lifts no rule by itself.
  const approved = fault === undefined && approval.status === "approved" && approval.answer !== undefined;
  const second = approved ? decide(grants, asked, call, approval.ask.sealed) : decision;
  if (second.verdict === "allow" && !approved && attempt.awaitsReview) return review;
  if (approval.status === "pending" && second.verdict === "refuse")
    return conclude(turn, state, second, approval);
  if (approval.status === "pending" && second.verdict === "ask" && fault === undefined) {
    const stillShown = decide(grants, asked, call, approval.ask.sealed).verdict === "allow";
    if (stillShown) return join(turn, state, second, approval);
  }
  const spent = { ...approval.ask, args: withoutMemory(call, approval.ask.args) };
  await transaction.changeApproval(approval.id, second.verdict === "allow" ? "used" : "void", { ask: spent });
  if (second.verdict !== "ask") return conclude(turn, state, second, approval);
  const why = fault ?? whatChanged(approval.ask.marks, asked.marks);
  const reason = `the approval ${approval.id} is void, because ${why}. ${second.reason}`;
  return ask(turn, state, { ...second, reason });
}

/** Explains why an approval no longer covers an unchanged call: new marks, or else a flag or a narrower declaration. */
function whatChanged(shown: Marks, now: Marks): string {
  const grew = (kind: keyof Marks) => now[kind].some((source) => !shown[kind].includes(source));
  return grew("untrusted") || grew("private")
    ? "the session has read more since the person was asked"
    : "the call now needs a yes for a reason that its card did not show";
}

/** As `settle`, but a turn that would allow or refuse throws, so that its transaction keeps nothing. */
export async function settleIfItAsks(turn: Turn): ReturnType<typeof settle> {
  const settled = await settle(turn);
  if (settled.kind === "allowed" || settled.kind === "refused") throw new Error("it needs no person");
  return settled;
}
