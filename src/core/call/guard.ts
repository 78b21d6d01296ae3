import { awaitApproval } from "../approvals/waiting.js";
import { MastboundError } from "../base/errors.js";
import { Outage } from "../base/outage.js";
import { failureReason, isOverrun, recordedOperation } from "../chain/entries.js";
import { restoredObservation } from "../chain/stored.js";
import { noteChanges, readyFilesForPrompt, type UndoParts } from "../files/undoable.js";
import { type Lease, underLocks, withCommandsSuspended } from "../files/workspace-lock.js";
import type { Resumption } from "../gate/approvals/ending.js";
import { extended } from "../gate/extended.js";
import { UNCONFINED_SHELL } from "../gate/unconfined.js";
import type { ActOptions, CurrentPolicy, Outcome, Policy, Prepared, Progress } from "../ports.js";
import { type Attempt, attemptOf, type ResolverPorts } from "../resolve/attempt.js";
import { documentsOf } from "../resolve/documents.js";
import { fileUseOf } from "../resolve/resolve.js";
import { functionHost } from "../resolve/tools.js";
import { spentBy } from "../sessions/run-clock.js";
import { type Caller, type EffectiveGrants, SessionBinding } from "../sessions/session-binding.js";
import type { ModelBudget } from "../spending/model-budget.js";
import { runBudget } from "../spending/spending.js";
import { act, type Reply } from "./act.js";
import type { Admission, Failed, Ticket, Waiting } from "./admission.js";
import { callAllowedBy, requestAskedIn } from "./claims.js";
import { type Handover, handedDown, recordedHandover } from "./delegation.js";
import type { Instrumentation } from "./instrumentation.js";
import { type ObserverParts, observe, withheld } from "./observer.js";
import { afterRefusal } from "./refusals.js";
import type { CallRequest } from "./request.js";
import { settle, settleIfItAsks } from "./settle.js";
import type { Turn } from "./turn.js";

export type { Reply };

/** The dependencies of a guard. */
export interface GuardParts<P extends Policy> extends ResolverPorts<P>, ObserverParts, UndoParts {
  readonly policy: CurrentPolicy<P>;
  readonly caller: Caller<P>;
  /** Notified of each new approval. */
  readonly onAsk: (waiting: Waiting) => void;
  readonly instrumentation?: Instrumentation<Reply>;
  /** If true, the guard writes nothing to the state folder, and so takes no lock there. */
  readonly inMemory?: boolean;
}

/** A new call, or the id of an approval in this session whose call is to run. */
export type Submission = CallRequest | { readonly approval: string };

/** Options that a door can set for one call. */
export interface CallOptions {
  /** Whether to hold the call, for as long as `approvals.wait` says, while a person answers. */
  readonly hold?: boolean | ((waiting: Waiting) => boolean);
  /** Whether the caller's credential is still good. A held call goes on only if it is. */
  readonly stands?: () => Promise<boolean>;
  /** Whether the caller asks the person itself, and then runs the call without contacting the guard again. */
  readonly prompts?: boolean;
  /** Whether the caller's own client or host offered this tool to the model, whatever the declaration holds. */
  readonly offered?: boolean;
  /** Run the call only if it is already approved. For a caller that has the call but not its approval's id. */
  readonly onlyIfApproved?: boolean;
  readonly signal?: AbortSignal;
  readonly onProgress?: (progress: Progress) => void;
  /** Runs a function of the caller's own as step 3, so that there is no `go_ahead`. */
  readonly perform?: Attempt["act"];
  /**
   * Keeps the workspace lock, so that checked paths cannot change, until the caller with the ticket has run
   * the call.
   */
  readonly lease?: Lease;
  /** Whether all of the session's calls come from this machine, even if its ledger has replicas. */
  readonly onOneMachine?: boolean;
}

/** `prepared` is set for a call submitted by a running built-in. It shares that built-in's lock and checkpoint. */
type Options = CallOptions & { readonly prepared?: Prepared };

