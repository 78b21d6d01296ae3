// Edits YAML text in place. The library would reformat the whole file, so only the changed entries are taken
// from it.
import { isDeepStrictEqual } from "node:util";
import {
  Document,
  isMap,
  isNode,
  isScalar,
  isSeq,
  type Node,
  type Pair,
  parseDocument,
  type Scalar,
  type ScalarTag,
  type Tags,
  visit,
  YAMLMap,
  YAMLSeq,
} from "yaml";
import { lineEnding } from "../core/base/decoding.js";

/** A replacement for a range of a text with LF line endings. */
type Splice = readonly [from: number, to: number, text: string];

/** The `format` of a string that is written on one line, in double quotes, with unseen characters escaped. */
export const ESCAPED = "ESCAPED";

const escapedString: ScalarTag = {
  tag: "tag:yaml.org,2002:str",
  format: ESCAPED,
  default: true,
  identify: (value) => typeof value === "string",
  resolve: (text) => text,
  // JSON's own escapes leave these as they are.
  stringify: ({ value }) =>
    JSON.stringify(value).replace(/[\p{Default_Ignorable_Code_Point}\x7F-\x9F\u2028\u2029]/gu, (unseen) => {
      return `\\U${unseen.codePointAt(0)?.toString(16).padStart(8, "0")}`;
    }),
};

const OPTIONS = {
  uniqueKeys: false,
  logLevel: "error",
  customTags: (tags: Tags) => [...keepingSpelling(tags), escapedString],
  resolveKnownTags: false,
} as const;
const WIDTH = 120;
const STYLE = { lineWidth: 0, verifyAliasOrder: false };

/** A text as a document to edit. */
export function documentOf(text: string): Document {
  const document: Document = parseDocument(withLineFeeds(text), OPTIONS);
  // A file of `---` and comments holds a null, in which no key can be set.
  if (isScalar(document.contents)) {
    document.comment = joined([commentsIn(document.contents), document.comment]) ?? null;
    document.contents = null;
  }
  return document;
}

/**
 * The text of a document that was made from `text`, and then edited. One that cannot be changed entry by entry,
 * such as a single `{ … }`, is written out whole.
 */
export function textAfterEdit(text: string, edited: Document): string {
  const ended = (lines: string) => lines.replaceAll("\n", lineEnding(text));
  const splices = splicesIn(withLineFeeds(text), documentOf(text).contents, edited.contents);
  const changed = spliced(text, splices ?? [], ended);
  return holdsSameData(changed, edited) ? changed : ended(edited.toString(STYLE));
}

/** Whether a text says just what a document does. */
export function holdsSameData(text: string, document: Document): boolean {
  const read = documentOf(text);
  return read.errors.length === 0 && isDeepStrictEqual(read.toJS() ?? {}, document.toJS() ?? {});
}

/** Every comment in and around a node. */
export function commentsIn(node: unknown): string | undefined {
  const comments: Node["comment"][] = [];
  if (isNode(node))
    visit(node, { Node: (_, inner) => void comments.push(inner.commentBefore, inner.comment) });
  return joined(comments);
}

/** Comments as one, if there are any. */
export function joined(comments: readonly Node["comment"][]): string | undefined {
  return comments.filter(Boolean).join("\n") || undefined;
}

/** Returns the text edits that turn one node into another, or undefined if the whole entry must be rewritten. */
function splicesIn(text: string, old: unknown, now: unknown): Splice[] | undefined {
  if (JSON.stringify(old) === JSON.stringify(now)) return [];
  if (old === null && isMap(now)) return [insertion(text, text.trimEnd().length, 0, now)];
  if (isSeq(old) && isSeq(now)) {
    const kept = JSON.stringify(now.items.slice(0, old.items.length)) === JSON.stringify(old.items);
    if (!kept) return undefined;
    const added = Object.assign(new YAMLSeq(), { items: now.items.slice(old.items.length) });
    return old.flow ? afterLast(old, added) : [insertion(text, endOf(text, old), columnOf(text, old), added)];
  }
  if (!isMap(old) || !isMap(now) || old.flow) return undefined;
  const unmatched = new Map(now.items.map((pair) => [String(pair.key), pair]));
  const splices = old.items.flatMap((pair) => {
    const after = unmatched.get(String(pair.key));
    unmatched.delete(String(pair.key));
    return after
      ? (splicesIn(text, pair.value, after.value) ?? [rewriting(text, pair, after)])
      : [removal(text, pair)];
  });
  if (unmatched.size === 0) return splices;
  return [...splices, insertion(text, endOf(text, old), columnOf(text, old), mapOf([...unmatched.values()]))];
}

