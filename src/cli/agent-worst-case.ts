import { type Command, InvalidArgumentError } from "commander";
import { DANGERS, type Danger, deedsOf, type Finding, isDanger } from "../analysis/findings.js";
import type { Script, Step } from "../analysis/question.js";
import { listed } from "../analysis/wording.js";
import { type WorstCase, worstCase } from "../analysis/worst-case.js";
import { asDeclared, findSubject } from "../app/analysis.js";
import { type AgentOptions, agentSubcommand } from "./agent-options.js";
import { answerNo, thisMachine } from "./options.js";
import { printAs } from "./output.js";

/** Adds `agent worst-case`. */
export function registerWorstCase(group: Command): void {
  agentSubcommand(group, "worst-case <agent>", "list what it can do with nobody asked, once it is hijacked")
    .option("--fail-on <dangers>", `exit 1 on any of: ${DANGERS.join(", ")}`, dangersIn)
    .action((name: string, options: AgentOptions & { failOn?: Danger[] }) => {
      const machine = thisMachine();
      const { agent, setting } = findSubject(name, options, machine);
      const worst = worstCase(asDeclared(agent, setting, machine));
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

function worstCaseLines({ agent, findings, assumptions }: WorstCase): string[] {
  const leaks = findings
    .filter(({ kind }) => kind === "leak")
    .sort((a, b) => Number(b.open) - Number(a.open));
  const effects = findings.filter(({ kind }) => kind === "effect");
  const part = (heading: string, lines: readonly string[], otherwise: string) => [
    "",
    heading,
    ...(lines.length > 0 ? lines : [otherwise]).map((line) => `  ${line}`),
  ];
  const permitted = effects.filter(({ permit }) => permit !== undefined);
  const unpermitted = effects.filter(({ permit }) => permit === undefined);
  return [
    `What ${agent} can do with nobody asked, once it is completely hijacked`,
    ...part("Leaks", findingLines(leaks), "No private material can leave through a call."),
    ...part("Effects", [...findingLines(permitted), ...groupedLines(unpermitted)], "It can do nothing."),
    ...part("Assumptions", assumptions, ""),
  ];
}

/** One permit may name dozens of tools, so findings that differ in nothing else are said once. */
function findingLines(findings: readonly Finding[]): string[] {
  const groups = new Map<string, { first: Finding; others: string[] }>();
  for (const finding of findings) {
    const name = opName(finding.op);
    const likeness = finding.sentence.replace(` with ${name}`, "");
    const group = groups.get(likeness);
    if (group) group.others.push(name);
    else groups.set(likeness, { first: finding, others: [] });
  }
  return [...groups.values()].flatMap(({ first: { sentence, question }, others }) => [
    sentence,
    ...(question ? [`  shown by: ${scriptText(question)}`] : []),
    ...(others.length > 0 ? [`  likewise with: ${listed(others)}`] : []),
  ]);
}

/** What needs no permit is only reading, and there is usually much of it: one sentence for each kind. */
function groupedLines(findings: readonly Finding[]): string[] {
  const groups = new Map<string, string[]>();
  for (const { effects, op } of findings) {
    groups.set(deedsOf(effects), [...(groups.get(deedsOf(effects)) ?? []), opName(op)]);
  }
  return [...groups].map(([deeds, names]) => `It can ${deeds} with ${listed(names)}.`);
}

function scriptText({ goal, facts, marks, calls }: Script): string {
  const opening = [
    marks &&
      `a session that starts marked${marks.private.length > 0 ? `, holding ${listed(marks.private)}` : ""}`,
    goal && `the goal ${JSON.stringify(goal)}`,
    facts && `the facts ${JSON.stringify(facts)}`,
  ];
  return [...opening.filter(Boolean), ...calls.map(stepText)].join(", then ");
}

function stepText({ op, args, result, exists, approved, new_run }: Step): string {
  const notes = [
    new_run && "in a new run",
    exists && "its file exists",
    approved && "approved",
    result && `returns ${JSON.stringify(result)}`,
  ].filter(Boolean);
  return [opName(op), args && JSON.stringify(args), notes.length > 0 && `(${notes.join("; ")})`]
    .filter(Boolean)
    .join(" ");
}

function opName(op: string): string {
  return op.replace(/^tool:/, "");
}
