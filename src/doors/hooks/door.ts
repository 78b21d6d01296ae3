import type { Policy } from "../../config/policy.js";
import { digestOf } from "../../core/base/digest.js";
import { MastboundError } from "../../core/base/errors.js";
import type { ProcessId } from "../../core/base/processes.js";
import type { Ticket } from "../../core/call/admission.js";
import type { CallOptions } from "../../core/call/guard.js";
import { confirmPrompted } from "../../core/call/prompted.js";
import type { CallRequest } from "../../core/call/request.js";
import type { Run } from "../../core/chain/rows.js";
import { labelIn, OTHER } from "../../core/gate/grant.js";
import { elementsOf, type JsonObject } from "../../core/gate/json.js";
import { integrationOf, UNSEEN } from "../../core/gate/marks.js";
import { isWithin } from "../../core/gate/protected.js";
import { withPaths } from "../../core/resolve/files.js";
import { placesOf } from "../../core/resolve/places.js";
import { functionHost } from "../../core/resolve/tools.js";
import { type ConversationParts, HookedConversation, isTyped } from "../../core/sessions/conversations.js";
import { callIdKey, sentDigest } from "../../core/sessions/joining.js";
import { ATTACHED } from "../../core/sessions/runs.js";
import type { Guard } from "../../host/guard.js";
import { Peers } from "../../host/peers.js";
import { planRun } from "../../host/planner.js";
import { answerTo, leftToTheModel, PASS } from "./answers.js";
import type { CallEvent, HookAnswer, HookInput } from "./client.js";
import { marksOfContext, marksOfWriters, type Shown } from "./context.js";
import { unconfinedCall } from "./git/unconfined.js";
import { Leases } from "./leases.js";
import { anchored } from "./paths.js";
import {
  confinableIn,
  type Exec,
  isBackground,
  isRoutedDigest,
  routedDigest,
  routedLine,
} from "./routing.js";
import { namesScratch, withScratchHint } from "./scratch.js";
import { startingIn, untilStarted } from "./shell-calls.js";
import { ShellFolder } from "./shell-folder.js";

/** The dependencies of the hook door. */
export interface HookParts extends ConversationParts {
  readonly policy: Policy;
  readonly client: string;
  readonly clientProcess: () => ProcessId;
  readonly shown: Shown;
  /** The state folder. */
  readonly home: string;
  /** Given if the client's shell is to be routed through the sandbox. */
  readonly exec?: Exec;
  readonly guardFor: (run: Run) => Guard;
  /** For the operator. */
  readonly log: (line: string) => void;
  /** What a person must add to a `mastbound` command for it to find this ledger. */
  readonly commandSuffix: string;
  /** Stops holding a call while the hook still has time to answer. */
  readonly signal: AbortSignal;
}

/** Calls that can neither send nor store anything, and so need not wait for the marks of what a client shows. */
const INWARD = ["editor.read", "editor.search", "client.plan"];

/** The hooks' door, for one event. It translates, and decides nothing: every call goes to the guard. */
export class HookDoor {
  readonly #parts: HookParts;
  readonly #heard: HookInput;
  readonly #conversation: HookedConversation;
  readonly #leases: Leases;

  constructor(parts: HookParts, heard: HookInput) {
    this.#parts = parts;
    this.#heard = heard;
    this.#conversation = new HookedConversation(parts.client, heard.conversation, parts);
    this.#leases = new Leases(parts.home, this.#conversation.key);
  }