function insertion(text: string, at: number, column: number, added: Node): Splice {
  // A comment that is indented further is about what stands above it.
  const deeper =
    new RegExp(`^(?:\\s*\\n {${column + 1},}#.*)*`).exec(text.slice(lineEnd(text, at)))?.[0] ?? "";
  const end = lineEnd(text, at) + deeper.length;
  return [end, end, (end === 0 ? "" : "\n") + linesOf(added, column) + (text === "" ? "\n" : "")];
}

/** Adds items inside a list's brackets, unless it is empty or they bring comments. */
function afterLast({ items }: YAMLSeq, added: YAMLSeq): Splice[] | undefined {
  const last = items.at(-1);
  if (!isNode(last) || !last.range || commentsIn(added)) return undefined;
  const list = linesOf(Object.assign(added, { flow: true }), 0);
  return list.includes("\n") ? undefined : [[last.range[1], last.range[1], `, ${list.slice(1, -1).trim()}`]];
}

function rewriting(text: string, old: Pair, now: Pair): Splice {
  const pair = now.clone();
  if (isNode(pair.key)) Object.assign(pair.key, { commentBefore: undefined, spaceBefore: false });
  const lines = linesOf(mapOf([pair]), columnOf(text, old.key));
  return [startOf(old.key), wholeEnd(text, old), lines.trimStart()];
}

/** Builds the edit that removes an entry. The comments in and beside it stay where it was. */
function removal(text: string, pair: Pair): Splice {
  const column = columnOf(text, pair.key);
  const [from, to] = [startOf(pair.key) - column, wholeEnd(text, pair)];
  const comments = joined([isNode(pair.key) ? pair.key.comment : undefined, commentsIn(pair.value)]);
  if (comments !== undefined) return [from, to, comments.replace(/^/gm, `${" ".repeat(column)}#`)];
  return from === 0 ? [0, to + 1, ""] : [from - 1, to, ""];
}

/** A node as lines that start at this column. */
export function linesOf(node: Node, column: number): string {
  const document = Object.assign(new Document(null, OPTIONS), { contents: node });
  const lines = document.toString(STYLE).slice(0, -1).split("\n");
  return lines.flatMap((line) => folded(line && " ".repeat(column) + line)).join("\n");
}

/** Breaks a long `key: [ a, b ]` of plain names into full lines. The library would give each name a line. */
function folded(line: string): string[] {
  const [, lead, names] = /^([ -]*\w+: \[) ([\w./, -]+) \]$/.exec(line) ?? [];
  if (lead === undefined || names === undefined || line.length <= WIDTH) return [line];
  const indent = " ".repeat(lead.search(/\w/));
  const rows =
    names.match(new RegExp(`\\S.{0,${WIDTH - indent.length - 4}}(?:,(?= )|$)|[^ ][^,]*,?`, "g")) ?? [];
  return [lead, ...rows.map((row) => `${indent}  ${row}`), `${indent}  ]`];
}

function mapOf(items: Pair[]): YAMLMap {
  return Object.assign(new YAMLMap(), { items });
}

function startOf(node: unknown): number {
  return (isNode(node) && node.range?.[0]) || 0;
}

function columnOf(text: string, node: unknown): number {
  const start = startOf(node);
  return start === 0 ? 0 : start - text.lastIndexOf("\n", start - 1) - 1;
}

/** Where a node's last value ends. The comments below that are often about whatever comes next. */
function endOf(text: string, node: unknown): number {
  if (isSeq(node) && !node.flow) return endOf(text, node.items.at(-1));
  if (isMap(node) && !node.flow) return endOf(text, node.items.at(-1)?.value);
  return text.slice(0, isNode(node) ? node.range?.[1] : 0).trimEnd().length;
}

/** Where an entry's last line ends, with the comments that the library counts as its own. */
function wholeEnd(text: string, { key, value }: Pair): number {
  const last = isNode(value) ? value : key;
  return lineEnd(text, text.slice(0, isNode(last) ? last.range?.[2] : 0).trimEnd().length);
}

function lineEnd(text: string, offset: number): number {
  const end = text.indexOf("\n", offset);
  return end === -1 ? text.length : end;
}

function spliced(text: string, splices: readonly Splice[], ended: (lines: string) => string): string {
  // The offsets count a CRLF as one character.
  const characters = text.match(/\r\n|./gs) ?? [];
  let result = "";
  let done = 0;
  for (const [from, to, added] of splices) {
    result += characters.slice(done, from).join("") + ended(added);
    done = to;
  }
  return result + characters.slice(done).join("");
}

function withLineFeeds(text: string): string {
  return text.replace(/\r\n?/g, "\n");
}

/** Makes the library keep each number's spelling. It would otherwise write `007` as `7`, and round a long id. */
function keepingSpelling(tags: Tags): Tags {
  return tags.map((tag) => {
    if (typeof tag === "string" || tag.collection || !/:(?:int|float)$/.test(tag.tag)) return tag;
    return { ...tag, stringify: ({ source, value }: Scalar) => source ?? String(value) };
  });
}
