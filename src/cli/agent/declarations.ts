import type { Command } from "commander";
import { agentsIn, checkAgents } from "../../analysis/commands/check.js";
import { type Found, findSubject } from "../../analysis/commands/subjects.js";
import { declarationSections } from "../../analysis/declaration-wording.js";
import { counted, listed } from "../../analysis/wording.js";
import { loadProject } from "../../config/project.js";
import { MastboundError } from "../../core/base/errors.js";
import { answerNo, type CommonOptions, configOf, subcommand, thisMachine } from "../options.js";
import { printAs, section, sectionLines, table } from "../output.js";
import { type AgentOptions, agentSubcommand } from "./options.js";

/** Adds `agent list`, `show` and `check`. */
export function registerDeclarations(group: Command): void {
  subcommand(group, "list", "list the project's agents").action(list);

  agentSubcommand(group, "show <agent>", "show all that a declaration grants").action(
    (name: string, options: AgentOptions) => {
      const found = findSubject(name, options, thisMachine());
      const { file, agent, grant } = found;
      printAs(options.json, { ...agent.declaration, file, grant }, () => declarationLines(found));
    },
  );

  agentSubcommand(
    group,
    "check [agent]",
    "find mistakes in one declaration, or in all; exit 1 on any",
  ).action((name: string | undefined, options: AgentOptions) => {
    const checked = checkAgents(name, options, thisMachine());
    const found = checked.problems.length;
    printAs(options.json, { ok: found === 0, ...checked }, ({ agents, problems }) => [
      ...problems.flatMap(({ message, hint }) => [`problem: ${message}`, `hint: ${hint}`]),
      `Checked ${listed(agents) || "no agents"}: ${found === 0 ? "no problems" : counted(found, "problem")}.`,
    ]);
    if (found > 0) answerNo();
  });
}

function list(options: CommonOptions): void {
  const agents = agentsIn(loadProject(configOf(options), thisMachine())).map(({ name, agent }) => {
    if (agent instanceof MastboundError) return { name, error: agent.message };
    const { kind, autonomy, purpose, capabilities, permits } = agent.declaration;
    const tools = Object.keys(agent.grant.tools);
    return { name, kind, autonomy, purpose, capabilities, tools, permits: permits.length, file: agent.file };
  });
  const rows = agents.map((one) =>
    one.error === undefined
      ? [
          one.name,
          one.kind,
          one.autonomy,
          one.tools.length + one.capabilities.length,
          one.permits,
          one.purpose,
        ]
      : [one.name, "", "", "", "", `does not load: ${one.error}`],
  );
  const head = ["AGENT", "KIND", "AUTONOMY", "OPERATIONS", "PERMITS", "PURPOSE"];
  printAs(options.json, agents, () => (rows.length === 0 ? ["There are no agents."] : table(head, rows)));
}

function declarationLines(found: Found): string[] {
  const { kind, purpose } = found.agent.declaration;
  return [
    `${found.grant.agent} (${kind}): ${purpose}`,
    ...section("File", [found.file]),
    ...sectionLines(declarationSections(found)),
  ];
}
