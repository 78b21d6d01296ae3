import { type Command, InvalidArgumentError } from "commander";
import { findSubject, worstCaseOf } from "../../analysis/commands/subjects.js";
import { DANGERS, type Danger, isDanger } from "../../analysis/findings.js";
import { listed } from "../../analysis/wording.js";
import { worstCaseSections } from "../../analysis/worst-case-wording.js";
import { answerNo, thisMachine } from "../options.js";
import { printAs } from "../output.js";
import { type AgentOptions, agentSubcommand } from "./options.js";

/** Adds `agent worst-case`. */
export function registerWorstCase(group: Command): void {
  agentSubcommand(
    group,
    "worst-case <agent>",
    "list what it can do with nobody asked, before and once it is hijacked",
  )
    .option(
      "--fail-on <dangers>",
      `exit 1 if a hijacked session can do any of: ${DANGERS.join(", ")}`,
      dangersIn,
    )
    .action((name: string, options: AgentOptions & { failOn?: Danger[] }) => {
      const machine = thisMachine();
      const worst = worstCaseOf(findSubject(name, options, machine), machine);
      const failed = (options.failOn ?? []).filter((danger) =>
        worst.findings.some((one) => isDanger(one, danger)),
      );
      printAs(options.json, { ...worst, failed }, () => [
        ...worstCaseLines(worst),
        ...(failed.length > 0 ? ["", `Failed on ${listed(failed)}.`] : []),
      ]);
      if (failed.length > 0) answerNo();
    });
}

function dangersIn(text: string, earlier: readonly Danger[] = []): Danger[] {
  const named = text.split(",").map((word) => {
    const danger = DANGERS.find((known) => known === word.trim().toLowerCase());
    if (danger === undefined) throw new InvalidArgumentError(`Name some of: ${DANGERS.join(", ")}.`);
    return danger;
  });
  return [...new Set([...earlier, ...named])];
}

function worstCaseLines(worst: ReturnType<typeof worstCaseOf>): string[] {
  return [
    `What ${worst.agent} can do with nobody asked`,
    ...worstCaseSections(worst, worst.delegates).flatMap(({ heading, lines, otherwise = "" }) => [
      "",
      heading,
      ...(lines.length > 0 ? lines : [otherwise]).map((line) => `  ${line}`),
    ]),
  ];
}
