import { homedir } from "node:os";
import { join } from "node:path";
import { givenVariables } from "../../config/given.js";
import type { Machine } from "../../config/machine.js";
import { followPolicy, type Policy } from "../../config/policy.js";
import { requireConfig } from "../../config/project.js";
import { messageOf } from "../../core/base/errors.js";
import { clientProcess, type ProcessId } from "../../core/base/processes.js";
import type { Run } from "../../core/chain/rows.js";
import { isObject, type Json, type JsonObject } from "../../core/gate/json.js";
import { PACKAGE_FOLDER } from "../../core/installation.js";
import { homeOf } from "../../core/resolve/tools.js";
import { commandSuffixOf, noticeOf } from "../../host/asking.js";
import { newGuard } from "../../host/guard.js";
import { localAdmin } from "../../host/ledger.js";
import { leaveOnDesktop } from "../../oversight/notifications/desktop.js";
import { exposedCapability, exposedName, RESUME } from "../../replies/names.js";
import { commandsId, isInLastingTmp } from "../../sandbox/confinement/conversation-folder.js";
import type { Ledger } from "../../store/ledger.js";
import { checkedIn } from "./cache.js";
import type { HookedClient } from "./clients.js";
import { HOOK_CLIENTS } from "./clients.js";
import { HookDoor } from "./door.js";
import { KeptLedgers } from "./kept-ledgers.js";
import { unreadable } from "./payload.js";
import { PlanFiles } from "./plan-files.js";
import type { Exec } from "./routing.js";

/** One hook, as a client's settings describe it. */
export interface Hook {
  readonly machine: Machine;
  readonly client: HookedClient;
  readonly config: string;
  readonly agent: string;
  /** Whether a person types every prompt, for a client that does not say. */
  readonly typed: boolean;
  /** Whether the client's shell is routed through the sandbox. */
  readonly confine?: boolean;
  /** Ends the holding of a call. */
  readonly signal: AbortSignal;
  /** Finds the client's process, whose end releases its locks. By default it is the one that started this one. */
  readonly clientProcess?: () => ProcessId;
  /** Given by a process that answers many events. */
  readonly ledgers?: KeptLedgers;
  /** For the operator. */
  readonly log: (line: string) => void;
}

/** Takes in one payload, and returns what to print for the client. If it throws, the caller must block. */
export async function answerHook(hook: Hook, payload: Json): Promise<JsonObject | undefined> {
  const { client, typed, signal, log } = hook;
  const machine = { ...hook.machine, checked: checkedIn(hook.machine.home) };
  if (!isObject(payload)) throw unreadable("is not an object");
  requireConfig(
    hook.config,
    `A person can put it back, or run \`mastbound hooks uninstall ${client}\` in the project's folder.`,
  );
  const current = followPolicy(hook.config, hook.agent, machine);
  const policy = current();
  const { read, write, shown, ownFolders, encodes } = await HOOK_CLIENTS[client].adapter();
  const given = givenVariables(machine.env, hook.config);
  const showing = shown(machine.env.HOME || homedir(), machine.env);
  const { plans, reads, changes } = ownFolders(payload, {
    ...showing,
    project: policy.project.folder,
    given,
  });
  const heard = read(payload, {
    typed,
    given,
    isGatewayTool: (name) => gatewayTools(policy).includes(name),
  });
  if (heard.event.kind === "opened" || heard.event.kind === "resumed")
    await (await import("../../sandbox/confinement/recovery.js")).recoverSandboxes(machine.home);
  const planFiles = new PlanFiles(machine.home, policy.project.file, plans, heard.event);
  const guardIn = (ledger: Ledger) => (run: Run) =>
    newGuard({
      ledger,
      policy: current,
      caller: { starter: run.terms.starter, run, runsFunctions: true },
      home: machine.home,
      clientFolders: {
        reads,
        changes: [...changes, ...planFiles.own],
        isShadowed: (path) =>
          hook.confine === true &&
          isInLastingTmp(machine.home, commandsId(run.session, policy.agent.grant), path),
      },
      onAsk(waiting) {
        // The client's own prompt is notice enough.
        if (policy.project.settings.approvals.notify && !waiting.ticket)
          leaveOnDesktop(...noticeOf(policy, waiting));
      },
      onFailure: (error) => log(messageOf(error)),
    });
  const parts = {
    policy,
    client,
    clientProcess: hook.clientProcess ?? clientProcess,
    shown: showing,
    exec: hook.confine ? { ...execFor(policy, machine), encodes } : undefined,
    signal,
    log,
    owner: localAdmin(machine, "person"),
    home: machine.home,
    clock: Date.now,
    commandSuffix: commandSuffixOf(policy.project),
  };
  const ledgers = hook.ledgers ?? new KeptLedgers();
  try {
    const answer = await ledgers.use(machine, policy.project, (ledger) =>
      new HookDoor({ ...parts, ledger, guardFor: guardIn(ledger) }, heard).answer(),
    );
    if (answer.kind !== "deny") planFiles.claim();
    return write(answer, heard.event);
  } finally {
    if (ledgers !== hook.ledgers) await ledgers.close();
  }
}

function execFor({ project, agent }: Policy, { home }: Machine): Exec {
  const program = [process.execPath, join(PACKAGE_FOLDER, "dist/cli/hook-start.cjs")];
  return { home, program, agent: agent.grant.agent, configFile: project.file };
}

function gatewayTools({ project, agent: { grant } }: Policy): string[] {
  const tools = Object.keys(grant.tools).flatMap((tool) => {
    const home = homeOf(project, tool);
    return home ? exposedName(home.integration.name, home.name) : [];
  });
  return [RESUME, ...grant.capabilities.map(exposedCapability), ...tools];
}
