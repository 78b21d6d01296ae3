import { MastboundError } from "../../core/base/errors.js";
import type { Waiting } from "../../core/call/admission.js";
import type { CallOptions, Reply, Submission } from "../../core/call/guard.js";
import type { CallRequest } from "../../core/call/request.js";
import type { Revalidator } from "../../core/call/revalidator.js";
import type { Outcome } from "../../core/ports.js";
import type { ModelBudget } from "../../core/spending/model-budget.js";
import type { Guard } from "../../host/guard.js";
import { UnderWay } from "../../platform/under-way.js";
import type { ProgramContext } from "../model/drive.js";
import { budgetSpent } from "../model/endings.js";

/** How long the end of a run waits for calls that it has cancelled. */
export const LAST_CALLS = 10_000;

const CANNOT_GO_ON = "the run cannot go on";

/** What it takes to watch a program's calls. */
export interface WatchedParts {
  readonly guard: Guard;
  readonly revalidator: Revalidator;
  readonly runContext: ProgramContext;
  readonly agent: string;
  /** Throws if the program may not hear from this route's model. */
  readonly onModel: (route: string) => Promise<void>;
  readonly stop: (why: unknown) => void;
  /** Fires when the program has ended. */
  readonly ended: AbortSignal;
}

/** The guard that a program calls. It revalidates the run before each call, and again before returning the result. */
export class WatchedCalls {
  readonly #parts: WatchedParts;
  readonly #underWay = new UnderWay();
  readonly #shown = new Set<string>();

  constructor(parts: WatchedParts) {
    this.#parts = parts;
  }

  get modelBudget(): ModelBudget {
    const { guard, onModel, stop } = this.#parts;
    return {
      async reserve(route, demand) {
        try {
          await onModel(route.name);
        } catch (error) {
          stop(error);
          throw new MastboundError("not_allowed", CANNOT_GO_ON, "Its ending says why.");
        }
        return guard.modelBudget.reserve(route, demand);
      },
    };
  }

  call(submission: Submission, options: CallOptions = {}): Promise<Reply> {
    return this.#underWay.add(this.#watched(submission, options));
  }

  /** Records how a call ended that was given a ticket, as a connection is. */
  async report({ request, ticket }: Extract<Reply, { kind: "go_ahead" }>, outcome: Outcome): Promise<void> {
    const { guard, stop } = this.#parts;
    try {
      await this.#ended(request, { kind: "done", request, outcome: await guard.report(ticket, outcome) });
    } catch (error) {
      stop(error);
    }
  }

  /** Settles when no call is in progress. */
  async settled(): Promise<void> {
    await this.#underWay.endsWithin(LAST_CALLS);
  }

  async #watched(submission: Submission, options: CallOptions): Promise<Reply> {
    const { guard, revalidator, runContext, stop, ended } = this.#parts;
    const answered = new AbortController();
    const hold = (waiting: Waiting) => {
      if (!this.#shown.has(waiting.approval))
        runContext.wait?.(waiting.approval, AbortSignal.any([ended, answered.signal]));
      this.#shown.add(waiting.approval);
      return typeof options.hold === "function" ? options.hold(waiting) : options.hold === true;
    };
    try {
      await revalidator.look();
      // Progress is not passed on, since it would arrive before the run has been revalidated.
      const reply = await guard.call(submission, { ...options, hold, onProgress: undefined });
      if (reply.kind !== "waiting") answered.abort();
      const asked = "approval" in submission ? undefined : submission;
      if (reply.kind !== "go_ahead") await this.#ended("request" in reply ? reply.request : asked, reply);
      return reply;
    } catch (error) {
      stop(error);
      return { kind: "failed", reason: CANNOT_GO_ON };
    }
  }

  async #ended(request: CallRequest | undefined, reply: Reply): Promise<void> {
    const { revalidator, runContext, agent, stop } = this.#parts;
    const { grants, state } = await revalidator.look();
    if (request) runContext.tell?.({ kind: "call", request, reply, agent, depth: 0 });
    // Otherwise it could go on being refused, and recorded, for as long as it has time.
    const spent = grants.find(({ budget }) => state.spent.steps > budget.steps);
    if (spent && reply.kind !== "done") stop(budgetSpent(spent, "steps"));
  }
}
