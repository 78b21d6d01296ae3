import type { Found } from "../../analysis/commands/subjects.js";
import type { Driven } from "../../analysis/could.js";
import type { Machine } from "../../config/machine.js";
import type { Policy } from "../../config/policy.js";
import type { Project } from "../../config/project.js";
import { digestOf } from "../../core/base/digest.js";
import { MastboundError } from "../../core/base/errors.js";
import type { Autonomy } from "../../core/gate/grant.js";
import { withLedger } from "../../host/ledger.js";
import { routeIdentity } from "../../models/route.js";
import type { Ledger } from "../../store/ledger.js";
import type { Candidate } from "../../store/runner/evaluation-results.js";

/** Identifies what an evaluation pass is valid for: the current declaration, and the route's current model. */
export function candidateOf({ project, agent }: Policy, route: string): Candidate {
  return {
    project: project.file,
    agent: agent.grant.agent,
    model: digestOf(routeIdentity(project, route)),
    declaration: digestOf(agent.declaration),
  };
}

/** The autonomy that a route's model has earned as this agent. */
export async function earnedBy(ledger: Ledger, policy: Policy, route: string): Promise<Autonomy> {
  const passed = await ledger.evaluationResults.passedAt(candidateOf(policy, route));
  return passed === undefined ? "propose" : policy.agent.declaration.autonomy;
}

/** Returns the earned autonomy and the reviewer that would apply if a route's model ran as this agent. */
export async function drivenOn(found: Found, named: string | undefined, machine: Machine): Promise<Driven> {
  const { project, agent, file } = found;
  if (project === undefined)
    throw new MastboundError(
      "bad_input",
      "routes belong to a project",
      "Name its mastbound.yaml with --config.",
    );
  const route = chosenRoute(project, named);
  const policy = { project, agent: { ...agent, file } };
  const earned = await withLedger(machine, project.file, (ledger) => earnedBy(ledger, policy, route));
  return { route, earned, reviewer: project.settings.agent.reviewer };
}

/** The routes that an agent would be run on: all but the reviewer's, unless that is the only one. */
export function agentRoutes({ settings }: Project): string[] {
  const names = Object.keys(settings.routes);
  return names.length > 1 ? names.filter((name) => name !== settings.agent.reviewer) : names;
}

/** The route that was named, or else the only one that could be meant. */
export function chosenRoute(project: Project, named: string | undefined): string {
  const [only, ...others] = agentRoutes(project);
  const route = named ?? (others.length === 0 ? only : undefined);
  if (route !== undefined) return route;
  if (only === undefined) {
    const hint = "Add one under `routes:` in mastbound.yaml.";
    throw new MastboundError("bad_config", "there is no route to a model", hint);
  }
  const hint = `Name a route: ${[only, ...others].join(", ")}.`;
  throw new MastboundError("bad_input", "which model is meant?", hint);
}
