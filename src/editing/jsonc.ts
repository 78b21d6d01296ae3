import { isDeepStrictEqual } from "node:util";
import {
  applyEdits,
  createScanner,
  findNodeAtLocation,
  type ModificationOptions,
  modify,
  type Node,
  type ParseError,
  parse,
  parseTree,
  printParseErrorCode,
} from "jsonc-parser";
import { lineEnding } from "../core/base/decoding.js";
import { isTable, type KeyPath, LineError, type Span, type Syntax, withoutTokens } from "./syntax.js";

/** Keys, and places in lists. */
type JsonPath = readonly (string | number)[];

/** The parser's codes for the mistakes that people make most, in plain words. */
const CAUSES: Readonly<Partial<Record<ReturnType<typeof printParseErrorCode>, string>>> = {
  CommaExpected: "a comma is missing before it",
  InvalidEscapeCharacter: "a backslash must be written twice",
  EndOfFileExpected: "it is outside the one { … } that must hold the whole file",
  CloseBraceExpected: "a } is missing",
  CloseBracketExpected: "a ] is missing",
  InvalidSymbol: "a key or a text is not in double quotes",
};

/** JSON, with the comments and trailing commas that editors allow. */
export const jsonc: Syntax = {
  parse(text) {
    const errors: ParseError[] = [];
    const value: unknown = parse(text, errors, { allowTrailingComma: true, allowEmptyContent: true });
    const [first] = errors;
    if (first === undefined) return value ?? {};
    const line = text.slice(0, first.offset).split(lineEnding(text)).length;
    const code = printParseErrorCode(first.error);
    throw new LineError(line, `is not valid JSON (${CAUSES[code] ?? code})`);
  },

  remove: (text, path) => withoutNode(text, nodeAt(text, path)?.parent),

  // Added last, it would come between the entry before it and that entry's trailing comment.
  add: (text, path, value) => modified(text, path, value, { getInsertionIndex: () => 0 }),
};

/** Adds an item at the start of a list, which is made if need be. */
export function withItem(text: string, path: KeyPath, value: unknown): string {
  if (nodeAt(text, path) === undefined) return jsonc.add(text, path, [value]);
  return modified(text, [...path, 0], value, { isArrayInsertion: true });
}

/** Removes an item of a list, and keeps every comment. */
export function withoutItem(text: string, path: JsonPath): string {
  return withoutNode(text, nodeAt(text, path));
}

/** A text that held `before`, changed only where `after` differs. */
export function withChanges(text: string, before: unknown, after: unknown, path: JsonPath = []): string {
  if (isDeepStrictEqual(before, after)) return text;
  if (after === undefined) return withoutNode(text, nodeAt(text, path)?.parent);
  if (isTable(before) && isTable(after)) {
    const [old, now] = [new Map(Object.entries(before)), new Map(Object.entries(after))];
    const keys = [...new Set([...old.keys(), ...now.keys()])];
    return keys.reduce(
      (edited, key) => withChanges(edited, old.get(key), now.get(key), [...path, key]),
      text,
    );
  }
  if (
    Array.isArray(before) &&
    Array.isArray(after) &&
    isDeepStrictEqual(before, after.slice(0, before.length))
  )
    return after
      .slice(before.length)
      .reduce((edited, item) => modified(edited, [...path, -1], item, {}), text);
  return modified(text, path, after, {});
}

function modified(text: string, path: JsonPath, value: unknown, options: ModificationOptions): string {
  const indent = /^[ \t]+(?=")/m.exec(text)?.[0] ?? "  ";
  const insertSpaces = !indent.includes("\t");
  const formattingOptions = {
    eol: lineEnding(text),
    insertSpaces,
    tabSize: insertSpaces ? indent.length : 4,
  };
  return applyEdits(text, modify(text, [...path], value, { formattingOptions, ...options }));
}

// The library's own removal takes the neighbouring comments with it.
function withoutNode(text: string, node: Node | undefined): string {
  if (node?.parent === undefined) return text;
  const tokens = tokensIn(text, node.parent);
  const first = tokens.findIndex(([start]) => start === node.offset);
  const last = tokens.findIndex(([, end]) => end === node.offset + node.length);
  const isComma = (index: number) => text[tokens[index]?.[0] ?? -1] === ",";
  if (isComma(last + 1)) return withoutTokens(text, tokens.slice(first, last + 2));
  return withoutTokens(text, tokens.slice(isComma(first - 1) ? first - 1 : first, last + 1));
}

function nodeAt(text: string, path: JsonPath): Node | undefined {
  const root = parseTree(text, [], { allowTrailingComma: true });
  return root && findNodeAtLocation(root, [...path]);
}

function tokensIn(text: string, node: Node): Span[] {
  const scanner = createScanner(text, true);
  scanner.setPosition(node.offset);
  const tokens: Span[] = [];
  while (scanner.getPosition() < node.offset + node.length) {
    scanner.scan();
    tokens.push([scanner.getTokenOffset(), scanner.getPosition()]);
  }
  return tokens;
}
