import type { Machine } from "../config/machine.js";
import {
  agentNames,
  loadAgent,
  loadProject,
  missingConfigHint,
  type Project,
  requireConfig,
} from "../config/project.js";
import { MastboundError } from "../core/base/errors.js";
import { PACKAGE_FOLDER } from "../core/installation.js";
import { functionHost } from "../core/resolve/tools.js";
import type { HookedClient } from "../doors/hooks/clients.js";
import { hookProgram } from "../doors/hooks/install/command.js";
import { type HooksChange, installHooks } from "../doors/hooks/install/install.js";
import { sandboxFault } from "../sandbox/confinement/trial.js";
import { lastingProgram } from "./program.js";

/** What a person asks `hooks install` for. */
export interface HooksRequest {
  readonly machine: Machine;
  readonly config: string;
  readonly client: HookedClient;
  readonly agent?: string;
  readonly typed?: boolean;
  /** Whether to route the client's shell through the sandbox. Left out, that is done wherever it can be. */
  readonly confine?: boolean;
}

/** Installs a client's hooks for an agent that loads. */
export async function installFor(
  request: HooksRequest,
): Promise<HooksChange & { readonly agent: string; readonly unconfined?: string }> {
  const { machine, client, typed = false } = request;
  if (process.platform === "win32") {
    const message = "hooks need a POSIX shell to block when they cannot start";
    throw new MastboundError("not_allowed", message, "Run the client and Mastbound in WSL.");
  }
  requireConfig(request.config, missingConfigHint(request.config, "mastbound init --preset coding"));
  const project = loadProject(request.config, machine);
  const { agent, capabilities } = loadAgent(project, request.agent ?? onlyCoder(project)).grant;
  const unconfined = capabilities.includes("shell")
    ? await whyUnconfined(request)
    : `${agent} has no shell capability`;
  if (request.confine && unconfined)
    throw new MastboundError("no_sandbox", unconfined, "Leave out --confine.");
  const program = hookProgram(lastingProgram(PACKAGE_FOLDER, machine));
  const command = {
    home: machine.home,
    program,
    client,
    agent,
    configFile: project.file,
    typed,
    confine: !unconfined,
  };
  return { ...(await installHooks(command)), agent, unconfined };
}

async function whyUnconfined({ confine }: HooksRequest): Promise<string | undefined> {
  return confine === false ? "you said --no-confine" : sandboxFault();
}

function onlyCoder(project: Project): string {
  const [only, ...more] = agentNames(project).filter((name) =>
    Object.keys(loadAgent(project, name).grant.tools).some((tool) => functionHost(project, tool)),
  );
  if (only !== undefined && more.length === 0) return only;
  const hint = "Run `mastbound init --preset coding`, or name the agent with --agent.";
  throw new MastboundError(
    "not_found",
    `${only ? "more than one" : "no"} agent has a client's own tools`,
    hint,
  );
}
