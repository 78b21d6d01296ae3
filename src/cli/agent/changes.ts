import { relative } from "node:path";
import type { Command } from "commander";
import { createTwoFilesPatch, FILE_HEADERS_ONLY } from "diff";
import { replayFile } from "../../analysis/commands/history.js";
import { findSubject } from "../../analysis/commands/subjects.js";
import { wideningsOf } from "../../analysis/diff.js";
import type { HistoryEvent } from "../../analysis/history.js";
import { type Change, type Replay, replayHistory } from "../../analysis/replay.js";
import { type Suggestions, suggest } from "../../analysis/suggest.js";
import { counted } from "../../analysis/wording.js";
import { readText } from "../../config/text.js";
import { MastboundError } from "../../core/base/errors.js";
import { jsonText } from "../../core/base/json-text.js";
import { CONFIG_BYTES, MESSAGE_BYTES } from "../../core/base/limits.js";
import { withSlashes } from "../../core/resolve/places.js";
import { recordedSessions } from "../../host/recorded-sessions.js";
import { clipped } from "../../platform/clipped.js";
import { readJsonInput } from "../input.js";
import { answerNo, type CommonOptions, positiveInteger, subcommand, thisMachine } from "../options.js";
import { printAs } from "../output.js";
import { type AgentOptions, agentSubcommand } from "./options.js";

const LONGEST_ARGUMENTS = 200;

/** Adds `agent diff`, `replay` and `suggest`. */
export function registerChanges(group: Command): void {
  agentSubcommand(
    group,
    "diff <old> <new>",
    "say what a changed declaration newly allows; exit 1 if it widens",
  ).action(diff);

  agentSubcommand(
    group,
    "replay <agent> [calls]",
    "decide recorded runs, or a file of calls, again; exit 1 if a verdict changes",
  )
    .option("--old <agent>", "the declaration that gives a file's calls their earlier verdicts")
    .action(replay);

  subcommand(
    group,
    "suggest <agent>",
    "propose, as a diff, the narrowest permits for what people kept approving",
  )
    .option("--min <count>", "how many approved asks a permit must cover", positiveInteger, 2)
    .action(propose);
}

function diff(old: string, next: string, options: AgentOptions): void {
  const machine = thisMachine();
  const widenings = wideningsOf(findSubject(old, options, machine), findSubject(next, options, machine));
  const widens = widenings.length > 0;
  printAs(options.json, { widens, widenings }, () => [
    widens ? `${next} widens ${old}:` : `${next} allows nothing that ${old} did not.`,
    ...widenings.map(({ field, sentence }) => `  ${field}: ${sentence}`),
  ]);
  if (widens) answerNo();
}

async function replay(
  name: string,
  file: string | undefined,
  options: AgentOptions & { old?: string },
): Promise<void> {
  const machine = thisMachine();
  if (file === undefined && options.old !== undefined) {
    throw new MastboundError(
      "bad_input",
      "--old is for a file of calls",
      "Name the file, or leave --old out: recorded runs hold their own verdicts.",
    );
  }
  const found = findSubject(name, options, machine);
  const old = options.old === undefined ? undefined : findSubject(options.old, options, machine);
  const replayed =
    file === undefined
      ? await replayHistory(found, recordedSessions(found, machine))
      : replayFile(found, await readJsonInput(file, MESSAGE_BYTES), file, old, machine);
  printAs(options.json, replayed, replayLines);
  if (replayed.changes.length > 0) answerNo();
}

async function propose(name: string, options: CommonOptions & { min: number }): Promise<void> {
  const machine = thisMachine();
  const found = findSubject(name, options, machine);
  const sessions: HistoryEvent[][] = [];
  for await (const events of recordedSessions(found, machine)) sessions.push(events);
  const before = readText(found.file, CONFIG_BYTES);
  const { text, ...suggested } = await suggest(
    found,
    { file: found.file, text: before },
    sessions,
    options.min,
  );
  const path = withSlashes(relative(".", found.file));
  const layout = { context: 3, headerOptions: FILE_HEADERS_ONLY };
  const patch =
    text === before
      ? ""
      : createTwoFilesPatch(`a/${path}`, `b/${path}`, before, text, undefined, undefined, layout);
  printAs(options.json, { ...suggested, diff: patch }, () => [
    ...suggestionLines(suggested),
    ...(patch === "" ? [] : ["", ...patch.split(/\r?\n/).slice(0, -1)]),
  ]);
}

function replayLines({ agent, calls, skipped, changes }: Replay): string[] {
  return [
    ...changes.flatMap(changeLines),
    `Replayed ${counted(calls, "call")} against ${agent}: ${counted(changes.length, "verdict")} would change.`,
    ...(skipped > 0
      ? [`Not replayed: ${counted(skipped, "call")} whose arguments were too large to keep.`]
      : []),
  ];
}

function changeLines({ run, call, op, args, was, now, reason, misses, answer }: Change): string[] {
  const json = jsonText(args);
  const shown = clipped(json, LONGEST_ARGUMENTS);
  const notes = [answer === "deny" ? "a person denied this call" : "", reason, ...misses].filter(Boolean);
  return [`${was} -> ${now}  ${run ?? "call"} ${call}  ${op} ${shown}`, ...notes.map((note) => `  ${note}`)];
}

function suggestionLines({ agent, asks, suggestions, withheld }: Omit<Suggestions, "text">): string[] {
  const past = counted(asks, "past ask");
  return [
    ...suggestions.map(
      ({ tool, saves }, at) => `Suggestion ${at + 1}, for ${tool}, would have saved ${saves} of ${past}.`,
    ),
    ...(suggestions.length === 0 ? [`There is no permit to suggest for ${agent}, after ${past}.`] : []),
    ...withheld.map((why) => `Withheld: ${why}.`),
  ];
}
