import { digestOf } from "../../base/digest.js";
import { MastboundError } from "../../base/errors.js";
import { placesOf } from "../../config/places.js";
import { functionHost } from "../../config/project.js";
import { labelIn } from "../../gate/grant.js";
import { elementsOf, type JsonObject } from "../../gate/json.js";
import { integrationOf } from "../../gate/marks.js";
import { isWithin } from "../../gate/protected.js";
import type { Ticket } from "../../guard/admission.js";
import { Conversation, type ConversationParts, UNSEEN } from "../../guard/conversations.js";
import { withPaths } from "../../guard/files.js";
import type { Guard } from "../../guard/guard.js";
import { callIdKey, sentDigest } from "../../guard/joining.js";
import { confirmPrompted } from "../../guard/prompted.js";
import type { Request } from "../../guard/request.js";
import { ATTACHED } from "../../guard/runs.js";
import type { Run } from "../../ledger/rows.js";
import { answerTo, PASS } from "./answers.js";
import type { Heard, HookAnswer, HookEvent } from "./client.js";
import { marksOfInstructions } from "./context.js";
import { anchored } from "./paths.js";
import { confinableIn, type Exec, isRoutedDigest, routedDigest, routedLine } from "./routing.js";
import { OTHER } from "./tools.js";
import { ShellTurns } from "./turns.js";

/** The powers that the hooks' door is handed. */
export interface HookParts extends ConversationParts {
  readonly client: string;
  readonly instructions: readonly string[];
  /** The state folder. */
  readonly home: string;
  /** Given if the client's shell is to be routed through the sandbox. */
  readonly exec?: Exec;
  readonly guardFor: (run: Run) => Guard;
  /** What a person must add to a `mastbound` command for it to find this ledger. */
  readonly commandSuffix: string;
  /** Ends the holding of a call, while there is still time to answer. */
  readonly signal: AbortSignal;
}

type CallEvent = Extract<HookEvent, { kind: "call" }>;

/** The hooks' door, for one event. It translates, and decides nothing: every call goes to the guard. */
export class HookDoor {
  readonly #parts: HookParts;
  readonly #heard: Heard;
  readonly #conversation: Conversation;

  constructor(parts: HookParts, heard: Heard) {
    this.#parts = parts;
    this.#heard = heard;
    this.#conversation = new Conversation(parts.client, heard.conversation, parts);
  }

