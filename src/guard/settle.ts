// Step 2: decide and record, inside the transaction that locks the session.
import { advance, decide } from "../gate/decide.js";
import type { Decision } from "../gate/decision.js";
import { labelIn } from "../gate/grant.js";
import { destinationsOf } from "../gate/label.js";
import { NO_MARKS } from "../gate/marks.js";
import type { State } from "../gate/state.js";
import type { Decided, Draft, Entry, Observation } from "../ledger/records.js";
import type { Approval, Run, Tally } from "../ledger/rows.js";
import type { SessionTransaction } from "../ledger/transaction.js";
import type { Admission, Refused, Waiting } from "./admission.js";
import { approvalFor, bindingOf, callKey, endOf } from "./asks.js";
import type { Attempt } from "./attempt.js";
import { keptCall, recordedDestinations, recordedOperation, withoutMemory } from "./entries.js";
import { markFiles } from "./file-marks.js";
import { withCheckedPaths } from "./files.js";
import { observationOf } from "./observer.js";
import { overstepIn, restraintsOn, tripwireIn } from "./restraints.js";
import { returnedFor } from "./returned.js";
import { startWaiting, stopWaiting } from "./run-clock.js";
import { stateOf } from "./runs.js";
import { sealFault } from "./seal.js";
import { storedObservation } from "./stored.js";

const MOST_WAITING = 10;

/** How an attempt came about, if it is not simply a new call. */
export interface Resumption {
  /** The approval whose call it runs. If it is left out, whichever one the run has for this very call. */
  readonly approval?: string;
  /** Whether it is a held call that looks again. That is no new attempt: its step is paid. */
  readonly held: boolean;
}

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

/** One attempt in its locked session. */
export interface Turn {
  readonly transaction: SessionTransaction;
  readonly run: Run;
  readonly attempt: Attempt;
  readonly now: number;
  readonly resumption?: Resumption;
  /** The id of a tripwire that the call uses. */
  readonly tripwire?: string;
  /** Whether the caller puts an ask to its person itself. */
  readonly prompts?: boolean;
}

const NOTHING_SHOWN = { codes: [], private: [] };

