import type { Command } from "commander";
import { checkDeclared, declaredAgents, withShield } from "../app/shield.js";
import { causeOf } from "../oversight/case-wording.js";
import { type Standing, standings } from "../oversight/standing.js";
import { clearFlag } from "../oversight/watchdog.js";
import { answerNo, thisMachine } from "./options.js";
import { printAs, section, table, timeOf } from "./output.js";
import { evidenceLine, type ShieldOptions, shieldSubcommand } from "./shield-options.js";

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
      const all = await standings(ledger, project, declaredAgents(project), Date.now());
      const { strikes } = project.settings.watchdog;
      printAs(options.json, all, () =>
        all.length === 0
          ? ["There are no agents."]
          : [...activityTable(all), ...all.flatMap((one) => details(one, strikes))],
      );
    }),
  );

  shieldSubcommand(
    agents,
    "clear <agent>",
    "end a flag, and forget the strikes; exit 1 if there was none",
  ).action((agent: string, options: ShieldOptions) =>
    withShield(thisMachine(), options, async (ledger, project) => {
      const watched = { project: project.file, agent };
      const cleared = await ledger.overseeing((stores) => clearFlag(stores, watched, Date.now()));
      if (!cleared) {
        checkDeclared(project, agent);
        answerNo();
      }
      printAs(options.json, { agent, cleared }, () => [
        `${agent} ${cleared ? "is no longer" : "was not"} flagged.`,
      ]);
    }),
  );
}

function activityTable(all: readonly Standing[]): string[] {
  const rows = all.flatMap(({ agent, pause, flag, activity }) => {
    const status = [pause && "paused", flag && "flagged"].filter(Boolean).join(", ") || "ok";
    if (activity.length === 0) return [[agent, status, "-", 0, 0, 0, "-"]];
    return activity.map(({ driver, runs, attempts, strikes, active_at }) => {
      return [
        agent,
        status,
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

function details({ agent, pause, flag, strikes, records }: Standing, line: number): string[] {
  const lines = [
    ...section("Paused", pause ? [`until ${timeOf(pause.until ?? 0)}, ${causeOf(pause)}`] : []),
    ...section("Flagged", flag ? [`${causeOf(flag)}. \`mastbound agents clear ${agent}\` ends that`] : []),
    ...section(
      "Strikes",
      strikes === 0 ? [] : [`${strikes}, and the line is ${line}`, ...records.map(evidenceLine)],
    ),
  ];
  return lines.length === 0 ? [] : ["", agent, ...lines];
}
