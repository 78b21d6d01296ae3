import { setTimeout as sleep } from "node:timers/promises";
import { canonical, sha256 } from "../base/digest.js";
import { MastboundError } from "../base/errors.js";
import { MESSAGE_BYTES, NESTING_LEVELS, nestsDeeperThan, tooDeep, tooLarge } from "../base/limits.js";
import type { CurrentPolicy, Policy } from "../config/policy.js";
import { homeOf } from "../config/project.js";
import type { LiveTool, Outcome, Progress, Toolbox } from "../config/toolbox.js";
import { labelIn } from "../gate/grant.js";
import { sameJson } from "../gate/json.js";
import type { Ledger } from "../ledger/ledger.js";
import type { Admission, Allowed, Failed, Stopped, Waiting } from "./admission.js";
import type { Attempt } from "./asks.js";
import { documentsOf } from "./documents.js";
import { failureReason, recordedOperation } from "./entries.js";
import { Observer } from "./observer.js";
import { presentProgress } from "./present.js";
import type { Request } from "./request.js";
import { pinnedDefinition, resolveCall, whereaboutsIn } from "./resolve.js";
import { spentBy } from "./run-clock.js";
import { restoredArguments } from "./seal.js";
import { type Caller, Seat } from "./seat.js";
import { type Resumption, settle } from "./settle.js";

const POLL = 150;

/** The powers that a guard is handed. */
export interface GuardParts {
  readonly ledger: Ledger;
  readonly policy: CurrentPolicy;
  readonly toolbox: Toolbox;
  readonly caller: Caller;
  /** The state folder, which no tool may touch. */
  readonly home: string;
  readonly clock: () => number;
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

type Admitted = Stopped | (Allowed & { readonly tool?: LiveTool });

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

  async #admit(request: Request, resumption?: Resumption): Promise<Admitted> {
    try {
      const policy = this.#parts.policy();
      this.#policy = policy;
      const text = argumentText(request);
      const definition = pinnedDefinition(policy, request);
      const tool = definition && (await this.#reach(policy, request));
      const whereabouts = whereaboutsIn(policy, request, this.#parts.home);
      const unpinned = whereabouts.unpinned || (tool !== undefined && !sameJson(tool.definition, definition));
      const admission = await this.#settle(policy, resumption, (grants) => {
        const call = resolveCall(request, grants, { ...whereabouts, unpinned });
        return { policy, grants, call, definition, digest: sha256(text), size: text.length };
      });
      if (admission.kind === "waiting" && admission.fresh) this.#parts.onAsk(admission);
      return admission.kind === "allowed" ? { ...admission, tool } : admission;
    } catch (error) {
      return this.fail(error, request);
    }
  }

  /** Only a declared tool's integration is started. */
  #reach({ project, agent }: Policy, request: Request): Promise<LiveTool> | undefined {
    const home = labelIn(agent.grant, request) && homeOf(project, request.name);
    return home && this.#parts.toolbox.reach(project, home.integration, home.name, request.args);
  }

  /** Resolves outside the lock, and again if the run turns out to be bound otherwise than was assumed. */
  async #settle(
    policy: Policy,
    resumption: Resumption | undefined,
    resolve: (grants: Attempt["grants"]) => Attempt,
  ): Promise<Admission> {
    let bounds = await this.#seat.bounds(policy);
    let attempt = resolve(bounds.grants);
    for (;;) {
      const settled = await this.#seat.inRun(policy, async (transaction, run, now) =>
        run.terms.grant === bounds.digest
          ? settle({ transaction, run, attempt, now, resumption })
          : undefined,
      );
      if (settled === undefined) {
        bounds = await this.#seat.bounds(policy);
        attempt = resolve(bounds.grants);
      } else if (settled.kind === "needs_documents") {
        attempt = { ...attempt, documents: await documentsOf(attempt.call, settled.decision) };
      } else {
        return settled;
      }
    }
  }

  async #finish(first: Admitted, { hold, signal, onProgress }: CallOptions): Promise<Reply> {
    const wait = hold ? this.#policy.project.settings.approvals.wait : 0;
    const admitted = await this.#hold(first, this.#parts.clock() + wait, signal);
    if (admitted.kind !== "allowed") return admitted;
    const { request, args, timeLeft, marks, tool } = admitted;
    const relay = (progress: Progress) =>
      onProgress?.(presentProgress(progress, request.name, marks.untrusted.length > 0));
    const outcome: Outcome = tool
      ? await tool.act(args, { timeout: timeLeft, signal, onProgress: onProgress && relay })
      : { kind: "lost", reason: "nothing here serves it" };
    try {
      return { kind: "done", request, outcome: await this.#observer.observe(admitted, outcome) };
    } catch (error) {
      this.#parts.onFailure(error);
      const reason = "it ran, but its result is withheld because it could not be recorded";
      return { kind: "done", request, outcome: { kind: "lost", reason } };
    }
  }

  /** Waits for an answer that bears on a held call, and then admits it anew. */
  async #hold(first: Admitted, deadline: number, signal: AbortSignal | undefined): Promise<Admitted> {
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

/** The arguments as RFC 8785 JSON, unless they are past a limit or cannot be sealed. */
function argumentText({ args }: Request): string {
  if (nestsDeeperThan(args, NESTING_LEVELS)) throw tooDeep("the call");
  let text: string;
  try {
    text = canonical(args);
  } catch (cause) {
    const message = "the call holds half of a Unicode character, or a number out of range";
    throw new MastboundError("bad_input", message, "Send well-formed text and finite numbers.", { cause });
  }
  if (text.length > MESSAGE_BYTES) throw tooLarge("the call", MESSAGE_BYTES);
  return text;
}
