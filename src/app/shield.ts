import type { Machine } from "../config/machine.js";
import { playbookProblems } from "../config/playbooks.js";
import {
  agentNames,
  CONFIG_NAME,
  IN_CODE,
  loadAgent,
  loadProject,
  type Project,
  projectFrom,
} from "../config/project.js";
import { expand } from "../config/secrets.js";
import { inlineSource } from "../config/source.js";
import type { Case } from "../ledger/cases.js";
import { type Ledger, peekAtProtections } from "../ledger/ledger.js";
import { causeOf } from "../oversight/case-wording.js";
import { type MessageRow, messageRows, type Restraint, restraints } from "../oversight/standing.js";
import { withLedger } from "./ledger.js";

/** Which project a command of the shield's is about. With `inCode`, the config says only where the ledger is. */
export interface ShieldPlace {
  readonly config?: string;
  readonly inCode?: boolean;
}

/** All that the shield has in force, and all that wants a person's eye. */
export interface ShieldStatus {
  readonly paused: readonly Restraint[];
  readonly flagged: readonly Restraint[];
  readonly tripwires: readonly Restraint[];
  readonly cases: readonly Pick<Case, "id" | "agent" | "playbook" | "opened_at">[];
  readonly unsent: readonly MessageRow[];
  readonly problems: readonly string[];
}

/** Opens a project and its ledger, for a command of the shield's. */
export function withShield<T>(
  machine: Machine,
  { config, inCode }: ShieldPlace,
  work: (ledger: Ledger, project: Project) => Promise<T>,
): Promise<T> {
  const project = inCode
    ? projectFrom(inlineSource({}, "config"), IN_CODE, process.cwd(), machine)
    : loadProject(config ?? CONFIG_NAME, machine);
  return withLedger(machine, config, (ledger) => work(ledger, project));
}

/** The agents that a project's files declare. One in code has no files. */
export function declaredAgents(project: Project): string[] {
  return project.file === IN_CODE ? [] : agentNames(project);
}

/** How a project stands now. */
export async function shieldStatus(
  { oversight }: Ledger,
  project: Project,
  now: number,
): Promise<ShieldStatus> {
  const inForce = await oversight.protections.inForce(project.file, now);
  const open = await oversight.cases.list(project.file, "open");
  const problems = project.file === IN_CODE ? [] : playbookProblems(project);
  return {
    paused: restraints(inForce, "pause"),
    flagged: restraints(inForce, "flag"),
    tripwires: restraints(inForce, "tripwire"),
    cases: open.map(({ id, agent, playbook, opened_at }) => ({ id, agent, playbook, opened_at })),
    unsent: await messageRows(oversight.outbox, project, "pending", now),
    problems: problems.map(({ message, hint }) => `${message}. ${hint}`),
  };
}

/** What holds an agent back today, beyond its declaration. No ledger is made for this, and one that is away says nothing. */
export async function restraintsNow(machine: Machine, project: Project, agent: string): Promise<string[]> {
  const { database } = project.settings;
  const peek = async () => {
    const url = database && expand(database, project.variables, "database");
    return peekAtProtections({ home: machine.home, url }, project.file, Date.now());
  };
  const inForce = (await peek().catch(() => [])).filter(({ name }) => name === agent);
  return [
    ...restraints(inForce, "pause").map(
      (pause) =>
        `it is paused until ${new Date(pause.until ?? 0).toISOString()}, so every call is refused: ${causeOf(pause)}`,
    ),
    ...restraints(inForce, "flag").map(
      (flag) => `it is flagged, so all above propose asks: ${causeOf(flag)}`,
    ),
  ];
}

/** Throws for a name that means nothing. A declaration that holds a mistake is still an agent's, and can be paused. */
export function checkDeclared(project: Project, agent: string): void {
  if (project.file !== IN_CODE && !agentNames(project).includes(agent)) loadAgent(project, agent);
}
