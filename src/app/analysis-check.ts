import { MastboundError } from "../base/errors.js";
import type { Machine } from "../config/machine.js";
import { labelProblems, problemsOf } from "../config/problems.js";
import {
  agentNames,
  CONFIG_NAME,
  type DeclaredAgent,
  loadAgent,
  loadProject,
  type Project,
} from "../config/project.js";
import { findSubject, type Surroundings } from "./analysis.js";

/** A mistake in a person's files, and its fix. */
export interface Problem {
  readonly message: string;
  readonly hint: string;
}

/** The agents that were checked, and all that is wrong with them or with the project around them. */
export interface Checked {
  readonly agents: readonly string[];
  readonly problems: readonly Problem[];
}

/** Every agent of a project, or the reason that it does not load. */
export function agentsIn(project: Project): { name: string; agent: DeclaredAgent | MastboundError }[] {
  return agentNames(project).map((name) => ({ name, agent: orMistake(() => loadAgent(project, name)) }));
}

/** Checks one declaration or, with none named, all of a project's. */
export function checkAgents(nameOrFile: string | undefined, where: Surroundings, machine: Machine): Checked {
  const project =
    nameOrFile === undefined ? orMistake(() => loadProject(where.config ?? CONFIG_NAME, machine)) : undefined;
  if (project instanceof MastboundError) return { agents: [], problems: [problemFrom(project)] };
  const agents = project ? agentNames(project) : [nameOrFile ?? ""];
  const mistakes = agents.flatMap((name) => {
    const found = orMistake(() => findSubject(name, where, machine));
    if (found instanceof MastboundError) return [found];
    return found.project ? [...problemsOf(found.project, found.agent), ...labelProblems(found.project)] : [];
  });
  const all = [...mistakes, ...(project ? labelProblems(project) : [])];
  return { agents, problems: [...new Map(all.map((one) => [one.message, problemFrom(one)])).values()] };
}

function problemFrom({ message, hint }: MastboundError): Problem {
  return { message, hint };
}

/** A file that is wrong is a finding. One that is not there leaves nothing to check. */
function orMistake<T>(load: () => T): T | MastboundError {
  try {
    return load();
  } catch (error) {
    if (error instanceof MastboundError && error.code !== "not_found") return error;
    throw error;
  }
}
