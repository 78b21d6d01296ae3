import { receiptOf } from "../../audit/receipts.js";
import { MastboundError, messageOf } from "../../core/base/errors.js";
import type { Waiting } from "../../core/call/admission.js";
import type { CallOptions, Reply } from "../../core/call/guard.js";
import type { CallRequest } from "../../core/call/request.js";
import { recordedText } from "../../core/chain/entries.js";
import type { Run as StoredRun } from "../../core/chain/rows.js";
import { markUntrusted } from "../../core/fence/envelope.js";
import { labelIn, operationNamed } from "../../core/gate/grant.js";
import { functionHost, homeOf } from "../../core/resolve/tools.js";
import { hearText } from "../../core/sessions/runs.js";
import { finishRun } from "../../core/sessions/sessions.js";
import type { Guard } from "../../host/guard.js";
import { PLAN_TOOL } from "../../replies/names.js";
import { endingOf, type FunctionResult, type HostFunction, outcomeOf } from "./act.js";
import type { Ask, Result, Run, SignedReceipt, ToolDefinition } from "./api.js";
import type { LibraryParts } from "./parts.js";
import { planDefinition } from "./plan.js";
import { endingIn, resultOf, waitingResult } from "./results.js";
import { exactCopy, forHost } from "./values.js";

/** One call of a function. */
export interface FunctionCall {
  readonly tool: string;
  readonly args: unknown;
  readonly signal?: AbortSignal;
  /** The id that a framework gave it. */
  readonly id?: string;
  /**
   * Whether a framework says that it was approved. That is not trusted: it runs only if the ledger has the
   * approval.
   */
  readonly claimed?: boolean;
}

/** The functions that have been wrapped in this process, by name. */
export type Functions = ReadonlyMap<string, HostFunction<unknown>>;

/** A handle on a run. All of the run's state is in the ledger. */
export class LibraryRun implements Run {
  readonly id: string;
  readonly session: string;
  readonly #parts: LibraryParts;
  readonly #functions: Functions;
  readonly #stored: StoredRun;

  constructor(parts: LibraryParts, functions: Functions, stored: StoredRun, session: string) {
    this.id = stored.id;
    this.session = session;
    this.#parts = parts;
    this.#functions = functions;
    this.#stored = stored;
  }

