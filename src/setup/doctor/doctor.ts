import { watchWarning } from "../../analysis/watching.js";
import type { Integration } from "../../config/integration.js";
import { pinChanges } from "../../config/pin-changes.js";
import { playbookProblems } from "../../config/playbooks.js";
import { labelProblems, problemsOf } from "../../config/problems.js";
import { agentNames, loadAgent, loadProject, type Project } from "../../config/project.js";
import { namesIn, secretsFile } from "../../config/secrets/secrets.js";
import { MastboundError } from "../../core/base/errors.js";
import type { Grant } from "../../core/gate/grant.js";
import { pinOf } from "../../core/resolve/tools.js";
import { routeOf } from "../../models/route.js";
import { tariffOf } from "../../models/spending/prices.js";
import type { Pinner } from "../pinning.js";
import type { Namer } from "../rules/carry.js";
import { type CheckTarget, checkClients } from "./clients.js";
import { type Finding, failed, ok, problem, warning } from "./finding.js";
import { checkCodingWorkspace, checkHooks } from "./hooks.js";
import { checkNode, checkNotifications, checkState, checkStatePlace } from "./machine.js";
import { checkLedgerDisk } from "./network-folder.js";
import { checkRules } from "./rules.js";

/** The dependencies of `doctor`. */
export interface DoctorPowers {
  readonly nodeVersion: string;
  readonly pin: Pinner;
  readonly namer: Namer;
  /** Opens the ledger that the project uses, and closes it. If there is none yet, it makes none, and gives false. */
  readonly tryLedger: (project: Project | undefined) => Promise<boolean>;
  /** What each pause and flag in force does, and how to end it. */
  readonly restraints: (project: Project) => Promise<{ message: string; fix: string }[]>;
  /** The people and credentials that a restore has put on hold. */
  readonly onHold: (project: Project) => Promise<string[]>;
  /** Why nothing can be confined here, if that is so. */
  readonly sandboxFault: () => Promise<string | undefined>;
  /** The program that shows desktop notifications. */
  readonly notifier: string;
}

/** Looks at everything that a working gateway depends on. One failure does not hide the next. */
export async function doctor(target: CheckTarget, powers: DoctorPowers): Promise<Finding[]> {
  const { machine, shell } = target;
  const state = checkState(machine.home, shell);
  const { project, agents, grants, findings: files } = checkFiles(target);
  const clients = checkClients(target, agents);
  const integrations = project
    ? [...project.integrations.values()].map((integration) => {
        return (
          checkSecrets(project, integration, clients.handedOn, target) ??
          checkServer(project, integration, powers)
        );
      })
    : [];
  return [
    checkNode(powers.nodeVersion),
    state,
    ...checkStatePlace(machine.home, project?.workspace ?? []),
    // Opening it would change the state folder's mode behind the finding's back.
    ...(state.status === "ok" ? [await checkLedger(project, powers)] : []),
    ...(project?.settings.database ? [] : checkLedgerDisk(machine.home, shell.platform)),
    ...files,
    ...grants.flatMap(checkWatching),
    ...(project && state.status === "ok" ? await checkShield(project, powers) : []),
    ...(project && state.status === "ok" ? await checkHold(project, powers) : []),
    ...(grants.some(needsSandbox) ? [await checkSandbox(powers)] : []),
    ...(await Promise.all(integrations)),
    ...(project ? await checkRoutes(project) : []),
    ...clients.findings,
    ...(project ? checkRules(target, project, clients.gated, powers.namer) : []),
    ...checkHooks(target, agents),
    ...checkCodingWorkspace(project),
    project?.settings.approvals.notify === false
      ? ok("notifications", "switched off in the config")
      : checkNotifications(powers.notifier, shell),
  ];
}

function checkFiles({ configFile, machine }: CheckTarget) {
  const agents: string[] = [];
  const grants: Grant[] = [];
  let project: Project;
  try {
    project = loadProject(configFile, machine);
  } catch (error) {
    return { agents, grants, findings: [failed("config", error)] };
  }
  const findings = [
    ok("config", project.file),
    ...[...labelProblems(project), ...playbookProblems(project)].map((error) => failed("config", error)),
  ];
  if (agentNames(project).length === 0) {
    findings.push(
      problem("agents", "no agent is declared", "Run `mastbound init`, or write agents/NAME.yaml."),
    );
  }
  for (const name of agentNames(project)) {
    try {
      const agent = loadAgent(project, name);
      const problems = problemsOf(project, agent);
      agents.push(name);
      grants.push(agent.grant);
      // One integration that is not approved would otherwise be named once for each of its tools.
      const distinct = [...new Map(problems.toReversed().map((error) => [error.hint, error])).values()];
      findings.push(
        ...(distinct.length === 0 ? [ok("agents", name)] : distinct.map((error) => failed("agents", error))),
      );
    } catch (error) {
      findings.push(failed("agents", error));
    }
  }
  return { project, agents, grants, findings };
}