/** Takes one caller's calls through the gate: it decides each, runs it if allowed, and records the outcome. */
export class Guard<P extends Policy> {
  readonly #parts: GuardParts<P>;
  readonly #sessionBinding: SessionBinding<P>;
  /** The chain of delegations from the run's own agent down to the acting agent. */
  readonly #handovers: readonly Handover<P>[];
  /** The guard of the run's own agent, who pays for reviews. */
  readonly #top: Guard<P>;
  /** The last policy that loaded. While the files are invalid, it is used only to record the failures. */
  #policy: P;

  /** Only `delegated` passes `above`. */
  constructor(parts: GuardParts<P>, above?: { readonly guard: Guard<P>; readonly handover: Handover<P> }) {
    this.#parts = parts;
    this.#policy = parts.policy();
    this.#sessionBinding = new SessionBinding(parts.ledger, parts.caller, parts.clock);
    this.#top = above ? above.guard.#top : this;
    this.#handovers = above ? [...above.guard.#handovers, above.handover] : [];
  }

  /** The guard for the delegate that a ticket handed work to. It shares this one's session, run and budget. */
  async delegated({ run, seq }: Ticket): Promise<Guard<P>> {
    const { ledger, caller, agents } = this.#parts;
    if (agents === undefined || run !== caller.run?.id) {
      throw new MastboundError("not_found", "that work was not delegated in this run", "Use its own guard.");
    }
    const recorded = await recordedHandover(ledger, run, seq, this.#handovers.at(-1)?.seq);
    const { policy, builtIns } = agents(recorded.grant.agent);
    return new Guard({ ...this.#parts, builtIns }, { guard: this, handover: { ...recorded, policy } });
  }

  /** Returns the grants that apply to this caller now, including any narrowing by delegation. */
  async effectiveGrants(): Promise<EffectiveGrants<P>> {
    this.#policy = this.#parts.policy();
    return this.#handovers.reduce(handedDown, await this.#sessionBinding.effectiveGrants(this.#policy));
  }

  /** Decides a call and, if it is allowed, runs it. Never throws: an error before the tool runs stops the call. */
  async call(submission: Submission, options: CallOptions = {}): Promise<Reply> {
    if (!("approval" in submission)) {
      const resumption = options.onlyIfApproved ? { held: false } : undefined;
      const steps = async () => this.#hold(await this.#attempt(submission, options, resumption), options);
      const { lease, signal } = options;
      if (lease === undefined || submission.name !== UNCONFINED_SHELL) return steps();
      const call = { home: this.#parts.home, workspace: this.#grant.workspace, lease, signal };
      return withCommandsSuspended(call, steps).catch((error) => this.fail(error, submission));
    }
    const { approval } = submission;
    let request: CallRequest;
    try {
      const session = await this.#sessionBinding.session(this.#policy);
      request = await requestAskedIn(this.#parts.ledger, session, approval, this.#policy.project.secrets);
    } catch (error) {
      return this.fail(error);
    }
    return this.#hold(await this.#attempt(request, options, { approval, held: false }), options);
  }

  /** Creates an approval now, if the call needs one. Any other verdict is not recorded, and is left to `call`. */
  async askAhead(request: CallRequest): Promise<Waiting | undefined> {
    const admitted = await this.#admit(request, settleIfItAsks).catch(() => undefined);
    return admitted?.kind === "waiting" ? admitted : undefined;
  }

  /** Step 4 for a function that the caller ran. Only the returned outcome may be shown to the model. */
  async report(ticket: Ticket, outcome: Outcome): Promise<Outcome> {
    const { ledger, caller } = this.#parts;
    const allowed = await callAllowedBy(ledger, ticket, caller.starter);
    const { grants } = await this.effectiveGrants().catch(() =>
      this.#sessionBinding.effectiveGrants(this.#policy),
    );
    const call = {
      ...allowed,
      reported: true,
      observation: restoredObservation(allowed.observation, this.#policy.project.secrets),
    };
    if (call.observation.stores)
      await noteChanges(this.#parts, call.run, [`${call.seq}`, call.approval ?? ""]);
    return observe(this.#parts, call, grants, outcome).catch((error) => withheld(this.#parts, error));
  }

  /** Records an attempt that broke before any decision, such as a message past a limit. It costs a step. */
  async fail(error: unknown, request?: CallRequest): Promise<Failed> {
    this.#parts.onFailure(error);
    const { secrets } = this.#policy.project;
    const reason = failureReason(error, secrets);
    // To try to record it would only make the caller wait for the database again.
    if (error instanceof Outage) return { kind: "failed", reason };
    const op = request && recordedOperation(request, secrets);
    await this.#sessionBinding
      .inRun(this.#policy, async (transaction, run, now) => {
        if (isOverrun(run, this.#policy.agent.grant, now)) return;
        const tally = await afterRefusal(transaction, run.tally, this.#policy, now);
        const paid = { ...run, tally: { ...tally, steps: tally.steps + 1 } };
        await transaction.record(paid, [
          { entry: { kind: "failure", op, reason, spent: spentBy(paid, now) }, at: now },
        ]);
      })
      .catch(this.#parts.onFailure);
    return { kind: "failed", reason };
  }

  /** Pays for requests to a model from the caller's run, and from its caps. */
  get modelBudget(): ModelBudget {
    const { instrumentation, caller } = this.#parts;
    const modelBudget = runBudget(this.#sessionBinding, () => this.effectiveGrants(), this.#parts);
    return (
      instrumentation?.modelBudget(modelBudget, { agent: this.#grant.agent, run: caller.run?.id }) ??
      modelBudget
    );
  }

  get #grant() {
    return this.#handovers.at(-1)?.grant ?? this.#policy.agent.grant;
  }

  #attempt(request: CallRequest, options: Options, resumption?: Resumption): Promise<Reply> {
    const { instrumentation, caller } = this.#parts;
    const attempt = () => this.#inTurn(request, options, resumption);
    return (
      instrumentation?.attend(attempt, () => ({ grant: this.#grant, request, run: caller.run?.id })) ??
      attempt()
    );
  }

  /** Runs all four steps, holding the file locks so that no other call can redirect a path after it was checked. */
  async #inTurn(request: CallRequest, options: Options, resumption?: Resumption): Promise<Reply> {
    const steps = async (effectiveGrants?: EffectiveGrants<P>, onSandbox?: ActOptions["onSandbox"]) => {
      const settling = (turn: Turn) =>
        settle(
          extended(turn, {
            resumption,
            prompts: options.prompts,
            offered: options.offered,
            performs: options.perform !== undefined,
          }),
        );
      const admitted = await this.#admit(request, settling, effectiveGrants, options).catch((error) =>
        this.fail(error, request),
      );
      if (admitted.kind !== "allowed") return admitted;
      const { hold, stands, signal, onProgress, perform, prepared } = options;
      const { kind, name } = admitted.attempt.call;
      return act(this.#parts, admitted, {
        signal,
        onProgress,
        onSandbox,
        perform,
        isNested: prepared !== undefined,
        submit: (args, prepared) => this.#submit({ kind, name, args }, { hold, stands, signal, prepared }),
      });
    };
    try {
      const effectiveGrants = await this.effectiveGrants();
      const use = options.prepared ? undefined : fileUseOf(request, effectiveGrants.grants, this.#policy);
      if (use === undefined) return await steps(effectiveGrants);
      const { ledger, home, inMemory } = this.#parts;
      if (inMemory) return await ledger.fileLock.take(effectiveGrants.session, use, () => steps());
      return await underLocks(ledger, { ...options, home, effectiveGrants, request, use }, (onSandbox) =>
        steps(undefined, onSandbox),
      );
    } catch (error) {
      return this.fail(error, request);
    }
  }

  /** Steps 1 and 2. It resolves outside the lock, and again if the run is not the one that it assumed. */
  async #admit(
    request: CallRequest,
    settling: typeof settle,
    effectiveGrants?: EffectiveGrants<P>,
    { prepared, signal }: Options = {},
  ): Promise<Admission> {
    let attempt = await this.#resolve(request, prepared, effectiveGrants);
    for (;;) {
      const settled = await this.#settle(attempt, settling);
      if (settled === undefined) {
        attempt = await this.#resolve(request, prepared);
      } else if (settled.kind === "needs_documents") {
        attempt = { ...attempt, documents: await documentsOf(attempt.call, settled.decision) };
      } else if (settled.kind === "needs_review") {
        const payer = {
          effectiveGrants: await this.#top.effectiveGrants(),
          modelBudget: this.#top.modelBudget,
          signal,
        };
        const stopped = (await this.#parts.caller.driver?.review?.(request, settled.goal, payer)) !== "pass";
        // Resolved anew, since a review takes long enough for files and declarations to change.
        const fresh = await this.#resolve(request, prepared);
        attempt = { ...fresh, call: { ...fresh.call, stopped }, awaitsReview: false };
      } else {
        if (settled.kind === "waiting" && settled.fresh) this.#parts.onAsk(settled);
        if (settled.kind === "waiting" && settled.ticket)
          await readyFilesForPrompt(this.#parts, attempt, settled.ticket.run, settled.approval);
        return settled;
      }
    }
  }

  async #resolve(request: CallRequest, prepared?: Prepared, known?: EffectiveGrants<P>): Promise<Attempt> {
    const effectiveGrants = known ?? (await this.effectiveGrants());
    const { runsFunctions, driver } = this.#parts.caller;
    if (!runsFunctions && functionHost(this.#policy.project, request.name) !== undefined) {
      throw new MastboundError(
        "bad_input",
        "that function belongs to another program",
        "Call it through that program.",
      );
    }
    const ports = prepared ? { ...this.#parts, builtIns: async () => prepared } : this.#parts;
    return attemptOf(request, effectiveGrants, ports, driver);
  }

  /** Runs `settling` with the session locked. Returns undefined if the session or grant changed since resolving. */
  #settle(attempt: Attempt, settling: typeof settle) {
    const { digest, session, policies } = attempt.effectiveGrants;
    return this.#sessionBinding.inRun(policies.at(-1) ?? attempt.policy, async (transaction, run, now) =>
      run.terms.grant === digest && run.session === session
        ? settling({ transaction, run, attempt, now })
        : undefined,
    );
  }

  /** Takes a call that a running built-in submits, and returns why it was stopped, if it was. */
  async #submit(request: CallRequest, options: Options): ReturnType<NonNullable<ActOptions["submit"]>> {
    const reply = await this.#hold(await this.#attempt(request, options), options);
    if (reply.kind === "waiting") return { reason: reply.reason, approval: reply.approval };
    return "reason" in reply ? { reason: reply.reason } : undefined;
  }

  /** Holds a waiting call until a relevant answer arrives, and then attempts it again. */
  async #hold(first: Reply, options: Options): Promise<Reply> {
    const { ledger, clock, onFailure, instrumentation } = this.#parts;
    const { hold, stands } = options;
    const holds = first.kind === "waiting" && (typeof hold === "function" ? hold(first) : hold);
    const deadline = clock() + (holds ? this.#policy.project.settings.approvals.wait : 0);
    let reply = first;
    const wait = { clock, deadline, signals: [options.signal, instrumentation?.stopping], onFailure };
    while (reply.kind === "waiting" && (await awaitApproval(ledger, reply, wait))) {
      const { request, approval } = reply;
      if (stands && !(await stands().catch(onFailure))) break;
      reply = await this.#attempt(request, options, { approval, held: true });
    }
    return reply;
  }
}
