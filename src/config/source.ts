import {
  type Document,
  isMap,
  isNode,
  isPair,
  isScalar,
  isSeq,
  Lexer,
  LineCounter,
  parseDocument,
  visit,
} from "yaml";
import type { z } from "zod";
import { withoutLoneReturns } from "../core/base/decoding.js";
import { MastboundError, messageOf } from "../core/base/errors.js";
import { isLongNumber } from "../core/base/json-text.js";
import { CONFIG_BYTES, NESTING_LEVELS, nestsDeeperThan, tooDeep } from "../core/base/limits.js";
import { maskOf, unmasked } from "../platform/number-mask.js";
import { explain } from "./explain.js";
import { ODD_SPACE, yamlSlipIn } from "./slips.js";
import { isJsonFile, readText } from "./text.js";

/** The keys and indexes that lead to a value. */
export type Path = readonly PropertyKey[];

/** Data that a person wrote, with a function that locates any part of it in its file. */
export interface Source {
  readonly data: unknown;
  /** `FILE:LINE`, or as much of that as is known. */
  readonly locate: (path: Path) => string;
  /** Runs a check of the data, or returns its cached result. */
  readonly checked?: <T>(check: () => T) => T;
}

/** Returns the result of `check` for a file with this text, from a cache if possible. */
export type Checked = <T>(file: string, text: string, check: () => T) => T;

/** Whether the value under these keys is text, even if YAML would read it as a number. */
export type IsText = (keys: readonly string[]) => boolean;

/** Reads a YAML or JSON file. With `checked`, it is not parsed until something needs that. */
export function readSource(file: string, checked?: Checked, isText?: IsText): Source {
  const text = readText(file, CONFIG_BYTES);
  const parsed = () => parseSource(text, file, isText);
  if (checked === undefined) return parsed();
  return {
    get data() {
      return parsed().data;
    },
    locate: (path) => parsed().locate(path),
    checked: (check) => checked(file, text, check),
  };
}

/** Parses YAML, of which JSON is a part. */
export function parseSource(written: string, file: string, isText?: IsText): Source {
  const text = withoutLoneReturns(written);
  if (tokensNestTooDeep(text)) throw tooDeep(file);
  const lineCounter = new LineCounter();
  // The library's own check for repeated keys takes quadratic time.
  const document = parseDocument(text, {
    lineCounter,
    uniqueKeys: false,
    prettyErrors: false,
    logLevel: "error",
    merge: true,
    // Or `!!set`, `!!binary` and the like would give values that JSON does not have.
    resolveKnownTags: false,
  });
  const at = (offset: number) => `${file}:${lineCounter.linePos(offset).line}`;
  const [error] = document.errors;
  if (error?.code === "RESOURCE_EXHAUSTION") throw tooDeep(file);
  if (isJsonFile(file)) refuseComments(document, at);
  if (error) {
    const { line } = lineCounter.linePos(error.pos[0]);
    const slip = yamlSlipIn(text, line) ?? { line, cause: error.message, fix: syntaxFix(file) };
    throw new MastboundError("bad_config", `${file}:${slip.line}: ${slip.cause}`, slip.fix);
  }
  refuseOddSpaces(document, text, at);
  refuseRepeatedKeys(document, at);
  if (isText) keepSpelling(document, isText);
  maskLongNumbers(document);
  const data = plainData(document, file);
  if (nestsDeeperThan(data, NESTING_LEVELS)) throw tooDeep(file);
  return { data: unmasked(data), locate: (path) => at(offsetOf(document.contents, path)) };
}

/** Data that came from no file, such as a part of a probe's question. */
export function inlineSource(data: unknown, name: string): Source {
  return { data, locate: () => name };
}

/** Checks a source against a schema. The error gives the file, the line and the fix. */
export function parseWith<T>(schema: z.ZodType<T>, source: Source): T {
  const check = () => {
    const parsed = schema.safeParse(source.data, { reportInput: true });
    if (parsed.success) return parsed.data;
    const { path, cause, fix } = explain(parsed.error.issues);
    throw mistake(source, path, cause, fix);
  };
  return source.checked ? source.checked(check) : check();
}

/** The error for a mistake at one place in a source. */
export function mistake(source: Source, path: Path, cause: string, fix: string): MastboundError {
  const name = path.map((key) => (typeof key === "number" ? `[${key}]` : `.${String(key)}`)).join("");
  const place = [source.locate(path), name.replace(/^\./, "")].filter(Boolean).join(": ");
  return new MastboundError("bad_config", `${place}: ${cause}`, fix);
}

