// Everything that reaches a terminal passes through here, so that no text can move the cursor or hide.

import stringWidth from "string-width";
import { jsonText } from "../core/base/json-text.js";
import { revealHidden, revealInvisible } from "../core/fence/invisible.js";
import type { Section } from "../platform/sections.js";

/** Prints each text as exactly one line, with control and hidden characters made visible. */
export function print(...lines: readonly string[]): void {
  printLines(lines);
}

/** As `print`, for a list of any length, to either stream. */
export function printLines(
  lines: readonly string[],
  stream: { write(text: string): void } = process.stdout,
): void {
  stream.write(lines.map((line) => `${keepingIndent(line, revealHidden)}\n`).join(""));
}

/** Reveals what is hidden in a line, but for the tabs that indent it, as in the diff of a Makefile. */
export function keepingIndent(line: string, reveal: (text: string) => string): string {
  const [indent = ""] = /^ *[-+]?[ \t]*/.exec(line) ?? [];
  return indent + reveal(line.slice(indent.length));
}

/** JSON in which nothing is invisible, and which still parses to the same value. */
export function visibleJson(value: unknown, indent?: number): string {
  const escaped = (character: string) =>
    character
      .split("")
      .map((unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, "0")}`)
      .join("");
  return jsonText(value, indent).replace(/[^\n -~]/gu, (character) =>
    revealInvisible(character) === character ? character : escaped(character),
  );
}

/** Prints a value as JSON. */
export function printJson(value: unknown): void {
  process.stdout.write(`${visibleJson(value, 2)}\n`);
}

/** Prints a value as JSON if that was asked for, and otherwise as these lines. */
export function printAs<T>(
  json: boolean | undefined,
  value: T,
  lines: (value: T) => readonly string[],
): void {
  if (json) printJson(value);
  else printLines(lines(value));
}

/** Rows as aligned columns. */
export function table(head: readonly string[], rows: readonly (readonly (string | number)[])[]): string[] {
  const cells = [head, ...rows].map((row) =>
    row.map((cell) => revealHidden(String(cell))).map((text) => ({ text, width: stringWidth(text) })),
  );
  const widths: number[] = [];
  for (const row of cells)
    for (const [at, { width }] of row.entries()) widths[at] = Math.max(widths[at] ?? 0, width);
  return cells.map((row) =>
    row
      .map(({ text, width }, at) => text + " ".repeat((widths[at] ?? 0) - width))
      .join("  ")
      .trimEnd(),
  );
}

/** Lines under a heading that stands beside the first of them. With none, it says `otherwise`, or nothing. */
export function section(heading: string, lines: readonly string[], otherwise?: string): string[] {
  const shown = lines.length === 0 && otherwise !== undefined ? [otherwise] : lines;
  return shown.map((line, at) => `  ${(at === 0 ? heading : "").padEnd(10)}${line}`);
}

/** A text broken at spaces into lines of about 110 columns, each indented to stand under the first one's text. */
export function wrapped(lead: string, text: string): string[] {
  const lines = text.match(new RegExp(`\\S.{0,${109 - lead.length}}(?= |$)|\\S+`, "gs")) ?? [];
  return lines.map((line, at) => (at === 0 ? lead : " ".repeat(lead.length)) + line);
}

/** Several sections, one below another. */
export function sectionLines(sections: readonly Section[]): string[] {
  return sections.flatMap(({ heading, lines, otherwise }) => section(heading, lines, otherwise));
}

/** Prints a failure: one line for the cause, and one for the fix. */
export function printError(
  message: string,
  hint: string,
  stream: NodeJS.WritableStream = process.stderr,
): void {
  printLines([`error: ${message}`, `hint: ${hint}`], stream);
}

/** A time, to the second, in UTC. */
export function timeOf(at: number | string): string {
  return new Date(at).toISOString().replace(/T(.*)\.\d+Z/, " $1Z");
}
