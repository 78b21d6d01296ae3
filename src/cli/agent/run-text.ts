// Prints a driven run on a terminal. Model text is prefixed with a bar, so that it cannot pass for Mastbound's.

import { jsonText } from "../../core/base/json-text.js";
import type { Reply } from "../../core/call/guard.js";
import { visibleText } from "../../core/fence/invisible.js";
import { moneyText } from "../../core/gate/budget.js";
import { estimateText } from "../../core/gate/spending.js";
import { answeredText, busyText, endText, LEFT_OUT } from "../../runner/chat-wording.js";
import type { RunEvent, RunStatus } from "../../runner/runner.js";
import type { Transcript } from "../../runner/transcripts.js";
import { printLines } from "../output.js";

const BAR = "│ ";
const LONGEST_NAME = 80;

/** The end of a piece that the next one may complete: half of a character or of a CRLF, or a joiner. */
const UNFINISHED = /[\p{Surrogate}\r\p{Default_Ignorable_Code_Point}]{1,8}$/u;

/** Shows a run on standard error as it happens. */
export class RunProgress {
  #midLine = false;
  #indent = "";
  /** The end of what was shown, and what is held back. Whether a joiner is ordinary depends on both its sides. */
  #before = "";
  #held = "";

  show(event: RunEvent): void {
    const indent = "  ".repeat(event.depth);
    if (event.kind === "text") this.#take(event.text, indent);
    else if (event.kind === "said") this.lines([]);
    else if (event.kind === "spent") this.lines([`${indent}${event.agent} · ${spendText(event)}`]);
    else if (event.kind === "busy") this.lines([indent + busyText(event.wait, Date.now())]);
    else this.lines([`${indent}→ ${callText(event)}: ${fateOf(event.reply)}`]);
  }

  lines(lines: readonly string[]): void {
    this.#say(this.#held);
    this.#held = "";
    this.#before = "";
    if (this.#midLine) process.stderr.write("\n");
    this.#midLine = false;
    printLines(lines, process.stderr);
  }

  #take(piece: string, indent: string): void {
    const text = this.#held + piece;
    this.#indent = indent;
    this.#held = UNFINISHED.exec(text)?.[0] ?? "";
    this.#say(text.slice(0, text.length - this.#held.length));
  }

  #say(text: string): void {
    const shown = visibleText(this.#before + text).slice(visibleText(this.#before).length);
    this.#before =
      /[^\p{C}\p{Default_Ignorable_Code_Point}]?$/u.exec(text)?.[0] || (text === "" ? this.#before : "");
    for (const part of shown.match(/[^\n]+\n?|\n/g) ?? []) {
      process.stderr.write((this.#midLine ? "" : this.#indent + BAR) + part);
      this.#midLine = !part.endsWith("\n");
    }
  }
}

/** Describes a run's status, the untrusted sources behind its answer, and its spending. */
export function statusLines(standing: RunStatus): string[] {
  const { run, status, approval, reason, answer, rests_on_untrusted: sources } = standing;
  const headline = {
    working: `${run} has not ended.`,
    waiting: `${run} is suspended until a person answers ${approval}.`,
    ended: `${run} has ended: ${reason}.`,
  };
  const rests = answer && sources.length > 0;
  return [
    ...(rests
      ? [`This answer rests on untrusted content, which may have steered it: ${sources.join(", ")}.`]
      : []),
    headline[status],
    `Spent ${spendText(standing)}.`,
  ];
}

/** A transcript as lines for a terminal. */
export function transcriptLines(transcript: Transcript): string[] {
  const lines = transcript.passages.flatMap((passage) => {
    const [heading, text] =
      passage.kind === "call"
        ? [`→ ${passage.name} ${jsonText(passage.args ?? null)}`, passage.result ?? "(no result)"]
        : [passage.kind === "attachment" ? `attachment ${passage.name}` : passage.kind, passage.text];
    const notes = [
      ...(passage.kind === "call" ? [endText(passage), answeredText(passage)] : []),
      "incomplete" in passage && "incomplete",
      passage.left_out && LEFT_OUT,
    ].filter(Boolean);
    return [notes.length > 0 ? `${heading} (${notes.join("; ")})` : heading, ...quoted(text)].map(
      (line) => "  ".repeat(passage.depth) + line,
    );
  });
  const { provider_said: said } = transcript;
  return [...lines, ...(said ? ["the provider said", ...quoted(said)] : []), "", ...statusLines(transcript)];
}

function quoted(text: string): string[] {
  return text.split(/\r?\n/).map((line) => BAR + line);
}

function spendText({ spent, budget }: Pick<RunStatus, "spent" | "budget">): string {
  return [
    `${spent.steps} of ${budget.steps} steps`,
    `${spent.tokens} of ${budget.tokens} tokens`,
    `cost ${moneyText(spent.money)} of ${moneyText(budget.money)}${estimateText(spent.estimated)}`,
  ].join(", ");
}

function callText({ request: { kind, name } }: Extract<RunEvent, { kind: "call" }>): string {
  return `${kind === "delegate" || kind === "host" ? `${kind}:` : ""}${name.slice(0, LONGEST_NAME)}`;
}

function fateOf(reply: Reply): string {
  switch (reply.kind) {
    case "go_ahead":
      return "handed down";
    case "waiting":
      return `waits for a person (${reply.codes.join(", ")})`;
    case "refused":
    case "failed":
      return `${reply.kind}, ${reply.reason}`;
    case "done":
      if (reply.outcome.kind === "lost") return reply.outcome.reason;
      return reply.outcome.kind === "error" || reply.outcome.result.isError ? "gave an error" : "done";
  }
}