/** Whether YAML nests too deeply. Counted on tokens, since the document for a megabyte of brackets takes seconds. */
export function tokensNestTooDeep(text: string): boolean {
  let brackets = 0;
  let onThisLine = 0;
  for (const token of new Lexer().lex(text)) {
    if (token === "[" || token === "{") brackets += 1;
    if (token === "]" || token === "}") brackets -= 1;
    if (brackets === 0 && (token === "-" || token === "?" || token === ":")) onThisLine += 1;
    if (token.endsWith("\n")) onThisLine = 0;
    if (brackets + onThisLine > NESTING_LEVELS) return true;
  }
  return false;
}

function syntaxFix(file: string): string {
  if (isJsonFile(file)) return "Mend the JSON there.";
  return "Mend the YAML there. Indent with spaces, and quote a value that holds : # * @ or ${…}.";
}

/** Throws where a no-break space has made one text of a key and its value, or of an indent and a key. */
function refuseOddSpaces(document: Document, text: string, at: (offset: number) => string): void {
  if (!/[^\S \t\r\n]/.test(text)) return;
  visit(document, {
    Scalar(place, { type, source = "", range }) {
      const [start = 0] = range ?? [];
      const joins =
        /^(?:[\w.$-]+:|-)?[^\S \t\n]/.test(source) || (place === "key" && source !== source.trim());
      if (type !== "PLAIN" || !joins || text.endsWith(": ", start)) return;
      throw new MastboundError("bad_config", `${at(start)}: ${ODD_SPACE[0]}`, ODD_SPACE[1]);
    },
  });
}

/** Throws on `//` and `/*` comments, which YAML would read as values. */
function refuseComments(document: Document, at: (offset: number) => string): void {
  visit(document, {
    Scalar(_, { type, source = "", range }) {
      if (type !== "PLAIN" || !/(?:^|\s)\/[/*]/.test(source)) return;
      const hint = "Remove its // comments, or write the file as YAML, with # comments.";
      throw new MastboundError("bad_config", `${at(range?.[0] ?? 0)}: JSON cannot hold a comment`, hint);
    },
  });
}

function keepSpelling(document: Document, isText: IsText): void {
  visit(document, {
    Scalar(_, scalar, above) {
      const { value, source = String(value) } = scalar;
      if (value === null || typeof value === "string" || String(value) === source) return;
      if (isText(above.filter(isPair).map(({ key }) => String(isScalar(key) && key.value))))
        scalar.value = source;
    },
  });
}

function maskLongNumbers(document: Document): void {
  visit(document, {
    Scalar(place, scalar) {
      const { value, source = "" } = scalar;
      if (typeof value === "number" && isLongNumber(source))
        scalar.value = place === "key" ? source : maskOf(source);
    },
  });
}

function refuseRepeatedKeys(document: Document, at: (offset: number) => string): void {
  visit(document, {
    Map(_, map) {
      const seen = new Set<string>();
      for (const { key } of map.items) {
        if (!isScalar(key)) continue;
        if (seen.has(String(key.value))) {
          const message = `${at(key.range?.[0] ?? 0)}: the key ${String(key.value)} appears twice`;
          throw new MastboundError("bad_config", message, "Merge the two, or remove one.");
        }
        seen.add(String(key.value));
      }
    },
  });
}

function plainData(document: Document, file: string): unknown {
  try {
    return document.toJS() ?? {};
  } catch (cause) {
    const hint = "A value that starts with * is a YAML alias. Wildcards are not allowed: name each one.";
    throw new MastboundError("bad_config", `${file}: ${messageOf(cause)}`, hint, { cause });
  }
}

function offsetOf(node: unknown, [step, ...rest]: Path, offset = 0): number {
  if (isSeq(node) && typeof step === "number") {
    const item = node.items[step];
    return isNode(item) ? offsetOf(item, rest, item.range?.[0]) : offset;
  }
  if (!isMap(node) || step === undefined) return offset;
  const spelled = (key: unknown) => (isScalar(key) ? String(key.value) : "");
  const pair =
    node.items.find(({ key }) => spelled(key) === step) ??
    node.items.find(({ key }) => spelled(key).toLowerCase() === step);
  return isNode(pair?.key) ? offsetOf(pair.value, rest, pair.key.range?.[0]) : offset;
}
