// One agent's loop in a run: the model responds, the guard handles each call, and the model gets the results.
import { MastboundError } from "../../core/base/errors.js";
import type { Ticket } from "../../core/call/admission.js";
import type { Reply } from "../../core/call/guard.js";
import type { CallRequest } from "../../core/call/request.js";
import { markUntrusted } from "../../core/fence/envelope.js";
import type { Budget, Spent } from "../../core/gate/budget.js";
import type { ModelBudget } from "../../core/spending/model-budget.js";
import type { EffectiveGrants, Guard } from "../../host/guard.js";
import type { BusyWait } from "../../models/failure.js";
import type { DrivenRunState } from "../../store/runner/driven-runs.js";
import { checkBudget, RunOver, TooLarge } from "./endings.js";
import { type RunLease, RunReleased } from "./lease.js";
import { isBlank, messagesOf, resultLine, systemText, textOutcome } from "./messages.js";
import { Offer } from "./offer.js";
import type { ChosenCall, Line } from "./transcript.js";
import type { ModelPrompt, ModelTurn } from "./turn.js";

/** A live event of a run. `depth` is the number of supervisors above the agent. */
export type RunEvent = { readonly agent: string; readonly depth: number } & (
  | { readonly kind: "spent"; readonly spent: Spent; readonly budget: Budget }
  | { readonly kind: "said" }
  | { readonly kind: "busy"; readonly wait: BusyWait }
  | { readonly kind: "text"; readonly text: string }
  | { readonly kind: "call"; readonly request: CallRequest; readonly reply: Reply }
);

/** Who pays for a turn, and what the run had spent before it. */
export interface Payer {
  readonly effectiveGrants: EffectiveGrants;
  readonly modelBudget: ModelBudget;
  readonly spent: Spent;
}

/** Asks a model for its next turn. */
export type AskModel = (asking: ModelPrompt, payer: Payer) => Promise<ModelTurn>;

/** The context that every agent in one run shares. */
export interface RunContext {
  readonly run: string;
  readonly lease: RunLease;
  /** The transcript of the chat's earlier runs. Only the run's own agent sees it. */
  readonly earlier: readonly Line[];
  readonly signal: AbortSignal;
  /** Fires when this process should release the run, after the current step. */
  readonly leaving?: AbortSignal;
  /** Asks the model. A script has none. */
  readonly ask?: AskModel;
  /** What the run has spent. It throws if the run may not go on. */
  readonly spent: () => Promise<Spent>;
  /** Settles once a person has answered. */
  readonly answered: (approval: string) => Promise<void>;
  readonly tell: (event: RunEvent) => void;
}

/** Runs one agent until it answers. Its only state is the transcript, so it can resume at any line. */
export class AgentLoop {
  readonly #runContext: RunContext;
  readonly #guard: Guard;
  readonly #under: number | undefined;

  constructor(runContext: RunContext, guard: Guard, under?: number) {
    this.#runContext = runContext;
    this.#guard = guard;
    this.#under = under;
  }

  async answer(): Promise<string> {
    for (;;) {
      const spent = await this.#runContext.spent();
      const effectiveGrants = await this.#guard.effectiveGrants();
      const lines = this.#runContext.lease.linesOf(this.#under);
      const last = lines.at(-1);
      const call = nextCall(lines);
      if (last?.kind === "said" && last.incomplete)
        throw new RunOver("model_failed", "the model's reply was not finished");
      if (last?.kind === "too_large")
        throw new RunOver("model_failed", "the request to the model was too large");
      if (last?.kind === "said") return last.text;
      this.#runContext.leaving?.throwIfAborted();
      if (call) await this.#make(call, last, effectiveGrants);
      else await this.#listen(lines, effectiveGrants, spent);
    }
  }

  async #listen(lines: readonly Line[], effectiveGrants: EffectiveGrants, spent: Spent): Promise<void> {
    const { ask, earlier, signal, tell } = this.#runContext;
    if (ask === undefined) return this.#add(effectiveGrants, [{ kind: "said", text: "" }]);
    checkBudget(effectiveGrants.grants, spent);
    const speaker = speakerOf(effectiveGrants);
    tell({
      ...speaker,
      kind: "spent",
      spent,
      budget: (effectiveGrants.grants.at(-1) ?? effectiveGrants.grants[0]).budget,
    });
    const { route } = this.#runContext.lease.state;
    let heard = "";
    const asking: ModelPrompt = {
      system: systemText(effectiveGrants.policies[0]),
      messages: messagesOf(this.#under === undefined ? [...earlier, ...lines] : lines, route),
      tools: new Offer(effectiveGrants).tools,
      signal,
      onBusy: (wait) => tell({ ...speaker, kind: "busy", wait }),
      onText(text) {
        heard += text;
        tell({ ...speaker, kind: "text", text });
      },
    };
    const { text, calls, reasoning } = await ask(asking, {
      effectiveGrants,
      spent,
      modelBudget: this.#guard.modelBudget,
    }).catch(async (error) => {
      // A run that is left to another process is asked again there.
      if (heard.trim() !== "" && !(signal.reason instanceof RunReleased))
        await this.#add(effectiveGrants, [{ kind: "said", text: heard, incomplete: true }]);
      if (error instanceof TooLarge && this.#under === undefined)
        await this.#add(effectiveGrants, [{ kind: "too_large" }]);
      // A request that ran out of time fails like any other, but it is the budget that ended it.
      checkBudget(effectiveGrants.grants, await this.#runContext.spent());
      throw error;
    });
    await this.#add(effectiveGrants, [
      { kind: "said", text, ...(reasoning && { reasoning: { ...reasoning, route } }) },
      ...calls,
    ]);
    tell({ ...speaker, kind: "said" });
  }