  /** Takes the event in. All that it changes is on disk before the answer is given. */
  async answer(): Promise<HookAnswer> {
    const { event } = this.#heard;
    const conversation = this.#conversation;
    switch (event.kind) {
      case "call":
        return this.#call(event);
      case "read":
        return this.#read(event.use, event.content);
      case "opened":
        await conversation.open(await this.#instructed(), event.cleared);
        if (event.marks) await conversation.hear(event.marks);
        return PASS;
      case "resumed":
        await conversation.hear(await this.#instructed());
        return PASS;
      case "prompt":
        await conversation.prompt(event);
        return PASS;
      case "notice":
        await conversation.hear(ATTACHED);
        return PASS;
      case "outcome":
        await this.#outcome(event.id, event.result);
        return PASS;
      case "dropped":
        await this.#finish(event.id);
        return PASS;
      case "closed":
        await conversation.close();
        return PASS;
    }
  }

  #instructed() {
    const { ledger, policy, instructions } = this.#parts;
    return marksOfInstructions(ledger, policy.agent.grant, instructions, this.#heard.cwd);
  }

  async #call({ id, use, shell, promptsAfter = [] }: CallEvent): Promise<HookAnswer> {
    const { ledger, clock, exec, home, signal } = this.#parts;
    const run = await this.#conversation.run();
    const begin = (digest: string, ticket?: Ticket) =>
      ledger.conversations.begin({
        conversation: this.#conversation.key,
        session: run.session,
        call: callIdKey(id),
        digest,
        run: ticket?.run ?? null,
        seq: ticket?.seq ?? null,
        created_at: clock(),
      });
    if (use.kind === "gateway") {
      await begin(sentDigest(use));
      return PASS;
    }
    const command = shell && confinableIn(shell);
    if (exec && command !== undefined && (await this.#routes())) {
      const line = routedLine(exec, await begin(routedDigest(command)), command);
      return { kind: "rewrite", input: { ...shell, command: line } };
    }
    const turns =
      exec && integrationOf(use.name) === "editor" ? new ShellTurns(home, run.session) : undefined;
    await turns?.beginFileTurn(callIdKey(id), signal);
    const prompts = promptsAfter.some((author) => author === run.terms.facts.author);
    const { answer, ticket } = await this.#admit(run, use, prompts);
    if (ticket) await begin(digestOf(use), ticket);
    else turns?.endFileTurn(callIdKey(id));
    return answer;
  }

  /** Whether the agent has a confined shell here, and the client has not been seen to pass a rewrite over. */
  async #routes(): Promise<boolean> {
    const { ledger, policy } = this.#parts;
    const { capabilities, workspace } = policy.agent.grant;
    const isInside = (place: string) => workspace.some((folder) => isWithin(folder, place));
    if (!capabilities.includes("shell") || !placesOf(this.#heard.cwd, "/").slice(-1).some(isInside))
      return false;
    return (await ledger.conversations.alike(this.#unrouted())).length === 0;
  }

  /** The digest under which the ledger notes that this conversation's rewrites come to nothing. */
  #unrouted(): string {
    return digestOf(["unrouted", this.#conversation.key]);
  }

  async #finish(id: string) {
    const { ledger, exec, home } = this.#parts;
    const begun = await ledger.conversations.finish(this.#conversation.key, callIdKey(id));
    if (exec && begun) new ShellTurns(home, begun.session).endFileTurn(begun.call);
    return begun;
  }

  async #read(request: Request, content: string): Promise<HookAnswer> {
    const begun = await this.#parts.ledger.conversations.alike(digestOf(request));
    if (begun.some(({ conversation }) => conversation === this.#conversation.key)) return PASS;
    const { answer, ticket } = await this.#admit(await this.#conversation.run(), request, false);
    if (ticket) await this.#report(ticket, { output: content });
    return answer;
  }

  async #admit(
    run: Run,
    request: Request,
    prompts: boolean,
  ): Promise<{ answer: HookAnswer; ticket?: Ticket }> {
    const { guardFor, signal, commandSuffix } = this.#parts;
    const reply = await guardFor(run).call(this.#located(request), { hold: !prompts, prompts, signal });
    if (reply.kind === "go_ahead") return { answer: PASS, ticket: reply.ticket };
    if (reply.kind === "done") throw new Error("a client's own tool was run by Mastbound");
    const ticket = reply.kind === "waiting" ? reply.ticket : undefined;
    return { answer: answerTo(reply, request, commandSuffix), ticket };
  }

  /** The request with all that it would reach, as the client would find it. */
  #located(request: Request): Request {
    const { policy, home } = this.#parts;
    const { cwd } = this.#heard;
    const { name, args } = request;
    const group = integrationOf(name) ?? "";
    if (policy.project.integrations.has(group) && functionHost(policy.project, name) === undefined) {
      const message = `the integration ${group} has the name that hooks give to a client's own tools`;
      throw new MastboundError("bad_config", message, "Rename the integration.");
    }
    if (group === OTHER) {
      const names = labelIn(policy.agent.grant, request)?.paths ?? [];
      const absolute = (path: string) => (/^(?:~|file:)/i.test(path) ? path : anchored(path, cwd));
      return { ...request, args: withPaths(args, names, absolute) };
    }
    if (name !== "editor.search") return request;
    // A search reads all that lies in its folders, and that may take in the state folder.
    const paths = elementsOf(args.path ?? []);
    const folders = paths.flatMap((path) => placesOf(String(path), cwd));
    const state = placesOf(home, cwd).filter((place) => folders.some((folder) => isWithin(folder, place)));
    return state.length === 0 ? request : { ...request, args: { ...args, path: [...paths, ...state] } };
  }

  async #outcome(id: string, result: JsonObject): Promise<void> {
    const { ledger, clock } = this.#parts;
    const begun = await this.#finish(id);
    if (begun?.claimed) return;
    if (begun && isRoutedDigest(begun.digest)) {
      const note = { digest: this.#unrouted(), call: this.#unrouted(), created_at: clock() };
      await ledger.conversations.begin({ ...begun, ...note });
    }
    // Neither this door nor the gateway decided it, so nothing is known of what it read.
    if (!begun || begun.run === null || begun.seq === null) return this.#conversation.hear(UNSEEN);
    await this.#report(await confirmPrompted(ledger, { run: begun.run, seq: begun.seq }, clock()), result);
  }

  async #report(ticket: Ticket, result: JsonObject): Promise<void> {
    const { ledger, guardFor } = this.#parts;
    const guard = guardFor((await ledger.run(ticket.run)) ?? (await this.#conversation.run()));
    const outcome = await guard.report(ticket, { kind: "result", result });
    await guard.close();
    if (outcome.kind !== "lost") return;
    throw new MastboundError(
      "ledger_unavailable",
      "a result could not be recorded",
      "Run `mastbound doctor`.",
    );
  }
}
