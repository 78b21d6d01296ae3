import { MastboundError } from "../base/errors.js";
import type { CallRequest } from "../call/request.js";
import type { Run } from "../chain/rows.js";
import { idOf, may } from "../gate/access.js";
import type { Autonomy, Grants } from "../gate/grant.js";
import { narrowToPrincipal } from "../gate/narrow.js";
import type { Principal } from "../gate/state.js";
import type { Ledger, SessionTransaction } from "../ledger.js";
import type { Policy } from "../ports.js";
import type { ModelBudget } from "../spending/model-budget.js";
import { grantDigest, openRun, startRun } from "./runs.js";
import { isOfAgent, ownerOf, standingSession } from "./sessions.js";

/** Who makes the calls. The host sets this, and the model cannot change it. */
export interface Caller<P extends Policy = Policy> {
  readonly starter: Principal;
  /**
   * The run that the host started. If it is missing, the caller is an MCP client without hooks, with one
   * lasting session.
   */
  readonly run?: Pick<Run, "id" | "session">;
  /** Whether it runs functions of its own. An MCP client does not. */
  readonly runsFunctions?: boolean;
  /** Given when a model that Mastbound drives chooses the calls. */
  readonly driver?: Driver<P>;
}

/** The extra checks that apply when Mastbound itself drives the model. */
export interface Driver<P extends Policy> {
  /** The name of the model's route. */
  readonly route: string;
  /** The autonomy that the model has earned for an agent, as that is declared now. */
  readonly earned: (policy: P) => Promise<Autonomy>;
  /** Asks the reviewer, if there is one. If this throws, the call fails. */
  readonly review?: (action: CallRequest, goal: string, payer: ReviewPayer<P>) => Promise<"pass" | "stop">;
}

/** The run's own agent, who pays for a review, and the signal of the call under review. */
interface ReviewPayer<P extends Policy> {
  readonly effectiveGrants: EffectiveGrants<P>;
  readonly modelBudget: ModelBudget;
  readonly signal?: AbortSignal;
}

/** The grants that apply to a call, and its session and principal, as read before the session is locked. */
export interface EffectiveGrants<P extends Policy = Policy> {
  /** The declaration as it stands now and, if that differs, as it stood when the run began. */
  readonly grants: Grants;
  /** The digest of the grant that the run began with. */
  readonly digest: string;
  readonly session: string;
  readonly owner: string;
  readonly starter: Principal;
  /** The agent that acts, and then each supervisor above it. */
  readonly policies: readonly [P, ...P[]];
  /** For a delegate: the number of the record that handed it the work. */
  readonly under?: number;
}

/** Finds a caller's session and run. Its cache only saves look-ups: each value is checked again under the lock. */
export class SessionBinding<P extends Policy = Policy> {
  readonly #ledger: Ledger;
  readonly #caller: Omit<Caller, "driver">;
  readonly #clock: () => number;
  #session?: string;
  #startedWith?: string;
  #remembered?: EffectiveGrants<P> & { readonly policy: P };

  constructor(ledger: Ledger, caller: Omit<Caller, "driver">, clock: () => number) {
    this.#ledger = ledger;
    this.#caller = caller;
    this.#clock = clock;
  }

  /** The caller's session, looked up afresh. */
  async session(policy: Policy): Promise<string> {
    const { run, starter } = this.#caller;
    const standing = () =>
      standingSession(this.#ledger, ownerOf(policy, idOf(starter)), this.#clock(), starter.credential?.id);
    this.#session = run?.session ?? (await standing()).id;
    return this.#session;
  }

  /**
   * Returns the current grant and the one that the run began with. A call must pass both, so an edit only
   * narrows a run.
   */
  async effectiveGrants(policy: P): Promise<EffectiveGrants<P>> {
    const session = this.#session ?? (await this.session(policy));
    const known = this.#remembered;
    if (known?.policy === policy && known.digest === this.#startedWith && known.session === session)
      return known;
    const { starter } = this.#caller;
    const current = narrowToPrincipal(policy.agent.grant, starter);
    const now = grantDigest(current);
    const digest = this.#startedWith ?? now;
    const grants: Grants = digest === now ? [current] : [current, await this.#ledger.grant(digest)];
    this.#remembered = { policy, grants, digest, session, owner: idOf(starter), starter, policies: [policy] };
    return this.#remembered;
  }

  /** Locks the caller's session and runs `work` in its run. An MCP client without hooks gets a new run when needed. */
  async inRun<T>(
    policy: Policy,
    work: (transaction: SessionTransaction, run: Run, now: number) => Promise<T>,
  ): Promise<T> {
    for (
      let session = this.#session ?? (await this.session(policy));
      ;
      session = await this.session(policy)
    ) {
      const done = await this.#ledger.inSession(session, async (transaction) => {
        const now = this.#clock();
        const run = await this.#runIn(transaction, policy, now);
        if (run === undefined) return undefined;
        this.#startedWith = run.terms.grant;
        return { value: await work(transaction, run, now) };
      });
      if (done) return done.value;
    }
  }

  /**
   * Returns the caller's run, or undefined if its lasting session was closed, or its agent replaced, since
   * the look-up.
   */
  async #runIn(transaction: SessionTransaction, policy: Policy, now: number): Promise<Run | undefined> {
    const { starter, run: named } = this.#caller;
    const current = isOfAgent(transaction.session, policy);
    if (named === undefined) {
      if (transaction.session.closed_at !== null || !current) return undefined;
      return (await openRun(transaction, now)) ?? startRun(transaction, policy, { starter }, now);
    }
    const run = await transaction.run(named.id);
    if (
      run === undefined ||
      !current ||
      run.agent !== policy.agent.grant.agent ||
      !may(starter, { kind: "drive run", starter: run.terms.starter })
    ) {
      throw new MastboundError("not_found", `this caller has no run ${named.id}`, "Start one.");
    }
    if (run.ended_at === null) return run;
    throw new MastboundError("bad_input", `the run ${named.id} has ended`, "Start another.");
  }
}
