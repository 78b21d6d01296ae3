// How an attempt ends, and what becomes of its approval. The call path looks up the facts and writes the result.
import { isFarPastBudget } from "../budget.js";
import type { Call } from "../call.js";
import { advance, decide } from "../decide.js";
import { type Decision, NOTHING_SHOWN, type Shown } from "../decision.js";
import type { Grant, Grants } from "../grant.js";
import type { Marks } from "../marks.js";
import {
  DENIED,
  HALTED,
  noSuchApproval,
  overBudget,
  tooManyWaiting,
  voidBecause,
  whatChanged,
  withPendingEdit,
} from "../reasons.js";
import type { State } from "../state.js";
import type { ApprovalStatus } from "./answers.js";

/** How many calls of one session may wait for a person at once. */
const MOST_WAITING = 10;

/** The unexpired approval that the run already has for this exact call. */
interface KnownApproval {
  readonly id: string;
  /** Never `used` or `void`: such an approval is not looked up. */
  readonly status: ApprovalStatus;
  /** False if nobody saw its card, because the answer to another card covered it. */
  readonly answered: boolean;
  readonly shown: Shown;
  /** The session's marks when it asked. */
  readonly marks: Marks;
  /** Whether the session has started another run since it asked. */
  readonly ofEarlierRun: boolean;
}

/** Given for an attempt that may run only under an existing approval. */
export interface Resumption {
  /** The approval whose call it runs. If it is left out, whichever one the run has for this exact call. */
  readonly approval?: string;
  /** Whether this is a held call being checked again. Its step was already charged. */
  readonly held: boolean;
}

/** Facts that most calls never need, so they are looked up only on request. */
export interface ApprovalFacts {
  /** How many approvals of the session are pending. */
  readonly waiting: number;
  /** Why the known approval's seal does not hold for this call, if it does not. */
  readonly sealFault?: string;
  /** The status of the approval that a resumption names, if the session has it. */
  readonly resumed?: ApprovalStatus;
}

/** Everything that decides how an attempt ends. */
export interface Situation {
  readonly grants: Grants;
  /** The current grant of the run's own agent. It differs from the acting agent's for a delegate. */
  readonly runGrant: Grant;
  readonly delegated: boolean;
  readonly state: State;
  readonly call: Call;
  readonly approval?: KnownApproval;
  readonly resumption?: Resumption;
  /** Why the call cannot be made whatever the rules say, such as a page that does not parse. */
  readonly fault?: string;
  /** Whether the reviewer has yet to see it. */
  readonly awaitsReview?: boolean;
  /** Whether the files that it names have been read, so that an approval can be sealed to them. */
  readonly hasDocuments: boolean;
  /** Whether the caller's client asks the person itself, and then runs the call without contacting the guard again. */
  readonly prompts?: boolean;
  /** Whether the caller only wants a person asked in advance. Any other end is then left for the real call. */
  readonly onlyAsks?: boolean;
  readonly approvals?: ApprovalFacts;
}

/** Why an attempt was refused. */
export type RefusalCause = "rules" | "cannot" | "denied" | "too_many_waiting" | "no_such_approval";

/** The gate needs more facts. Nothing is written: call it again with them. */
export interface Needs {
  readonly kind: "needs";
  readonly facts: "approvals" | "documents" | "review";
  readonly decision: Decision;
}

/**
 * - `allow`: the call goes ahead.
 * - `ask`: a new approval waits for a person.
 * - `join`: the known approval goes on waiting.
 * - `prompt`: the caller's client asks. The call is paid for and marks now, and its approval is void from the start,
 *   so that nobody else can answer it.
 */
export type Settled = ({ readonly kind: "allow" | "ask" | "join" | "prompt" } | Refusal) & {
  /** The decision, as it is recorded and reported to the caller. */
  readonly decision: Decision;
  /** Whether it gets a record. If not, it costs nothing either. */
  readonly recorded: boolean;
  /** The state after it. */
  readonly after: State;
  /** What becomes of the known approval. Left out if that stays as it is. */
  readonly approval?: "used" | "void";
};

interface Refusal {
  readonly kind: "refuse";
  readonly why: RefusalCause;
}

/** For `onlyAsks`: no person is needed, and nothing is written. */
export interface NotAsked {
  readonly kind: "not_asked";
}

/** How an attempt ends. */
export function endingOf(situation: Situation): Settled | Needs | NotAsked {
  const { call, approval, onlyAsks } = situation;
  // A call that the reviewer stopped stays stopped: a retry must not get the model a second opinion.
  const stopped = call.stopped || approval?.shown.codes.includes("reviewer");
  const ending = settled({ ...situation, call: stopped ? { ...call, stopped } : call });
  return onlyAsks && (ending.kind === "allow" || ending.kind === "refuse") ? { kind: "not_asked" } : ending;
}

/**
 * How a prompted call is confirmed. Its client reports a result only if the person approved, so a result
 * counts as `once`.
 */
export const PROMPT_CONFIRMED = {
  answer: "once",
  approval: "used",
  decision: { verdict: "allow", codes: [], reason: "" },
} as const;