  /** Returns the run if this guard created it, and throws otherwise. A copy, as from JSON, is not accepted. */
  static from(run: unknown, parts: LibraryParts): LibraryRun {
    if (run instanceof LibraryRun && run.#parts === parts) return run;
    const hint = "Pass what this guard's `start` or `rejoin` gave.";
    throw new MastboundError("bad_input", "that is not a run of this guard", hint);
  }

  get planTool(): ToolDefinition | undefined {
    return this.#parts.policy().agent.grant.capabilities.includes("plan") ? planDefinition() : undefined;
  }

  async call(tool: string, args: object = {}, { signal }: { signal?: AbortSignal } = {}): Promise<Result> {
    const fn = this.#functions.get(tool);
    if (fn) return this.perform({ tool, args, signal }, fn);
    const guard = this.#guard();
    const reply = await checked(guard, { tool, args }, (request) => {
      const { project, agent } = this.#parts.policy();
      // A name that is not declared is the model's mistake and not the host's, so the gate refuses it.
      if (functionHost(project, tool) !== undefined && labelIn(agent.grant, request)) throw notWrapped();
      return guard.call(request, { signal });
    });
    return this.#resultOf(reply, endingIn(reply));
  }

  async resume(id: string): Promise<Result> {
    const approval = await this.#parts.ledger.approval(String(id));
    const op = approval?.session === this.#stored.session ? approval.ask.sealed.op : undefined;
    const fn = op && this.#functions.get(op.name);
    if (fn) return this.#performing(fn, (options) => this.#guard().call({ approval: id }, options));
    // Before the approval is spent on a call that could not run.
    if (op?.kind === "tool" && !homeOf(this.#parts.policy().project, op.name)) throw notWrapped();
    const reply = await this.#guard().call({ approval: id });
    return this.#resultOf(reply, endingIn(reply));
  }

  async hear(text: string, source: string, options: { private?: boolean } = {}): Promise<string> {
    const { ledger, policy, clock } = this.#parts;
    const fenced = markUntrusted(text, source);
    const name = recordedText(source, policy().project.secrets);
    await ledger.inSession(this.#stored.session, (transaction) =>
      hearText(transaction, name, options.private !== false, clock()),
    );
    return fenced;
  }

  async end(): Promise<SignedReceipt> {
    const { ledger, clock } = this.#parts;
    await finishRun(ledger, this.#stored, "its host ended it", clock());
    return receiptOf(ledger, (await ledger.run(this.id)) ?? this.#stored);
  }

  /** Puts a call of this function to the gate, runs it if allowed, and records the outcome. */
  perform<Value>(call: FunctionCall, fn: HostFunction<Value>): Promise<Result<Awaited<Value>>> {
    const guard = this.#guard();
    const take = (options: CallOptions) =>
      checked(guard, call, (request) => guard.call(request, { ...options, onlyIfApproved: call.claimed }));
    return this.#performing(fn, (options) => take({ ...options, offered: true, signal: call.signal }), call);
  }

  /** The ask, if this call needs a person. If it does not, nothing has happened, and `perform` decides it. */
  async askAhead(call: FunctionCall): Promise<Ask | undefined> {
    let request: CallRequest;
    try {
      request = requestFor(call);
    } catch {
      return undefined;
    }
    const waiting = await this.#guard().askAhead(request);
    return waiting && this.#announce(waiting, call.id);
  }

  #guard(): Guard {
    return this.#parts.guardFor({
      starter: this.#stored.terms.starter,
      run: this.#stored,
      runsFunctions: true,
    });
  }

  async #performing<Value>(
    fn: HostFunction<Value>,
    take: (options: CallOptions) => Promise<Reply>,
    call?: FunctionCall,
  ): Promise<Result<Awaited<Value>>> {
    let ending: FunctionResult<Awaited<Value>> | undefined;
    const reply = await take({
      perform: async (args, options) => {
        ending = await endingOf(fn, forHost(args, call?.args), options);
        return outcomeOf(ending);
      },
    });
    return this.#resultOf(reply, ending, call?.id);
  }

  async #resultOf<Value>(
    reply: Reply,
    ending?: FunctionResult<Value>,
    call?: string,
  ): Promise<Result<Value>> {
    return reply.kind === "waiting"
      ? waitingResult(await this.#announce(reply, call))
      : resultOf(reply, ending);
  }

  async #announce(waiting: Waiting, call: string | undefined): Promise<Ask> {
    const { linkTo, onAsk, log } = this.#parts;
    const { approval: id, request, codes, reason } = waiting;
    const expires_at = new Date(waiting.expires_at).toISOString();
    const ask = { id, run: this.id, tool: request.name, codes, reason, expires_at, url: linkTo(id), call };
    try {
      if (waiting.fresh) await onAsk?.(ask);
    } catch (error) {
      log(`onAsk failed for ${id}, which still waits: ${messageOf(error)}`);
    }
    return ask;
  }
}

function notWrapped(): MastboundError {
  const hint = "Give it to `guard.wrap` first. A framework's tool is resumed through that framework.";
  return new MastboundError("not_found", "no function of that name is wrapped in this process", hint);
}

function requestFor({ tool, args }: FunctionCall): CallRequest {
  return { ...operationNamed(tool === PLAN_TOOL ? "plan" : tool), args: exactCopy(args, "the call") };
}

/** A call that cannot even be put to the gate is a recorded failure, like any other. */
function checked(
  guard: Guard,
  call: FunctionCall,
  take: (request: CallRequest) => Promise<Reply>,
): Promise<Reply> {
  try {
    return take(requestFor(call));
  } catch (error) {
    return guard.fail(error, { kind: "tool", name: String(call.tool), args: {} });
  }
}
