// The ways in which an attempt can end, and what each writes to the ledger.

import { approvalFor, flagBehind } from "../approvals/asks.js";
import { isOverrun, keptCall, recordedDestinations, recordedOperation } from "../chain/entries.js";
import type { Decided, Draft, Entry, Observation } from "../chain/records.js";
import type { Approval, Run, Tally } from "../chain/rows.js";
import { storedObservation } from "../chain/stored.js";
import { markFiles } from "../files/file-marks.js";
import { advance, decide } from "../gate/decide.js";
import type { Decision } from "../gate/decision.js";
import { labelIn } from "../gate/grant.js";
import { destinationsOf } from "../gate/label.js";
import { NO_MARKS } from "../gate/marks.js";
import { overBudget } from "../gate/reasons.js";
import type { State } from "../gate/state.js";
import type { SessionTransaction } from "../ledger.js";
import type { Attempt } from "../resolve/attempt.js";
import { withCheckedPaths } from "../resolve/files.js";
import { startWaiting, stopWaiting } from "../sessions/run-clock.js";
import type { Admission, Refused, Waiting } from "./admission.js";
import { observationOf } from "./observer.js";
import { overstepIn } from "./restraints.js";

const MOST_WAITING = 10;

/** How an attempt came about, if it is not simply a new call. */
export interface Resumption {
  /** The approval whose call it runs. If it is left out, whichever one the run has for this very call. */
  readonly approval?: string;
  /** Whether this is a held call being checked again. Its step was already charged. */
  readonly held: boolean;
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
  /** Whether the caller's own client or host offered this tool to the model. */
  readonly offered?: boolean;
  /** Whether the caller puts an ask to its person itself. */
  readonly prompts?: boolean;
  /** Whether the caller passed in its function, so that the result arrives in this process. */
  readonly performs?: boolean;
}

/** Ends a turn as the gate decided: allowed, or refused by the rules. */
export async function conclude(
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
    attempt.act || turn.performs ? undefined : observation,
  );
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
  };
}

/** Adds a hint to a refusal if the edited declaration would not refuse the call, but applies only from the next run. */
function withPendingEdit(reason: string, { grants, call, bounds }: Attempt, state: State): string {
  if (grants.length === 1 || bounds.under || decide([grants[0]], state, call).verdict === "refuse")
    return reason;
  return `${reason}. An edit since this run began holds from the next, which a person starts with \`mastbound runs new\``;
}

/** Ends a turn with a new approval. */
export async function ask(turn: Turn, state: State, decision: Decision): Promise<Admission> {
  const { transaction, run, attempt, now } = turn;
  if (turn.prompts) return prompt(turn, state, decision);
  if ((await transaction.waitingRuns(now)).length >= MOST_WAITING) {
    const reason = `${MOST_WAITING} calls already wait for a person, which is the limit. Wait for their answers`;
    const flag = flagBehind(state, decision);
    return refuse(
      turn,
      state,
      decision,
      "too_many_waiting",
      flag ? `${reason}. This one asks because ${flag}` : reason,
    );
  }
  const approval = approvalFor(attempt, run, state, decision, now);
  await transaction.addApproval(approval);
  await record(turn, state, decision, startWaiting(run.tally, now, approval.expires_at), approval);
  return waiting(turn, decision, approval, true);
}

/**
 * Ends a turn with an ask that the client shows itself. The call may run without notice, so it is charged and
 * adds its marks now. Nobody else can answer it.
 */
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

/** Ends a turn by joining the approval that already waits for this very call. */
export async function join(
  turn: Turn,
  state: State,
  decision: Decision,
  approval: Approval,
): Promise<Admission> {
  const { run, now, resumption } = turn;
  if (!resumption?.held)
    await record(turn, state, decision, startWaiting(run.tally, now, approval.expires_at), approval);
  return waiting(turn, decision, approval, false);
}

/** Ends a turn with a refusal. */
export async function refuse(
  turn: Turn,
  state: State,
  decision: Decision,
  why: Refused["why"],
  reason: string,
  approval?: Approval,
): Promise<Refused> {
  const { grant } = (turn.attempt.bounds.policies.at(-1) ?? turn.attempt.policy).agent;
  // This refusal is not recorded, so the watchdog will not see it. It must not reveal any other reason to the
  // model.
  if (isOverrun(turn.run, grant))
    return { kind: "refused", why: "rules", codes: ["over_budget"], reason: overBudget(grant, "steps") };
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

/** Spends the budget, writes the marks and the counts of permits and constraints, and adds the decision to the chain. */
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
  if (allowed) await transaction.counts.add(run.project, call.name, decision.increments ?? [], now);
  const label = labelIn(grants[0], call);
  const entry: Entry = {
    kind: "decision",
    op: recordedOperation(call, secrets),
    under: attempt.bounds.under,
    args: digest,
    destinations: label
      ? recordedDestinations(destinationsOf(label, call.args), secrets, allowed ? undefined : decision)
      : [],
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
