// One agent's loop in a run: the model responds, the guard handles each call, and the model gets the results.
import { MastboundError } from "../../core/base/errors.js";
import type { Ticket } from "../../core/call/admission.js";
import type { Reply } from "../../core/call/guard.js";
import type { Request } from "../../core/call/request.js";
import { markUntrusted } from "../../core/fence/envelope.js";
import type { Budget, Spent } from "../../core/gate/budget.js";
import type { Purse } from "../../core/spending/purse.js";
import type { Bounds, Guard } from "../../host/guard.js";
import type { DriveState } from "../../store/runner/drives.js";
import { checkBudget, RunOver } from "./endings.js";
import type { Hold } from "./hold.js";
import { isBlank, messagesOf, resultLine, systemText, textOutcome } from "./messages.js";
import { Offer } from "./offer.js";
import type { Chosen, Line } from "./transcript.js";
import type { Asking, Turn } from "./turn.js";

/** A live event of a run. `depth` is the number of supervisors above the agent. */
export type Happening = { readonly agent: string; readonly depth: number } & (
  | { readonly kind: "spent"; readonly spent: Spent; readonly budget: Budget }
  | { readonly kind: "said" }
  | { readonly kind: "text"; readonly text: string }
  | { readonly kind: "call"; readonly request: Request; readonly reply: Reply }
);

/** Who pays for a turn, and what the run had spent before it. */
export interface Payer {
  readonly bounds: Bounds;
  readonly purse: Purse;
  readonly spent: Spent;
}

/** Asks a model for its next turn. */
export type Ask = (asking: Asking, payer: Payer) => Promise<Turn>;

/** The context that every agent in one run shares. */
export interface Stage {
  readonly run: string;
  readonly hold: Hold;
  /** The transcript of the chat's earlier runs. Only the run's own agent sees it. */
  readonly earlier: readonly Line[];
  readonly signal: AbortSignal;
  /** Fires when this process should release the run, after the current step. */
  readonly leaving?: AbortSignal;
  /** Asks the model. A script has none. */
  readonly ask?: Ask;
  /** What the run has spent. It throws if the run may not go on. */
  readonly spent: () => Promise<Spent>;
  /** Settles once a person has answered. */
  readonly answered: (approval: string) => Promise<void>;
  readonly tell: (happening: Happening) => void;
}

/** Runs one agent until it answers. Its only state is the transcript, so it can resume at any line. */
export class Conversation {
  readonly #stage: Stage;
  readonly #guard: Guard;
  readonly #under: number | undefined;

  constructor(stage: Stage, guard: Guard, under?: number) {
    this.#stage = stage;
    this.#guard = guard;
    this.#under = under;
  }

  async answer(): Promise<string> {
    for (;;) {
      const spent = await this.#stage.spent();
      const bounds = await this.#guard.bounds();
      const lines = this.#stage.hold.linesOf(this.#under);
      const last = lines.at(-1);
      const call = nextCall(lines);
      if (last?.kind === "said") return last.text;
      this.#stage.leaving?.throwIfAborted();
      if (call) await this.#make(call, last, bounds);
      else await this.#listen(lines, bounds, spent);
    }
  }

