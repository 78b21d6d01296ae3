import {
  applyEdits,
  createScanner,
  findNodeAtLocation,
  modify,
  type Node,
  type ParseError,
  parse,
  parseTree,
  printParseErrorCode,
} from "jsonc-parser";
import { type KeyPath, lineEnding, type Span, type Syntax, withoutTokens } from "./syntax.js";

/** JSON, with the comments and trailing commas that editors allow. */
export const jsonc: Syntax = {
  parse(text) {
    const errors: ParseError[] = [];
    const value: unknown = parse(text, errors, { allowTrailingComma: true, allowEmptyContent: true });
    const [first] = errors;
    if (first === undefined) return value ?? {};
    const line = text.slice(0, first.offset).split(lineEnding(text)).length;
    throw new SyntaxError(`line ${line} is not valid JSON (${printParseErrorCode(first.error)})`);
  },

  // The library's own removal takes the neighbouring comments with it.
  remove(text, path) {
    const property = propertyAt(text, path);
    if (property?.parent === undefined) return text;
    const tokens = tokensIn(text, property.parent);
    const first = tokens.findIndex(([start]) => start === property.offset);
    const last = tokens.findIndex(([, end]) => end === property.offset + property.length);
    const isComma = (index: number) => text[tokens[index]?.[0] ?? -1] === ",";
    if (isComma(last + 1)) return withoutTokens(text, tokens.slice(first, last + 2));
    return withoutTokens(text, tokens.slice(isComma(first - 1) ? first - 1 : first, last + 1));
  },

  add(text, path, value) {
    const indent = /^[ \t]+(?=")/m.exec(text)?.[0] ?? "  ";
    const insertSpaces = !indent.includes("\t");
    const formattingOptions = {
      eol: lineEnding(text),
      insertSpaces,
      tabSize: insertSpaces ? indent.length : 4,
    };
    // Added last, it would come between the entry before it and that entry's trailing comment.
    return applyEdits(
      text,
      modify(text, [...path], value, { formattingOptions, getInsertionIndex: () => 0 }),
    );
  },
};

function propertyAt(text: string, path: KeyPath): Node | undefined {
  const root = parseTree(text, [], { allowTrailingComma: true });
  return root && findNodeAtLocation(root, [...path])?.parent;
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
