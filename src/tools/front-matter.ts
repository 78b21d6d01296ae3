import { isMap, isScalar } from "yaml";
import { MastboundError } from "../base/errors.js";
import { parseSource } from "../config/source.js";
import { documentOf, textAfterEdit } from "../config/yaml-text.js";

const OPENING = /^---[ \t]*\r?\n/;
const CLOSING = /^(?:---|\.\.\.)[ \t]*(?:\r?\n|$(?![\s\S]))/m;
const LARGEST = 64 * 1024;

/** A Markdown file, taken apart. */
export interface Markdown {
  /** The front matter's plain values, by lower-case key. */
  readonly fields: ReadonlyMap<string, string>;
  /** The front matter with its fences, and the YAML between them, exactly as written. Empty if there is none. */
  readonly head: string;
  readonly yaml: string;
  readonly body: string;
  /** What is wrong with the front matter. It quotes none of it. */
  readonly broken?: string;
}

/** Splits a file into its front matter and its body. */
export function parseMarkdown(text: string): Markdown {
  const plain = { fields: new Map<string, string>(), head: "", yaml: "", body: text };
  const opening = OPENING.exec(text)?.[0];
  if (opening === undefined) {
    // Taken for a body, it would silently lose its type and locale.
    const crOnly = /^---[ \t]*\r/.test(text);
    return crOnly ? { ...plain, broken: "its lines end in CR alone, and not in LF or CRLF" } : plain;
  }
  const closing = CLOSING.exec(text.slice(opening.length, LARGEST));
  if (closing === null) return { ...plain, broken: "its front matter has no closing --- within 64 KiB" };
  const yaml = text.slice(opening.length, opening.length + closing.index);
  const head = opening + yaml + closing[0];
  const fields = fieldsIn(yaml);
  if (typeof fields === "string") return { ...plain, broken: fields };
  return { fields, head, yaml, body: text.slice(head.length) };
}

/** Whether a site generator could take the start of this body for front matter, which some of them run as code. */
export function opensLikeFrontMatter(body: string): boolean {
  return /^\s*(?:---|\+\+\+|;;;)/.test(body);
}

/** A file with a new body and these fields set. The lines of its other fields stay as they were. */
export function rewritten(
  old: Markdown,
  fields: Readonly<Record<string, string | undefined>>,
  body: string,
): string {
  const crlf = (old.head + old.body).includes("\r\n");
  const ended = (text: string) => (crlf ? text.replace(/\r?\n/g, "\r\n") : text);
  const changed = Object.entries(fields).filter(
    ([key, value]) => value !== undefined && value !== old.fields.get(key),
  );
  if (changed.length === 0) return old.head.replace(/[^\n]$/, `$&${ended("\n")}`) + ended(body);
  const document = documentOf(old.yaml);
  const keys = isMap(document.contents)
    ? document.contents.items.map(({ key }) => String(isScalar(key) && key.value))
    : [];
  for (const [key, value] of changed)
    document.set(keys.find((spelled) => spelled.toLowerCase() === key) ?? key, value);
  const yaml = textAfterEdit(old.yaml, document);
  return ended(`---\n${yaml}---\n${body}`);
}

function fieldsIn(yaml: string): Map<string, string> | string {
  let data: unknown;
  try {
    data = parseSource(yaml, "", () => true).data;
  } catch (error) {
    const line = error instanceof MastboundError ? /^:(\d+):/.exec(error.message)?.[1] : undefined;
    return `its front matter is not valid YAML${line ? `, at line ${Number(line) + 1}` : ""}`;
  }
  if (typeof data !== "object" || data === null || Array.isArray(data))
    return "its front matter is not keys and values";
  const fields = new Map<string, string>();
  for (const [spelled, value] of Object.entries(data)) {
    const key = spelled.toLowerCase();
    if (fields.has(key) && (key === "type" || key === "locale")) return `its front matter gives ${key} twice`;
    if (typeof value !== "object") fields.set(key, String(value).trim());
  }
  return fields;
}
