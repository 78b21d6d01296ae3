// The languages of front matter: how each is fenced, read and edited.
import { applyEdits, modify } from "jsonc-parser";
import { parse as parseToml, TomlError } from "smol-toml";
import { getStaticTOMLValue, parseTOML } from "toml-eslint-parser";
import { isMap, isScalar } from "yaml";
import { parseSource } from "../../config/source.js";
import { MastboundError } from "../../core/base/errors.js";
import { documentOf, textAfterEdit } from "../../editing/yaml-text.js";

/** New values, by lower-case key. */
export type Changes = readonly (readonly [key: string, value: string])[];

/** One language of front matter. */
export interface Syntax {
  readonly name: string;
  readonly opening: RegExp;
  readonly closing: RegExp;
  /** The closing fence, as an error names it. */
  readonly fence: string;
  /** The data between the fences. */
  parse(text: string): unknown;
  /** The line of that text at which `parse` threw this, if it says. */
  lineOf?(error: unknown): number | undefined;
  /** That text with these fields set. It is left out for a language that can only be kept as it is. */
  edit?(text: string, changes: Changes): string;
}

const opening = (fence: string) => new RegExp(String.raw`^${fence}[ \t]*\r?\n`, "i");
const closing = (fence: string) => new RegExp(String.raw`^${fence}[ \t]*(?:\r?\n|$(?![\s\S]))`, "m");
const spelling = (key: string, keys: readonly string[]) =>
  keys.find((own) => own.toLowerCase() === key) ?? key;

/** The language of a page that has no front matter yet. */
export const YAML: Syntax = {
  name: "YAML",
  opening: opening("---(?:[ \\t]*ya?ml)?"),
  closing: closing(String.raw`(?:---|\.\.\.)`),
  fence: "---",
  parse: (text) => parseSource(text, "", () => true).data,
  lineOf: (error) =>
    (error instanceof MastboundError && Number(/^:(\d+):/.exec(error.message)?.[1])) || undefined,
  edit(text, changes) {
    const document = documentOf(text);
    const keys = isMap(document.contents)
      ? document.contents.items.map(({ key }) => String(isScalar(key) && key.value))
      : [];
    for (const [key, value] of changes) document.set(spelling(key, keys), value);
    return textAfterEdit(text, document);
  },
};

const TOML: Syntax = {
  name: "TOML",
  opening: opening(String.raw`\+\+\+`),
  closing: closing(String.raw`\+\+\+`),
  fence: "+++",
  parse: (text) => parseToml(text, { integersAsBigInt: "asNeeded" }),
  lineOf: (error) => (error instanceof TomlError ? error.line : undefined),
  edit: (text, changes) => changes.reduce(withTomlField, text),
};

/** Hugo's: the object's own braces, each on its line, are the fences. */
export const JSON_OBJECT: Syntax = {
  name: "JSON",
  opening: opening(String.raw`\{`),
  closing: closing(String.raw`\}`),
  fence: "}",
  parse: (text) => JSON.parse(`{${text}}`),
  edit: (text, changes) => changes.reduce(withJsonField, `{\n${text}}`).replace(/^\{\r?\n|\}$/g, ""),
};

/** Every language, in the order in which they are tried. */
export const SYNTAXES: readonly Syntax[] = [
  YAML,
  TOML,
  JSON_OBJECT,
  { ...JSON_OBJECT, opening: opening(";;;"), closing: closing(";;;"), fence: ";;;" },
  { ...TOML, opening: opening("---[ \\t]*toml"), closing: YAML.closing, fence: "---" },
  // Such as Eleventy's `---js`, which is code.
  {
    name: "code",
    opening: opening("---(?:js|javascript|json|node|coffee)"),
    closing: YAML.closing,
    fence: "---",
    parse: () => ({}),
  },
];

/** A new key goes first, since one after a table's heading would belong to that table. */
function withTomlField(text: string, [key, value]: Changes[number]): string {
  const quoted = JSON.stringify(value).replaceAll("\x7F", "\\u007F");
  for (const node of parseTOML(text, { tomlVersion: "1.1" }).body[0].body) {
    if (node.type === "TOMLKeyValue" && getStaticTOMLValue(node.key).join(".").toLowerCase() === key)
      return text.slice(0, node.value.range[0]) + quoted + text.slice(node.value.range[1]);
  }
  return `${key} = ${quoted}\n${text}`;
}

function withJsonField(text: string, [key, value]: Changes[number]): string {
  const path = [spelling(key, Object.keys(JSON.parse(text)))];
  return applyEdits(
    text,
    modify(text, path, value, { formattingOptions: { insertSpaces: true, tabSize: 2 } }),
  );
}