/** The state once a call that asked has gone ahead. */
export function afterGoingAhead(state: State, asked: Decision): State {
  return advance(state, { ...asked, verdict: "allow" });
}

function settled(situation: Situation): Settled | Needs {
  const { grants, state, call, approval, resumption, fault, approvals } = situation;
  const decision = decide(grants, state, call, resumption?.held ? NOTHING_SHOWN : undefined);
  const needs = (facts: Needs["facts"]): Needs => ({ kind: "needs", facts, decision });

  if (resumption && (approval === undefined || approval.id !== (resumption.approval ?? approval.id))) {
    if (approvals === undefined) return needs("approvals");
    const reason = noSuchApproval(resumption.approval, approvals.resumed);
    return refuse(situation, decision, "no_such_approval", reason);
  }
  if (approval?.status === "denied") return refuse(situation, decision, "denied", DENIED);
  // Only for a call that the rules do not refuse, since a fault can tell that something out of scope exists.
  if (fault !== undefined && decision.verdict !== "refuse") {
    if (approval === undefined) return refuse(situation, decision, "cannot", fault);
    return { ...refuse(situation, decision, "cannot", voidBecause(approval.id, fault)), approval: "void" };
  }
  if (approval === undefined && decision.verdict !== "ask") {
    const unreviewed = decision.verdict === "allow" && situation.awaitsReview;
    return unreviewed ? needs("review") : conclude(situation, decision);
  }
  if (call.files.length > 0 && !situation.hasDocuments) return needs("documents");
  if (approvals === undefined) return needs("approvals");
  return approval === undefined
    ? ask(situation, decision, approvals.waiting)
    : underApproval(situation, decision, approval, approvals);
}

/** For a call whose approval is pending or approved. `unaided` is the decision without it. */
function underApproval(
  situation: Situation,
  unaided: Decision,
  { id, status, answered, shown, marks, ofEarlierRun }: KnownApproval,
  { sealFault, waiting }: ApprovalFacts,
): Settled | Needs {
  const { grants, state, call, resumption } = situation;
  // A call that was sealed before a later run began cannot contain what that run read, so its own marks apply.
  const asked = resumption && ofEarlierRun ? { ...state, marks } : state;
  const withYes = decide(grants, asked, call, shown);
  const approved = sealFault === undefined && status === "approved" && answered;
  const pending = status === "pending";
  const decision = approved ? withYes : unaided;

  if (decision.verdict === "allow") {
    if (!approved && situation.awaitsReview) return { kind: "needs", facts: "review", decision };
    return { ...conclude(situation, decision), approval: "used" };
  }
  if (decision.verdict === "refuse")
    return { ...conclude(situation, decision), approval: pending ? undefined : "void" };
  if (pending && sealFault === undefined && withYes.verdict === "allow") {
    const recorded = !resumption?.held;
    return { kind: "join", decision, recorded, after: recorded ? advance(state, decision) : state };
  }
  const reason = `${voidBecause(id, sealFault ?? whatChanged(marks, asked.marks))}. ${decision.reason}`;
  return { ...ask(situation, { ...decision, reason }, pending ? waiting - 1 : waiting), approval: "void" };
}

/** Ends an attempt that the rules allow or refuse. */
function conclude(situation: Situation, decision: Decision): Settled {
  const { grants, state, call, delegated } = situation;
  if (decision.verdict === "allow")
    return { kind: "allow", decision, recorded: true, after: advance(state, decision) };
  // Adds a hint to a refusal if the edited declaration would not refuse the call, but applies only from the
  // next run.
  const widened = grants.length > 1 && !delegated && decide([grants[0]], state, call).verdict !== "refuse";
  return refuse(situation, decision, "rules", widened ? withPendingEdit(decision.reason) : decision.reason);
}

/** Ends an attempt with an ask. `waiting` is how many other calls of the session are waiting. */
function ask(situation: Situation, decision: Decision, waiting: number): Settled {
  const { state, prompts } = situation;
  if (prompts) return { kind: "prompt", decision, recorded: true, after: afterGoingAhead(state, decision) };
  if (waiting >= MOST_WAITING)
    return refuse(situation, decision, "too_many_waiting", tooManyWaiting(MOST_WAITING, state, decision));
  return { kind: "ask", decision, recorded: true, after: advance(state, decision) };
}

function refuse({ state, runGrant }: Situation, given: Decision, why: RefusalCause, reason: string): Settled {
  const decision: Decision = {
    ...given,
    verdict: "refuse",
    codes: why === "rules" ? given.codes : [],
    reason,
  };
  if (!state.halted && !isFarPastBudget(state.spent, runGrant.budget))
    return { kind: "refuse", why, decision, recorded: true, after: advance(state, decision) };
  // This refusal is not recorded, so the watchdog will not see it. It must not reveal any other reason to the
  // model.
  const only = state.halted ? HALTED : overBudget(runGrant, "steps");
  const told: Decision = { ...decision, codes: ["over_budget"], reason: only };
  return { kind: "refuse", why: "rules", decision: told, recorded: false, after: state };
}
