import type { Command } from "commander";
import { localAdministration } from "../../host/administration.js";
import { CAUGHT, caseSections } from "../../oversight/shield/case-wording.js";
import { caseNamed } from "../../oversight/shield/cases.js";
import type { Case } from "../../store/shield/cases.js";
import { answerNo, thisMachine } from "../options.js";
import { printAs, section, table, timeOf } from "../output.js";
import { evidenceLine, type ShieldOptions, shieldSubcommand, withShield } from "./options.js";

/** Adds `cases`. */
export function register(program: Command): void {
  const cases = program.command("cases").description("look into what the shield has caught");

  shieldSubcommand(cases, "list", "list the open cases")
    .option("--all", "include closed cases")
    .action((options: ShieldOptions & { all?: boolean }) =>
      withShield(thisMachine(), options, async ({ oversight }, { file }) => {
        const listed = await oversight.cases.list(file, options.all ? "all" : "open");
        const rows = listed.map(({ id, agent, playbook, closed_at, opened_at, incidents }) => {
          return [id, agent, playbook, closed_at === null ? "open" : "closed", timeOf(opened_at), incidents];
        });
        const head = ["CASE", "AGENT", "PLAYBOOK", "STATUS", "OPENED", "INCIDENTS"];
        printAs(options.json, listed, () =>
          rows.length === 0 ? ["There are no cases."] : table(head, rows),
        );
      }),
    );

  shieldSubcommand(cases, "show <case>", "show a case: its records, and how to narrow the agent").action(
    (id: string, options: ShieldOptions) =>
      withShield(thisMachine(), options, async ({ oversight }, { file }) => {
        printAs(options.json, await caseNamed(oversight.cases, file, id), caseLines);
      }),
  );

  shieldSubcommand(cases, "close <case>", "close a case; exit 1 if it was closed already")
    .option("--note <text>", "what you found")
    .action((id: string, options: ShieldOptions & { note?: string }) =>
      withShield(
        thisMachine(),
        options,
        async (ledger, project) => {
          const closed = await localAdministration(ledger, thisMachine(), project).closeCase(
            id,
            options.note ?? "",
          );
          if (!closed) answerNo();
          printAs(options.json, { id, closed }, () => [
            closed
              ? `Closed ${id}. Any pause or flag stays: see \`mastbound shield status\`.`
              : `${id} was closed already.`,
          ]);
        },
        "fail",
      ),
    );
}

function caseLines(found: Case): string[] {
  const { id, agent, playbook, opened_at, incidents, evidence } = found;
  return [
    `${id}: ${agent} ${CAUGHT[playbook]}`,
    ...section("Opened", [
      `${timeOf(opened_at)} by ${playbook}${incidents > 1 ? `, which has run ${incidents} times` : ""}`,
    ]),
    ...section("Records", evidence.map(evidenceLine)),
    ...caseSections(found).flatMap(({ heading, lines, otherwise }) => section(heading, lines, otherwise)),
  ];
}