  /** Handles the event. Every change is on disk before the answer is returned. */
  async answer(): Promise<HookAnswer> {
    const { event } = this.#heard;
    const conversation = this.#conversation;
    if (event.kind === "opened" || event.kind === "resumed" || event.kind === "prompt") this.#joinPeers();
    switch (event.kind) {
      case "call":
        return this.#call(event);
      case "read":
        return this.#read(event.use, event.content);
      case "opened":
        await conversation.open(await this.#context(), event.cleared);
        if (event.marks) await conversation.hear(event.marks);
        return PASS;
      case "resumed":
        await conversation.hear(await this.#context());
        return PASS;
      case "prompt":
        this.#leases.endTurn();
        await conversation.prompt(event);
        if (isTyped(event)) await this.#plan(event.text);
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
        this.#leases.endAll();
        await conversation.close();
        return PASS;
    }
  }

  async #plan(typed: string): Promise<void> {
    const { policy, ledger, guardFor, log, signal } = this.#parts;
    const { planner } = policy.agent.grant;
    if (planner === undefined) return;
    const run = await this.#conversation.run();
    await planRun(planner, run, typed, { ledger, guard: () => guardFor(run), log, signal });
  }

  #joinPeers(): void {
    const { home, policy, clientProcess } = this.#parts;
    new Peers(home, clientProcess(), policy.project, { conversation: this.#conversation.key }).join();
  }

  #context() {
    const { ledger, policy, shown } = this.#parts;
    return marksOfContext(ledger, policy.agent.grant, shown, this.#heard.cwd);
  }

  /** Adds the marks of the project's files again, since a client keeps showing its model what others write. */
  async #hearWriters(): Promise<void> {
    const { ledger, shown } = this.#parts;
    const marks = await marksOfWriters(ledger, shown, this.#heard.cwd);
    if (marks.untrusted.length + marks.private.length > 0) await this.#conversation.hear(marks);
  }

  async #call(event: CallEvent): Promise<HookAnswer> {
    const { id, use, shell, inline, promptsAfter = [] } = event;
    const { ledger, clock, exec } = this.#parts;
    const run = await this.#conversation.run();
    if (!inline) this.#leases.endEditsBefore(event);
    if (use.kind === "gateway" || !INWARD.includes(use.name)) await this.#hearWriters();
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
    if (exec && shell && command !== undefined && this.#isInWorkspace() && (await this.#takesRewrites())) {
      if (inline) return leftToTheModel(command);
      const background = isBackground(shell);
      const call = await begin(routedDigest(command, background));
      const cd = background || event.subagent ? "follows" : "lasts";
      const line = routedLine(exec, { call, background, cd: event.keepsCd ? cd : undefined }, command);
      return { kind: "rewrite", input: { ...shell, command: line } };
    }
    const { grant } = this.#parts.policy.agent;
    const prompts = promptsAfter.some((author) => author === run.terms.facts.author);
    const lease = this.#leases.leaseFor(event, this.#parts.clientProcess());
    const rewritable =
      exec && shell && !inline && (await this.#takesRewrites()) ? { exec, shell } : undefined;
    const folder =
      rewritable && event.keepsCd
        ? new ShellFolder(this.#parts.home, run.session, this.#heard.cwd)
        : undefined;
    const cwd = folder?.current();
    const { request, amended } = unconfinedCall(
      cwd === undefined ? use : { ...use, args: { ...use.args, cwd } },
      cwd ?? this.#heard.cwd,
      grant.workspace,
      rewritable,
    );
    const { answer, ticket } = await this.#admit(run, request, { prompts, lease });
    if (ticket === undefined)
      return exec && namesScratch(use, grant.workspace) ? withScratchHint(answer) : answer;
    if (inline) await this.#report(ticket, { output: null });
    else await begin(digestOf(use), ticket);
    if (use.name === "client.agent" && event.subagent === undefined)
      this.#leases.delegate(lease, run.session);
    return folder && cwd && shell ? startingIn(cwd, folder, shell, amended(answer)) : amended(answer);
  }

  #isInWorkspace(): boolean {
    const [here = ""] = placesOf(this.#heard.cwd, "/").slice(-1);
    return this.#parts.policy.agent.grant.workspace.some((folder) => isWithin(folder, here));
  }

  /** Whether to rewrite shell commands: the agent has a confined shell, and the client has not ignored a rewrite. */
  async #takesRewrites(): Promise<boolean> {
    const { ledger, policy } = this.#parts;
    if (!policy.agent.grant.capabilities.includes("shell")) return false;
    return (await ledger.conversations.alike(this.#unrouted())).length === 0;
  }

  /** The digest under which the ledger notes that this conversation's client ignores rewrites. */
  #unrouted(): string {
    return digestOf(["unrouted", this.#conversation.key]);
  }

  #finish(id: string) {
    this.#leases.end(id);
    return this.#parts.ledger.conversations.finish(this.#conversation.key, callIdKey(id));
  }

  async #read(request: CallRequest, content: string): Promise<HookAnswer> {
    const begun = await this.#parts.ledger.conversations.alike(digestOf(request));
    if (begun.some(({ conversation }) => conversation === this.#conversation.key)) return PASS;
    const { answer, ticket } = await this.#admit(await this.#conversation.run(), request, {});
    if (ticket) await this.#report(ticket, { output: content });
    return answer;
  }

  async #admit(
    run: Run,
    request: CallRequest,
    { prompts, lease }: Pick<CallOptions, "prompts" | "lease">,
  ): Promise<{ answer: HookAnswer; ticket?: Ticket }> {
    const { guardFor, signal, commandSuffix } = this.#parts;
    const reply = await guardFor(run).call(this.#located(request), {
      hold: !prompts,
      prompts,
      offered: true,
      lease,
      signal,
    });
    if (reply.kind === "go_ahead") return { answer: PASS, ticket: reply.ticket };
    if (reply.kind === "done") throw new Error("a client's own tool was run by Mastbound");
    const ticket = reply.kind === "waiting" ? reply.ticket : undefined;
    return { answer: answerTo(reply, request, commandSuffix), ticket };
  }

  /** Adds to a request every path that the client would reach with it. */
  #located(request: CallRequest): CallRequest {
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
    await untilStarted(ledger, this.#conversation.key, callIdKey(id));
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
    if (outcome.kind !== "lost") return;
    throw new MastboundError(
      "ledger_unavailable",
      "a result could not be recorded",
      "Run `mastbound doctor`.",
    );
  }
}