async function checkLedger(project: Project | undefined, { tryLedger }: DoctorPowers): Promise<Finding> {
  try {
    return ok(
      "ledger",
      (await tryLedger(project)) ? "it opens" : "there is none yet: the first call makes it",
    );
  } catch (error) {
    return failed("ledger", error, "Check the state folder, and `database` in mastbound.yaml.");
  }
}

async function checkShield(project: Project, { restraints }: DoctorPowers): Promise<Finding[]> {
  // A ledger that cannot be opened has a finding of its own.
  const notes = await restraints(project).catch(() => []);
  return notes.map(({ message, fix }) => warning("shield", message, fix));
}

async function checkHold(project: Project, { onHold }: DoctorPowers): Promise<Finding[]> {
  const held = await onHold(project).catch(() => []);
  if (held.length === 0) return [];
  const fix = "Remove or revoke what should stay gone, then run `mastbound db confirm`.";
  return [
    warning("restore", `these are on hold since a restore, and cannot get in: ${held.join(", ")}`, fix),
  ];
}

/** Whether each route has its key and its price. Nothing is sent to a provider. */
function checkRoutes(project: Project): Promise<Finding[]> {
  return Promise.all(
    Object.keys(project.settings.routes).map(async (name) => {
      try {
        await tariffOf(routeOf(project, name), Date.now());
        return ok("routes", `${name} is complete, and has a price`);
      } catch (error) {
        return failed("routes", error);
      }
    }),
  );
}

function checkWatching(grant: Grant): Finding[] {
  const message = watchWarning(grant);
  const fix = `Run \`mastbound agent review ${grant.agent}\`, and then remove watch_until from its declaration.`;
  return message ? [warning("watching", message, fix)] : [];
}

function needsSandbox({ program, capabilities }: Grant): boolean {
  return program !== undefined || capabilities.includes("shell");
}

async function checkSandbox({ sandboxFault }: DoctorPowers): Promise<Finding> {
  const fault = await sandboxFault();
  if (fault === undefined) return ok("sandbox", "it runs a command");
  return warning("sandbox", fault, "Until then, programs and the shell capability are refused.");
}

function checkSecrets(
  project: Project,
  { name, written, launch }: Integration,
  handedOn: ReadonlySet<unknown>,
  { machine }: CheckTarget,
): Finding | undefined {
  if (!(launch instanceof MastboundError)) return undefined;
  const required = JSON.stringify(written).replace(/\$\{\w+:-/g, "");
  const unset = [...new Set(namesIn(required))].filter(
    (variable) => project.variables(variable) === undefined,
  );
  const missing = unset.filter((variable) => !handedOn.has(variable));
  if (missing.length === 0) {
    const message = `${name} was not tried: only a client can fill in ${unset.join(", ")}`;
    return warning("secrets", message, "To try it, set that in this shell too.");
  }
  const fix = `Set it in the environment that starts Mastbound, or add it to ${secretsFile(machine, project.file)}.`;
  return problem("secrets", `${name} needs ${missing.join(", ")}, which is not set`, fix);
}

async function checkServer(
  project: Project,
  integration: Integration,
  { pin }: DoctorPowers,
): Promise<Finding> {
  const { name } = integration;
  const approved = pinOf(project, integration);
  const approve = `Run \`mastbound integrations approve ${name}\`.`;
  // A command that nobody has approved is not one to start.
  if (approved === undefined)
    return problem("integrations", `${name} has not been approved as it stands`, approve);
  try {
    const live = await pin(integration, project, approved);
    // Resources come and go as data does, and no call rests on their definitions.
    const changes = pinChanges(approved, live).filter(({ kind }) => kind === "tools" || kind === "prompts");
    if (changes.length === 0 && live.omitted)
      return warning(
        "integrations",
        `${name} matches its pin, but ${live.omitted.join("; ")}`,
        "Tell its makers, if you need what is missing.",
      );
    if (changes.length === 0) return ok("integrations", `${name} starts, and matches its pin`);
    const report = changes.some(({ before }) => before !== undefined) ? problem : warning;
    return report(
      "integrations",
      `${name} differs from its pin in ${changes.map((change) => change.name).join(", ")}`,
      approve,
    );
  } catch (error) {
    return failed("integrations", error);
  }
}
