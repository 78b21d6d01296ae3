import type { Agent } from "../../config/agent.js";
import type { Machine } from "../../config/machine.js";
import { playbookProblems } from "../../config/playbooks.js";
import { labelProblems, problemsOf } from "../../config/problems.js";
import {
  agentNames,
  type DeclaredAgent,
  loadAgent,
  loadProject,
  type Project,
} from "../../config/project.js";
import { mistake } from "../../config/source.js";
import { MastboundError } from "../../core/base/errors.js";
import { holds } from "../../core/gate/grant.js";
import { CONFIG_NAME } from "../../core/installation.js";
import { operationsOf } from "../moves.js";
import { findSubject, type Surroundings } from "./subjects.js";

/** A mistake in a person's files, and its fix. */
interface Problem {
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
  const agents = new Set(project ? agentNames(project) : [nameOrFile ?? ""]);
  const mistakesOf = (name: string) => {
    const found = orMistake(() => findSubject(name, where, machine));
    if (found instanceof MastboundError) return [found];
    if (found.project === undefined) return [];
    const declared = agentNames(found.project);
    for (const delegate of found.grant.delegates) if (declared.includes(delegate)) agents.add(delegate);
    const around = [...delegateProblems(found.project, found.agent), ...labelProblems(found.project)];
    return [...problemsOf(found.project, found.agent), ...around];
  };
  const mistakes: MastboundError[] = [];
  // The set grows as delegates are found, and its iterator goes on to them.
  for (const name of agents) mistakes.push(...mistakesOf(name));
  const all = [...mistakes, ...(project ? [...labelProblems(project), ...playbookProblems(project)] : [])];
  return {
    agents: [...agents],
    problems: [...new Map(all.map((one) => [one.message, problemFrom(one)])).values()],
  };
}

/** Finds the delegates that could never be given work, or could do nothing with it. */
function delegateProblems(project: Project, { grant, source }: Agent): MastboundError[] {
  return grant.delegates.flatMap((name, at) => {
    const fail = (cause: string, fix: string) => [mistake(source, ["delegates", at], cause, fix)];
    if (name === grant.agent) return fail(`${name} cannot hand work to itself`, "Remove it.");
    if (!agentNames(project).includes(name))
      return fail(`there is no agent ${name}`, `Write agents/${name}.yaml, or remove it.`);
    const delegate = orMistake(() => loadAgent(project, name));
    if (delegate instanceof MastboundError) return [];
    if (grant.budget.tokens > 0 && delegate.grant.budget.tokens === 0)
      return fail(`${name} has no tokens, so it may call no model`, "Add `tokens` to its budget.");
    const declared = operationsOf(delegate).map(({ operation }) => operation);
    if (declared.length === 0 || declared.some((operation) => holds(grant, operation))) return [];
    const fix = `A delegate may do only what both declarations allow: declare its tools in ${grant.agent} too.`;
    return fail(`${name} could use none of its tools under ${grant.agent}`, fix);
  });
}

function problemFrom({ message, hint }: MastboundError): Problem {
  return { message, hint };
}

/** Returns an invalid file's error as a value. A missing file still throws, since there is nothing to check. */
function orMistake<T>(load: () => T): T | MastboundError {
  try {
    return load();
  } catch (error) {
    if (error instanceof MastboundError && error.code !== "not_found") return error;
    throw error;
  }
}
