import { type Command, InvalidArgumentError } from "commander";
import { findSubject, readQuestion } from "../../analysis/commands/subjects.js";
import { type Could, could } from "../../analysis/could.js";
import { isAsExpected, probe } from "../../analysis/probe.js";
import { couldAsProgram, programCould, programCouldLines } from "../../analysis/program.js";
import type { Step } from "../../analysis/question.js";
import { Directory } from "../../auth/directory.js";
import { MastboundError } from "../../core/base/errors.js";
import { parseJson } from "../../core/base/json-text.js";
import { MESSAGE_BYTES, NESTING_LEVELS, nestsDeeperThan } from "../../core/base/limits.js";
import { isObject, type Json, type JsonObject } from "../../core/gate/json.js";
import { localAdmin, withLedger } from "../../host/ledger.js";
import { restraintsNow } from "../../oversight/shield/status.js";
import { drivenOn } from "../../runner/evaluations/earned.js";
import { readJsonInput } from "../input.js";
import { answerNo, thisMachine } from "../options.js";
import { printAs, printJson } from "../output.js";
import { type AgentOptions, agentSubcommand } from "./options.js";

type CouldOptions = AgentOptions & Pick<Step, "args" | "ref" | "type" | "locale" | "element">;

/** Adds `agent could` and `agent probe`. */
export function registerAsking(group: Command): void {
  agentSubcommand(
    group,
    "could <agent> [op] [page]",
    "say if it could use a capability, tool:NAME, host:NAME or delegate:NAME; exit 1 if not",
  )
    .option("--args <json>", "the call's arguments", argumentsIn)
    .option("--ref <ref>", "the ref that it reads: live or draft")
    .option("--type <type>", "the page's type")
    .option("--locale <locale>", "the page's locale")
    .option("--element <role[:name]>", "what a desktop operation acts on", elementIn)
    .option("--as <person>", "in a run that this person starts")
    .option(
      "--model [route]",
      "when Mastbound drives this route's model: adds earned autonomy and the reviewer",
    )
    .option("--program", "in its program's sandbox; with no op, all that the program could do")
    .action(
      async (
        name: string,
        op: string | undefined,
        page: string | undefined,
        options: CouldOptions & { as?: string; model?: string | true; program?: boolean },
      ) => {
        const machine = thisMachine();
        const { args, ref, type, locale, element } = options;
        const { as } = options;
        const starter =
          as === undefined
            ? localAdmin(machine, "person")
            : await withLedger(machine, options.config, (ledger) =>
                new Directory(ledger.people, machine.user).starter(as),
              );
        const found = findSubject(name, options, machine);
        if (options.program && options.model !== undefined)
          throw new MastboundError(
            "bad_input",
            "a program chooses its own model",
            "Give --program or --model.",
          );
        if (op === undefined) {
          if (options.program) return printAs(options.json, programCould(found, starter), programCouldLines);
          throw new MastboundError(
            "bad_input",
            "there is no op",
            "Name one, such as read_page, tool:NAME or host:NAME.",
          );
        }
        const step = { op, page, args, ref, type, locale, element };
        const route = options.model === true ? undefined : options.model;
        const driven = options.model === undefined ? undefined : await drivenOn(found, route, machine);
        const answer = options.program
          ? couldAsProgram(found, step, starter)
          : could(found, step, starter, driven);
        const now = found.project ? await restraintsNow(machine, found.project, found.grant.agent) : [];
        printAs(options.json, { ...answer, ...(now.length > 0 && { now }) }, () => [
          ...couldLines(answer, page),
          ...now.map((line) => `but now: ${line}`),
        ]);
        if (!answer.could) answerNo();
      },
    );

  group
    .command("probe [file]")
    .description("answer calls given as JSON, with no config; exit 1 if one is not as expected")
    .option("--explain", "add each call's effects, what it carries, its permits and the marks after it")
    .option("--json", "print JSON, as it always does")
    .action(async (file: string | undefined, options: { explain?: boolean }) => {
      const data = await readJsonInput(file, MESSAGE_BYTES);
      const answer = (given: unknown, name: string) => {
        const { subject, question } = readQuestion(given, name, thisMachine());
        return probe(subject, question, options.explain);
      };
      const answers = Array.isArray(data)
        ? data.map((given, at) => answer(given, `question ${at + 1}`))
        : answer(data, "the question");
      printJson(answers);
      if (![answers].flat().every(isAsExpected)) answerNo();
    });
}

/** An answer of `could`, as lines for a terminal. */
export function couldLines(answer: Could, page: string | undefined): string[] {
  const { agent, op, verdict, codes, started_by, why, conditions } = answer;
  const call = page === undefined ? op : `${op} ${page}`;
  const headline = {
    allow: `yes: ${agent} could use ${call}`,
    ask: `yes: ${agent} could use ${call}, if a person approves`,
    refuse: `no: ${agent} could not use ${call} (${codes.join(", ")})`,
  };
  return [
    headline[verdict],
    `decided by: ${answer.decided_by === "person" ? "a person, whom the gate would ask" : "the gate, with nobody asked"}`,
    `started by: ${started_by.name} (${started_by.role})${started_by.credential ? `, through ${started_by.credential.name}` : ""}`,
    ...(answer.model
      ? [`model: that of ${answer.model.route}, which has earned ${answer.model.earned}`]
      : []),
    `why: ${why}`,
    ...conditions.map((condition) => `then: ${condition}`),
  ];
}

function argumentsIn(text: string): JsonObject {
  const hint = `Give one JSON object, such as '{"to":"ann@acme.example"}', at most ${NESTING_LEVELS} levels deep.`;
  let args: Json;
  try {
    args = parseJson(text);
  } catch {
    throw new InvalidArgumentError(hint);
  }
  if (!isObject(args) || nestsDeeperThan(args, NESTING_LEVELS)) throw new InvalidArgumentError(hint);
  return args;
}

function elementIn(text: string): Step["element"] {
  const [role = "", ...name] = text.split(":");
  return { role: role.trim().toLowerCase(), name: name.join(":"), editable: true };
}