  async #listen(lines: readonly Line[], bounds: Bounds, spent: Spent): Promise<void> {
    const { ask, earlier, signal, tell } = this.#stage;
    if (ask === undefined) return this.#add(bounds, [{ kind: "said", text: "" }]);
    checkBudget(bounds.grants, spent);
    const speaker = speakerOf(bounds);
    tell({ ...speaker, kind: "spent", spent, budget: (bounds.grants.at(-1) ?? bounds.grants[0]).budget });
    const asking: Asking = {
      system: systemText(bounds.policies[0]),
      messages: messagesOf(this.#under === undefined ? [...earlier, ...lines] : lines),
      tools: new Offer(bounds).tools,
      signal,
      onText: (text) => tell({ ...speaker, kind: "text", text }),
    };
    const { text, calls } = await ask(asking, { bounds, spent, purse: this.#guard.purse }).catch(
      async (error) => {
        // A request that ran out of time fails like any other, but it is the budget that ended it.
        checkBudget(bounds.grants, await this.#stage.spent());
        throw error;
      },
    );
    await this.#add(bounds, [{ kind: "said", text }, ...calls]);
    tell({ ...speaker, kind: "said" });
  }

  /** Takes a call one step further. `last` is the newest line, which says how far it has come. */
  async #make(call: Chosen, last: Line | undefined, bounds: Bounds): Promise<void> {
    const { run, signal, answered, tell } = this.#stage;
    const offer = new Offer(bounds);
    const request = offer.requestOf(call);
    if (last?.kind === "began") {
      throw new RunOver("cut_off", "its process stopped during a call, which is not made again");
    }
    if (last?.kind === "handed") return this.#handDown(request, { run, seq: last.seq }, bounds);
    if (last?.kind === "held") await answered(last.approval);
    await this.#add(bounds, [{ kind: "began" }]);
    const fault = faultIn(call, request);
    const reply =
      last?.kind === "held"
        ? await this.#guard.call({ approval: last.approval }, { signal })
        : fault
          ? await this.#guard.fail(fault, request)
          : await this.#guard.call(request, { signal });
    tell({ ...speakerOf(bounds), kind: "call", request, reply });
    await this.#takeIn(request, offer.withLinks(reply), bounds);
  }

  async #takeIn(request: Request, reply: Reply, bounds: Bounds): Promise<void> {
    const { signal, spent } = this.#stage;
    if (reply.kind === "waiting") {
      const { approval } = reply;
      const { duration } = await spent();
      return this.#add(bounds, [{ kind: "held", approval }], { approval, duration });
    }
    if (reply.kind === "go_ahead") {
      const { seq } = reply.ticket;
      const goal: Line = { kind: "goal", text: String(reply.args.goal), under: seq };
      return this.#add(bounds, [{ kind: "handed", seq }, goal]);
    }
    // A call that we broke off is left without a result, so that whoever takes the run up does not go on.
    if (reply.kind === "done" && reply.outcome.kind === "lost") signal.throwIfAborted();
    await this.#add(bounds, [resultLine(reply)]);
    if (reply.kind === "done") return;
    // The attempt's step is paid by now. One that failed before any decision must not go on for ever either.
    const after = await spent();
    const overBudget = reply.kind === "refused" && reply.codes.includes("over_budget");
    const toolCalls = overBudget && request.kind === "tool" ? 1 : 0;
    checkBudget(bounds.grants, { ...after, steps: after.steps - 1 }, 1, toolCalls);
  }

  async #handDown(request: Request, ticket: Ticket, bounds: Bounds): Promise<void> {
    const delegate = new Conversation(this.#stage, await this.#guard.delegated(ticket), ticket.seq);
    const outcome = await delegate.answer().then(
      (answer) => textOutcome(markUntrusted(answer, `delegate:${request.name}`)),
      (error) => {
        if (!(error instanceof RunOver) || error.agent !== request.name) throw error;
        return textOutcome(`The delegate stopped before it had an answer: ${error.message}.`);
      },
    );
    await this.#add(bounds, [{ kind: "began" }]);
    const reply: Reply = { kind: "done", request, outcome: await this.#guard.report(ticket, outcome) };
    await this.#add(bounds, [resultLine(reply)]);
  }

  #add({ policies }: Bounds, lines: readonly Line[], waiting?: DriveState["waiting"]): Promise<void> {
    const placed = lines.map((line) => ({ under: this.#under, ...line }));
    return this.#stage.hold.add(placed, policies[0].project.secrets, waiting);
  }
}

/** The first call of the model's last turn that has no result. */
function nextCall(lines: readonly Line[]): Chosen | undefined {
  const turn = lines.slice(lines.findLastIndex(({ kind }) => kind === "said") + 1);
  return turn.filter((line) => line.kind === "call")[turn.filter(({ kind }) => kind === "result").length];
}

function speakerOf({ grants, policies }: Bounds) {
  return { agent: grants[0].agent, depth: policies.length - 1 };
}

/** Returns the error for a malformed call, which never reaches the gate. The model is told, and may try again. */
function faultIn({ args, op }: Chosen, request: Request): MastboundError | undefined {
  if (args === undefined)
    return new MastboundError("bad_input", "the call's arguments cannot be read", "Send one JSON object.");
  if (op === undefined && request.kind === "delegate" && isBlank(String(request.args.goal)))
    return new MastboundError("bad_input", "the delegate was given no text as its `goal`", "Give it one.");
  return undefined;
}