  /** Takes a call one step further. `last` is the newest line, which says how far it has come. */
  async #make(call: ChosenCall, last: Line | undefined, effectiveGrants: EffectiveGrants): Promise<void> {
    const { run, signal, answered, tell } = this.#runContext;
    const offer = new Offer(effectiveGrants);
    const request = offer.requestOf(call);
    if (last?.kind === "began") {
      throw new RunOver("cut_off", "its process stopped during a call, which is not made again");
    }
    if (last?.kind === "handed") return this.#handDown(request, { run, seq: last.seq }, effectiveGrants);
    if (last?.kind === "held") await answered(last.approval);
    await this.#add(effectiveGrants, [{ kind: "began" }]);
    const fault = faultIn(call, request);
    const reply =
      last?.kind === "held"
        ? await this.#guard.call({ approval: last.approval }, { signal })
        : fault
          ? await this.#guard.fail(fault, request)
          : await this.#guard.call(request, { signal });
    tell({ ...speakerOf(effectiveGrants), kind: "call", request, reply });
    await this.#takeIn(request, offer.withLinks(reply), effectiveGrants);
  }

  async #takeIn(request: CallRequest, reply: Reply, effectiveGrants: EffectiveGrants): Promise<void> {
    const { signal, spent } = this.#runContext;
    if (reply.kind === "waiting") {
      const { approval } = reply;
      const { duration } = await spent();
      return this.#add(effectiveGrants, [{ kind: "held", approval }], { approval, duration });
    }
    if (reply.kind === "go_ahead") {
      const { seq } = reply.ticket;
      const goal: Line = { kind: "goal", text: String(reply.args.goal), under: seq };
      return this.#add(effectiveGrants, [{ kind: "handed", seq }, goal]);
    }
    // A call that we broke off is left without a result, so that whoever takes the run up does not go on.
    if (reply.kind === "done" && reply.outcome.kind === "lost") signal.throwIfAborted();
    await this.#add(effectiveGrants, [resultLine(reply)]);
    if (reply.kind === "done") return;
    // The attempt's step is paid by now. One that failed before any decision must not go on for ever either.
    const after = await spent();
    const overBudget = reply.kind === "refused" && reply.codes.includes("over_budget");
    const toolCalls = overBudget && request.kind === "tool" ? 1 : 0;
    checkBudget(effectiveGrants.grants, { ...after, steps: after.steps - 1 }, 1, toolCalls);
  }

  async #handDown(request: CallRequest, ticket: Ticket, effectiveGrants: EffectiveGrants): Promise<void> {
    const delegate = new AgentLoop(this.#runContext, await this.#guard.delegated(ticket), ticket.seq);
    const outcome = await delegate.answer().then(
      (answer) => textOutcome(markUntrusted(answer, `delegate:${request.name}`)),
      (error) => {
        if (!(error instanceof RunOver) || error.agent !== request.name) throw error;
        return textOutcome(`The delegate stopped before it had an answer: ${error.message}.`);
      },
    );
    await this.#add(effectiveGrants, [{ kind: "began" }]);
    const reply: Reply = { kind: "done", request, outcome: await this.#guard.report(ticket, outcome) };
    await this.#add(effectiveGrants, [resultLine(reply)]);
  }

  #add(
    { policies }: EffectiveGrants,
    lines: readonly Line[],
    waiting?: DrivenRunState["waiting"],
  ): Promise<void> {
    const placed = lines.map((line) => ({ under: this.#under, ...line }));
    return this.#runContext.lease.add(placed, policies[0].project.secrets, waiting);
  }
}

/** The first call of the model's last turn that has no result. */
function nextCall(lines: readonly Line[]): ChosenCall | undefined {
  const turn = lines.slice(lines.findLastIndex(({ kind }) => kind === "said") + 1);
  return turn.filter((line) => line.kind === "call")[turn.filter(({ kind }) => kind === "result").length];
}

function speakerOf({ grants, policies }: EffectiveGrants) {
  return { agent: grants[0].agent, depth: policies.length - 1 };
}

/** Returns the error for a malformed call, which never reaches the gate. The model is told, and may try again. */
function faultIn({ args, op }: ChosenCall, request: CallRequest): MastboundError | undefined {
  if (args === undefined)
    return new MastboundError("bad_input", "the call's arguments cannot be read", "Send one JSON object.");
  if (op === undefined && request.kind === "delegate" && isBlank(String(request.args.goal)))
    return new MastboundError("bad_input", "the delegate was given no text as its `goal`", "Give it one.");
  return undefined;
}