/** Decides an attempt, settles any approval that bears on it, and records all of that. */
export async function settle(given: Turn): Promise<Admission | NeedsDocuments | NeedsReview> {
  const { transaction, run, attempt, now, resumption } = given;
  const { grants, policy, earned } = attempt;
  const protections = await transaction.protections.inForce(run.project, now);
  const turn = { ...given, tripwire: tripwireIn(attempt.call, protections) };
  const approval =
    now < run.tally.asks_until ? await transaction.approvalFor(run.id, callKey(attempt), now) : undefined;
  // What the reviewer has stopped stays stopped: trying again must not get the model another opinion.
  const stopped = attempt.call.stopped || approval?.ask.sealed.codes.includes("reviewer");
  const call = { ...attempt.call, stopped, tripped: turn.tripwire !== undefined };
  const state = {
    ...stateOf(transaction.session, run, now, await returnedFor(transaction, grants, call)),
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
  // Only after the gate has spoken, since a fault can tell that something out of scope exists.
  if (attempt.fault !== undefined && decision.verdict !== "refuse") {
    if (approval) await transaction.changeApproval(approval.id, "void");
    const reason = approval ? `the approval ${approval.id} is void, because ${attempt.fault}` : attempt.fault;
    return refuse(turn, state, decision, "cannot", reason, approval);
  }
  if (approval === undefined && decision.verdict === "allow" && attempt.awaitsReview) return review;
  if (approval === undefined && decision.verdict !== "ask") return conclude(turn, state, decision);
  if (call.files.length > 0 && attempt.documents === undefined) return { kind: "needs_documents", decision };
  if (approval === undefined) return ask(turn, state, decision);

  const fault = sealFault(approval.ask, bindingOf(attempt, run, decision), call.args, policy.project.secrets);
  const approved = fault === undefined && approval.status === "approved";
  const second = approved ? decide(grants, state, call, approval.ask.sealed) : decision;
  if (second.verdict === "allow" && !approved && attempt.awaitsReview) return review;
  if (approval.status === "pending" && second.verdict === "refuse")
    return conclude(turn, state, second, approval);
  if (approval.status === "pending" && second.verdict === "ask" && fault === undefined) {
    const stillShown = decide(grants, state, call, approval.ask.sealed).verdict === "allow";
    if (stillShown) return join(turn, state, second, approval);
  }
  const spent = { ...approval.ask, args: withoutMemory(call, approval.ask.args) };
  await transaction.changeApproval(approval.id, second.verdict === "allow" ? "used" : "void", { ask: spent });
  if (second.verdict !== "ask") return conclude(turn, state, second, approval);
  const why = fault ?? "the session has read more since the person was asked";
  const reason = `the approval ${approval.id} is void, because ${why}. ${second.reason}`;
  return ask(turn, state, { ...second, reason });
}

/** As `settle`, but a turn that would allow or refuse throws, so that its transaction keeps nothing. */
export async function settleIfItAsks(turn: Turn): ReturnType<typeof settle> {
  const settled = await settle(turn);
  if (settled.kind === "allowed" || settled.kind === "refused") throw new Error("it needs no person");
  return settled;
}

async function conclude(
  turn: Turn,
  state: State,
  decision: Decision,
  approval?: Approval,
): Promise<Admission> {
  if (decision.verdict !== "allow") {
    const reason = turn.tripwire ? decision.reason : withPendingEdit(decision.reason, turn.attempt, state);
    return refuse(turn, state, decision, "rules", reason, approval);
  }
  const { transaction, run, now, attempt } = turn;
  const { call, grants } = attempt;
  const tally = { ...stopWaiting(run.tally, now), active_at: now };
  const observation = observationOf(attempt, state, decision);
  const { records } = await record(
    turn,
    state,
    decision,
    tally,
    approval,
    attempt.act ? undefined : observation,
  );
  if (observation.stores) await markFiles(transaction.fileMarks, call.files, observation.leaves);
  return {
    kind: "allowed",
    attempt,
    observation,
    args: withCheckedPaths(call.args, call.files),
    timeLeft: Math.min(...grants.map((grant) => grant.budget.duration)) - state.spent.duration,
    session: run.session,
    run: run.id,
    seq: records,
  };
}

/** A person who has just widened the declaration would otherwise not see why the call is still refused. */
function withPendingEdit(reason: string, { grants, call, bounds }: Attempt, state: State): string {
  if (grants.length === 1 || bounds.under || decide([grants[0]], state, call).verdict === "refuse")
    return reason;
  return `${reason}. An edit since this run began holds from the next, which a person starts with \`mastbound runs new\``;
}

async function ask(turn: Turn, state: State, decision: Decision): Promise<Admission> {
  const { transaction, run, attempt, now } = turn;
  if (turn.prompts) return prompt(turn, state, decision);
  if ((await transaction.waitingRuns(now)).length >= MOST_WAITING) {
    const reason = `${MOST_WAITING} calls already wait for a person, which is the limit. Wait for their answers`;
    return refuse(turn, state, decision, "too_many_waiting", reason);
  }
  const approval = approvalFor(attempt, run, state, decision, now);
  await transaction.addApproval(approval);
  await record(turn, state, decision, startWaiting(run.tally, now, approval.expires_at), approval);
  return waiting(turn, decision, approval, true);
}

/** An ask that may run with no further word, so it is paid for and marks now. No one else can answer it. */
async function prompt(turn: Turn, state: State, decision: Decision): Promise<Admission> {
  const { transaction, run, attempt, now } = turn;
  const approval = approvalFor(attempt, run, state, decision, now);
  await transaction.addApproval({ ...approval, status: "void" });
  const observation = observationOf(attempt, state, decision);
  const tally = startWaiting(run.tally, now, approval.expires_at);
  const { records } = await record(turn, state, decision, tally, approval, observation);
  if (observation.stores) await markFiles(transaction.fileMarks, attempt.call.files, observation.leaves);
  return { ...waiting(turn, decision, approval, true), ticket: { run: run.id, seq: records } };
}

async function join(turn: Turn, state: State, decision: Decision, approval: Approval): Promise<Admission> {
  const { run, now, resumption } = turn;
  if (!resumption?.held)
    await record(turn, state, decision, startWaiting(run.tally, now, approval.expires_at), approval);
  return waiting(turn, decision, approval, false);
}

async function refuse(
  turn: Turn,
  state: State,
  decision: Decision,
  why: Refused["why"],
  reason: string,
  approval?: Approval,
): Promise<Refused> {
  const codes = why === "rules" ? decision.codes : [];
  const overstep = overstepIn(turn, { why, codes });
  await record(
    turn,
    state,
    { ...decision, verdict: "refuse", codes, reason, overstep },
    turn.run.tally,
    approval,
  );
  return { kind: "refused", why, codes, reason };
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

/** Spends the budget, writes the marks and the permits' counts, and adds the decision to the chain. */
async function record(
  turn: Turn,
  state: State,
  decision: Decision & Pick<Decided, "overstep">,
  tally: Tally,
  approval?: Approval,
  observation?: Observation,
): Promise<Run> {
  const { transaction, run, attempt, now } = turn;
  const { call, grants, digest, size, policy } = attempt;
  const { secrets } = policy.project;
  const allowed = decision.verdict === "allow" || observation !== undefined;
  const { marks, uses, spent } = advance(state, allowed ? { ...decision, verdict: "allow" } : decision);
  if (marks !== state.marks || uses !== state.uses) {
    await transaction.changeSession({ memory: { ...transaction.session.memory, marks, uses } });
  }
  const label = labelIn(grants[0], call);
  const entry: Entry = {
    kind: "decision",
    op: recordedOperation(call, secrets),
    under: attempt.bounds.under,
    args: digest,
    destinations: label ? recordedDestinations(destinationsOf(label, call.args), secrets) : [],
    verdict: decision.verdict,
    codes: decision.codes,
    reason: decision.reason,
    effects: decision.effects,
    marks: allowed ? decision.marks : NO_MARKS,
    permits: allowed ? [...new Set(decision.permits.map(({ id }) => id))] : [],
    approval: approval?.id,
    spent,
    overstep: decision.overstep,
  };
  const kept = {
    ...keptCall(call, size, decision, secrets),
    observation: observation && storedObservation(observation, secrets),
    delegate: allowed ? attempt.delegate : undefined,
  };
  const draft: Draft = {
    entry,
    at: now,
    kept,
  };
  return transaction.record(
    { ...run, tally: { ...tally, steps: spent.steps, tool_calls: spent.tool_calls } },
    [draft],
  );
}
