import type { Machine } from "../../config/machine.js";
import { playbookProblems } from "../../config/playbooks.js";
import { agentNames, loadAgent, type Project } from "../../config/project.js";
import { expand } from "../../config/secrets/secrets.js";
import { IN_CODE } from "../../core/installation.js";
import { shellWord } from "../../platform/shell.js";
import { type Ledger, peekAtProtections } from "../../store/ledger.js";
import type { Case } from "../../store/shield/cases.js";
import { type MessageRow, messageRows, type Restraint, restraints } from "./agent-status.js";
import { causeOf, whomItCovers } from "./case-wording.js";

/** The shield's protections, and the cases, messages and problems that need a person's attention. */
export interface ShieldStatus {
  readonly paused: readonly Restraint[];
  readonly flagged: readonly Restraint[];
  readonly tripwires: readonly Restraint[];
  readonly cases: readonly Pick<Case, "id" | "agent" | "playbook" | "opened_at">[];
  readonly unsent: readonly MessageRow[];
  readonly problems: readonly string[];
}

/** The agents that a project's files declare. One in code has no files. */
export function declaredAgents(project: Project): string[] {
  return project.file === IN_CODE ? [] : agentNames(project);
}

/** Returns a project's current shield status. */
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

/** A project's pauses and flags. Creates no ledger, and returns none if the database is unreachable. */
async function peekAtRestraints(
  machine: Machine,
  project: Project,
): Promise<Pick<ShieldStatus, "paused" | "flagged">> {
  const { database } = project.settings;
  const peek = async () => {
    const url = database && expand(database, project.variables, "database");
    return peekAtProtections({ home: machine.home, url }, project.file, Date.now());
  };
  const inForce = await peek().catch(() => []);
  return { paused: restraints(inForce, "pause"), flagged: restraints(inForce, "flag") };
}

/** Describes the pauses and flags that now restrict an agent. */
export async function restraintsNow(machine: Machine, project: Project, agent: string): Promise<string[]> {
  const { paused, flagged } = await peekAtRestraints(machine, project);
  const lines = (held: readonly Restraint[], state: string, effect: string) =>
    held
      .filter(({ name }) => name === agent)
      .map(
        (one) => `it is ${state} ${whomItCovers(one)} until ${isoTime(one)}, so ${effect}: ${causeOf(one)}`,
      );
  return [
    ...lines(paused, "paused", "every call is refused"),
    ...lines(flagged, "flagged", "all above propose asks"),
  ];
}

/** Each pause and flag of a project as `doctor` reports it: what it does, and how to end it. */
export async function restraintNotes(
  machine: Machine,
  project: Project,
): Promise<{ message: string; fix: string }[]> {
  const { paused, flagged } = await peekAtRestraints(machine, project);
  const note = (state: string, effect: string, command: string) => (one: Restraint) => ({
    message: `${one.name} is ${state} ${whomItCovers(one)}, so ${effect}: ${causeOf(one)}`,
    fix: `It ends by itself at ${isoTime(one)}. To end it now, run \`mastbound ${command} ${one.name}${one.owner ? ` --owner ${shellWord(one.owner)}` : ""}\`.`,
  });
  return [
    ...paused.map(note("paused", "every call is refused", "shield lift")),
    ...flagged.map(note("flagged", "all that it does beyond reading asks", "agents clear")),
  ];
}

function isoTime({ until = 0 }: Restraint): string {
  return new Date(until).toISOString();
}

/** Throws if no such agent is declared. An invalid declaration still counts, so that its agent can be paused. */
export function checkDeclared(project: Project, agent: string): void {
  if (project.file !== IN_CODE && !agentNames(project).includes(agent)) loadAgent(project, agent);
}
