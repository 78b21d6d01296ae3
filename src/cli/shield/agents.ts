import type { Command } from "commander";
import { localAdministration } from "../../host/administration.js";
import { type AgentStatus, agentStatuses, type Restraint } from "../../oversight/shield/agent-status.js";
import { restraintsOf, restraintText } from "../../oversight/shield/case-wording.js";
import { checkDeclared, declaredAgents } from "../../oversight/shield/status.js";
import { answerNo, thisMachine } from "../options.js";
import { printAs, section, table, timeOf } from "../output.js";
import {
  type EndingOptions,
  endedLines,
  endingSubcommand,
  evidenceLine,
  type ShieldOptions,
  shieldSubcommand,
  withShield,
} from "./options.js";

/** Adds `agents`. */
export function register(program: Command): void {
  const agents = program
    .command("agents")
    .description("see each model's and app's recent activity, and who keeps pushing after a no");

  const list = shieldSubcommand(
    program.createCommand(),
    "list",
    "the activity, and the records behind the strikes",
  );
  agents.addCommand(list.copyInheritedSettings(agents), { isDefault: true });
  list.action((options: ShieldOptions) =>
    withShield(thisMachine(), options, async (ledger, project) => {
      const all = await agentStatuses(ledger, project, declaredAgents(project), Date.now());
      const { strikes } = project.settings.watchdog;
      printAs(options.json, all, () =>
        all.length === 0
          ? ["There are no agents."]
          : [...activityTable(all), ...all.flatMap((one) => details(one, strikes))],
      );
    }),
  );

  endingSubcommand(
    agents,
    "clear <agent>",
    "end a flag early, and forget the strikes; exit 1 if there was none",
  ).action((agent: string, options: EndingOptions) =>
    withShield(
      thisMachine(),
      options,
      async (ledger, project) => {
        const selection = { project: project.file, agent, owner: options.owner, all: options.all };
        const ended = await localAdministration(ledger, thisMachine(), project).clearFlag({
          ...selection,
          reason: options.reason,
        });
        const cleared = ended.length > 0;
        if (!cleared) {
          checkDeclared(project, agent);
          answerNo();
        }
        const left = await ledger.protections.onAgent(selection, "flag", Date.now());
        printAs(options.json, { agent, cleared }, () => endedLines(agent, "flagged", ended, left));
      },
      "create",
    ),
  );
}

function stateText(state: string, general: Restraint | undefined, personal: readonly Restraint[]): string[] {
  if (general) return [state];
  const [first, second] = personal;
  if (first === undefined) return [];
  return [`${state} for ${second ? `${personal.length} people` : `${first.owner_name} only`}`];
}

function activityTable(all: readonly AgentStatus[]): string[] {
  const rows = all.flatMap(({ agent, pause, flag, personal, activity }) => {
    const status =
      [...stateText("paused", pause, personal.pauses), ...stateText("flagged", flag, personal.flags)].join(
        ", ",
      ) || "ok";
    if (activity.length === 0) return [[agent, status, "-", 0, 0, 0, "-"]];
    return activity.map(({ driver, runs, attempts, strikes, active_at }, at) => {
      return [
        agent,
        // It is the agent's, and would be untrue of each driver.
        at === 0 ? status : "",
        driver,
        runs,
        attempts,
        strikes,
        active_at === undefined ? "-" : timeOf(active_at),
      ];
    });
  });
  return table(["AGENT", "STATUS", "DRIVEN BY", "RUNS", "ATTEMPTS", "STRIKES", "LAST ACTIVE"], rows);
}

function details(standing: AgentStatus, line: number): string[] {
  const { agent, strikes, records } = standing;
  const { pauses, flags } = restraintsOf(standing);
  const ending = flags.length > 0 ? [`\`mastbound agents clear ${agent}\` ends a flag early`] : [];
  const lines = [
    ...section(
      "Paused",
      pauses.map((pause) => restraintText(pause, timeOf)),
    ),
    ...section("Flagged", [...flags.map((flag) => restraintText(flag, timeOf)), ...ending]),
    ...section(
      "Strikes",
      strikes === 0
        ? []
        : [`${strikes}, and the limit is ${line} for each person`, ...records.map(evidenceLine)],
    ),
  ];
  return lines.length === 0 ? [] : ["", agent, ...lines];
}
