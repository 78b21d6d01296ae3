import { slipIn, yamlSlipIn } from "../../config/slips.js";
import { isNumber } from "../../core/gate/json.js";
import { type Changes, JSON_OBJECT, SYNTAXES, type Syntax, YAML } from "./front-matter-syntaxes.js";

const LARGEST = 64 * 1024;

/** Front matter exactly as it is written: its two fences, and the text between them. */
interface FrontMatter {
  readonly syntax: Syntax;
  readonly opening: string;
  readonly text: string;
  readonly closing: string;
}

/** A Markdown file, taken apart. */
export interface Markdown {
  /** The front matter's plain values, by lower-case key. */
  readonly fields: ReadonlyMap<string, string>;
  readonly front?: FrontMatter;
  readonly body: string;
  /** What is wrong with the front matter. It quotes none of it. */
  readonly broken?: string;
}

/** The fields to set, of which those that are left out stay as they are. */
type Fields = Readonly<Record<string, string | undefined>>;

const EMPTY: FrontMatter = { syntax: YAML, opening: "---\n", text: "", closing: "---\n" };

/** Splits a file into its front matter and its body. */
export function parseMarkdown(text: string): Markdown {
  const plain = { fields: new Map<string, string>(), body: text };
  const syntax = SYNTAXES.find(({ opening }) => opening.test(text));
  if (syntax === undefined) {
    // Taken for a body, it would silently lose its type and locale.
    const crOnly = /^(?:---|\+\+\+)[ \t]*\r/.test(text);
    return crOnly ? { ...plain, broken: "its lines end in CR alone, and not in LF or CRLF" } : plain;
  }
  // An ordinary text may begin with a brace.
  const faulty = (broken: string) => (syntax === JSON_OBJECT ? plain : { ...plain, broken });
  const opening = syntax.opening.exec(text)?.[0] ?? "";
  const closing = syntax.closing.exec(text.slice(opening.length, LARGEST));
  if (closing === null) return faulty(`its front matter has no closing ${syntax.fence} within 64 KiB`);
  const front = {
    syntax,
    opening,
    text: text.slice(opening.length, opening.length + closing.index),
    closing: closing[0],
  };
  const fields = fieldsIn(front);
  if (typeof fields === "string") return faulty(fields);
  return { fields, front, body: text.slice(headOf(front).length) };
}

/** Whether a site generator could take the start of this body for front matter, which some of them run as code. */
export function opensLikeFrontMatter(body: string): boolean {
  return /^\s*(?:---|\+\+\+|;;;)/.test(body) || parseMarkdown(body.trimStart()).front !== undefined;
}

/** A new body without the file's own front matter, which a writer who has read the whole file may send back. */
export function withoutOwnFrontMatter(old: Markdown, body: string): string {
  const sent = parseMarkdown(body);
  const lines = (front: FrontMatter) => headOf(front).replaceAll("\r\n", "\n").trimEnd();
  return old.front && sent.front && lines(old.front) === lines(sent.front) ? sent.body : body;
}

/** A file with a new body and these fields set. The lines of its other fields stay as they were. */
export function rewritten(old: Markdown, fields: Fields, body: string): string {
  const crlf = ((old.front ? headOf(old.front) : "") + old.body).includes("\r\n");
  const ended = (text: string) => (crlf ? text.replace(/\r?\n/g, "\r\n") : text);
  const whole = (head: string) => head.replace(/[^\n]$/, `$&${ended("\n")}`) + ended(body);
  const changes = changesTo(old, fields);
  const { front = EMPTY } = old;
  if (changes.length === 0 || front.syntax.edit === undefined) return whole(old.front ? headOf(front) : "");
  try {
    return whole(ended(headOf({ ...front, text: front.syntax.edit(front.text, changes) })));
  } catch {
    // The parser that edits is stricter than the one that reads. `fieldsFault` says that nothing was set.
    return whole(headOf(front));
  }
}

/** Why these fields are not set in the text that `rewritten` made, if they are not. */
export function fieldsFault(old: Markdown, fields: Fields, made: Markdown): string | undefined {
  const failed = changesTo(old, fields).some(([key, value]) => made.fields.get(key) !== value.trim());
  return old.front && failed
    ? "its front matter cannot be edited. Leave out title, type and locale"
    : undefined;
}

function changesTo(old: Markdown, fields: Fields): Changes {
  return Object.entries(fields).flatMap(([key, value]) =>
    value === undefined || value === old.fields.get(key) ? [] : [[key, value] as const],
  );
}

function headOf({ opening, text, closing }: FrontMatter): string {
  return opening + text + closing;
}

function fieldsIn({ syntax, text }: FrontMatter): Map<string, string> | string {
  let data: unknown;
  try {
    data = syntax.parse(text);
  } catch (error) {
    const line = syntax.lineOf?.(error);
    if (!line) return `its front matter is not valid ${syntax.name}`;
    const slip = (syntax === YAML ? yamlSlipIn : slipIn)(text, line);
    return `its front matter is not valid ${syntax.name}, at line ${(slip?.line ?? line) + 1}${slip ? `: ${slip.cause}` : ""}`;
  }
  if (typeof data !== "object" || data === null || Array.isArray(data))
    return "its front matter is not keys and values";
  const fields = new Map<string, string>();
  for (const [spelled, value] of Object.entries(data)) {
    const key = spelled.toLowerCase();
    if (fields.has(key) && (key === "type" || key === "locale")) return `its front matter gives ${key} twice`;
    if (typeof value !== "object" || isNumber(value)) fields.set(key, String(value).trim());
  }
  return fields;
}
