import { setTimeout as sleep } from "node:timers/promises";
import { MastboundError } from "../base/errors.js";
import type { CurrentPolicy, Policy } from "../config/policy.js";
import type { Outcome, Progress } from "../config/toolbox.js";
import type { Admission, Failed, Stopped, Waiting } from "./admission.js";
import { type Attempt, attemptOf, type Reach } from "./attempt.js";
import { documentsOf } from "./documents.js";
import { failureReason, recordedOperation } from "./entries.js";
import { Observer } from "./observer.js";
import { presentProgress } from "./present.js";
import type { Request } from "./request.js";
import { spentBy } from "./run-clock.js";
import { restoredArguments } from "./seal.js";
import { type Caller, Seat } from "./seat.js";
import { type Resumption, settle } from "./settle.js";

const POLL = 150;

/** The powers that a guard is handed. */
export interface GuardParts extends Reach {
  readonly policy: CurrentPolicy;
  readonly caller: Caller;
  /** Told of each new approval. */
  readonly onAsk: (waiting: Waiting) => void;
  /** Told of each failure in full, for the operator. The model is told less. */
  readonly onFailure: (error: unknown) => void;
}

/** What a door may ask of one call. */
export interface CallOptions {
  /** Whether to hold the call, for as long as `approvals.wait` says, while a person answers. */
  readonly hold?: boolean;
  readonly signal?: AbortSignal;
  readonly onProgress?: (progress: Progress) => void;
}

/** How a call ended. */
export type Reply = Stopped | { readonly kind: "done"; readonly request: Request; readonly outcome: Outcome };

/** The one path, for one caller: admit, act, observe. */
export class Guard {
  readonly #parts: GuardParts;
  readonly #observer: Observer;
  readonly #seat: Seat;
  /** The last policy that loaded. While the files hold a mistake, it serves only to record the failures. */
  #policy: Policy;

  constructor(parts: GuardParts) {
    this.#parts = parts;
    this.#policy = parts.policy();
    this.#observer = new Observer(parts.ledger, parts.clock, parts.onFailure);
    this.#seat = new Seat(parts.ledger, this.#observer, parts.caller, parts.clock);
  }

  /** Takes a call all the way. It never throws: whatever breaks before the act is a refusal. */
  async call(request: Request, options: CallOptions = {}): Promise<Reply> {
    return this.#finish(await this.#admit(request), options);
  }

  /** Runs the very call that an approval of this session was asked for. */
  async resume(id: string, options: CallOptions = {}): Promise<Reply> {
    let request: Request;
    try {
      const approval = /^\w{1,40}$/.test(id) ? await this.#parts.ledger.approval(id) : undefined;
      if (approval === undefined || approval.session !== (await this.#seat.session(this.#policy))) {
        throw new MastboundError(
          "not_found",
          "this session has no such approval",
          "Make the call again to ask anew.",
        );
      }
      request = {
        ...approval.ask.sealed.op,
        args: restoredArguments(approval.ask, this.#policy.project.secrets),
      };
    } catch (error) {
      return this.fail(error);
    }
    return this.#finish(await this.#admit(request, { approval: id, held: false }), options);
  }

  /** Records an attempt that broke before any decision, such as a message past a limit. It costs a step. */
  async fail(error: unknown, request?: Request): Promise<Failed> {
    this.#parts.onFailure(error);
    const { secrets } = this.#policy.project;
    const reason = failureReason(error, secrets);
    const op = request && recordedOperation(request, secrets);
    await this.#seat
      .inRun(this.#policy, (transaction, run, now) => {
        const paid = { ...run, tally: { ...run.tally, steps: run.tally.steps + 1 } };
        return transaction.record(paid, [
          { entry: { kind: "failure", op, reason, spent: spentBy(paid, now) }, at: now },
        ]);
      })
      .catch(this.#parts.onFailure);
    return { kind: "failed", reason };
  }

  /** Writes what is still unwritten. */
  close(): Promise<void> {
    return this.#observer.flush();
  }

  /** Steps 1 and 2. It resolves outside the lock, and again if the run is not the one that it assumed. */
  async #admit(request: Request, resumption?: Resumption): Promise<Admission> {
    try {
      const policy = this.#parts.policy();
      this.#policy = policy;
      let attempt: Attempt | undefined;
      for (;;) {
        const resolved =
          attempt ?? (await attemptOf(request, policy, await this.#seat.bounds(policy), this.#parts));
        const settled = await this.#seat.inRun(policy, async (transaction, run, now) => {
          const assumed =
            run.terms.grant === resolved.bounds.digest && run.session === resolved.bounds.session;
          return assumed ? settle({ transaction, run, attempt: resolved, now, resumption }) : undefined;
        });
        if (settled !== undefined && settled.kind !== "needs_documents") {
          if (settled.kind === "waiting" && settled.fresh) this.#parts.onAsk(settled);
          return settled;
        }
        attempt = settled && { ...resolved, documents: await documentsOf(resolved.call, settled.decision) };
      }
    } catch (error) {
      return this.fail(error, request);
    }
  }

  /** Steps 3 and 4. */
  async #finish(first: Admission, { hold, signal, onProgress }: CallOptions): Promise<Reply> {
    const wait = hold ? this.#policy.project.settings.approvals.wait : 0;
    const admitted = await this.#hold(first, this.#parts.clock() + wait, signal);
    if (admitted.kind !== "allowed") return admitted;
    const { attempt, decision, args, timeLeft, run, leaves } = admitted;
    const { call: request, act } = attempt;
    const relay = (progress: Progress) =>
      onProgress?.(presentProgress(progress, request.name, decision.marks.untrusted.length > 0));
    try {
      const outcome = await act(
        args,
        { timeout: timeLeft, signal, onProgress: onProgress && relay },
        { run, marks: leaves },
      );
      return { kind: "done", request, outcome: await this.#observer.observe(admitted, outcome) };
    } catch (error) {
      this.#parts.onFailure(error);
      const reason = "it may have run, but its result is withheld because it could not be recorded";
      return { kind: "done", request, outcome: { kind: "lost", reason } };
    }
  }

  /** Waits for an answer that bears on a held call, and then admits it anew. */
  async #hold(first: Admission, deadline: number, signal: AbortSignal | undefined): Promise<Admission> {
    const { ledger, clock, onFailure } = this.#parts;
    let admitted = first;
    while (admitted.kind === "waiting" && clock() < deadline) {
      await sleep(POLL);
      const { request, approval, answers, expires_at } = admitted;
      const pulse = await ledger.approvalPulse(approval).catch(onFailure);
      if (signal?.aborted) break;
      const unchanged =
        !pulse || (pulse.status === "pending" && pulse.answers === answers && clock() < expires_at);
      if (!unchanged) admitted = await this.#admit(request, { approval, held: true });
    }
    return admitted;
  }
}
