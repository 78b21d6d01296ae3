import { applyEdits, modify } from "jsonc-parser";
import { Document, isMap, isNode, isScalar, isSeq, parseDocument, visit } from "yaml";
import { parseSource } from "../config/source.js";
import { isJsonFile } from "../config/text.js";
import { json } from "../config/values.js";
import { lineEnding, withoutLoneReturns } from "../core/base/decoding.js";
import { MastboundError } from "../core/base/errors.js";
import { sameJson } from "../core/gate/json.js";
import type { Permit } from "../core/gate/permits/terms.js";
import { masked, unmaskedText } from "../platform/number-mask.js";

/** A permit as a person would write it in a declaration. */
export type PermitText = Readonly<Record<string, unknown>>;

/** The written form of a permit whose conditions name no folder and no origin. */
export function permitText({ tools, args, may_carry, times }: Permit): PermitText {
  const single = <T>(list: readonly T[]) => (list.length === 1 ? list[0] : list);
  const conditions = Object.entries(args).map(([name, list]) => [name, single(list)]);
  return {
    tools,
    args: args === "any" ? args : Object.fromEntries(conditions),
    ...(may_carry.length > 0 && { may_carry }),
    ...(times !== undefined && { times }),
  };
}

/** A permit as one item of a YAML list, with each condition on a line of its own. */
export function permitYaml(permit: PermitText, flow = false): string {
  const document = new Document(masked(flow ? permit : [permit]), { aliasDuplicateObjects: false });
  visit(document, {
    Collection(_, collection, path) {
      collection.flow = flow || path.length > 4 || (isSeq(collection) && path.length > 1);
    },
    Scalar(_, scalar) {
      if (typeof scalar.value === "string" && /[^ -~]/.test(scalar.value)) scalar.type = "QUOTE_DOUBLE";
    },
  });
  const text = unmaskedText(document.toString({ lineWidth: 0, doubleQuotedAsJSON: true })).trimEnd();
  // JSON's escapes leave these as they are, and a person who reviews the file must be able to see them.
  return text.replace(/[\p{Default_Ignorable_Code_Point}\x7F-\x9F\u2028\u2029]/gu, (unseen) => {
    return `\\U${unseen.codePointAt(0)?.toString(16).padStart(8, "0")}`;
  });
}

/** A declaration's text with one more permit, unless it has that very one. Every other byte stays as it was. */
export function withPermit(text: string, file: string, permit: PermitText): string {
  const eol = lineEnding(text);
  const edited = isJsonFile(file) ? inJson(text, file, permit, eol) : inYaml(text, permit, eol);
  const [before, after] = [text, edited].map((version) => permitsIn(version, file));
  const added = json.parse(permit);
  if (before?.some((held) => sameJson(held, added))) return text;
  if (!sameJson(after, [...(before ?? []), added])) {
    const hint = "Write `permits:` there as a plain list, or add the permit by hand.";
    throw new MastboundError("bad_config", `a permit cannot be added to ${file} as it is laid out`, hint);
  }
  return edited;
}

function permitsIn(text: string, file: string) {
  const entries = Object.entries(Object(parseSource(text, file).data));
  return [json.parse(entries.find(([key]) => key.toLowerCase() === "permits")?.[1] ?? [])].flat();
}

function inJson(text: string, file: string, permit: PermitText, eol: string): string {
  const written = Object.entries(Object(parseSource(text, file).data));
  const [key = "permits", held] = written.find(([name]) => name.toLowerCase() === "permits") ?? [];
  const formattingOptions = { insertSpaces: !/^\t/m.test(text), tabSize: 2, eol };
  const edits = Array.isArray(held)
    ? modify(text, [key, -1], masked(permit), { formattingOptions })
    : modify(text, [key], masked(held ? [held, permit] : [permit]), { formattingOptions });
  return unmaskedText(applyEdits(text, edits));
}

function inYaml(written: string, permit: PermitText, eol: string): string {
  const text = withoutLoneReturns(written);
  const splice = (from: number, to: number, added: string) =>
    written.slice(0, from) + added.replaceAll("\n", eol) + written.slice(to);
  const columnOf = (offset: number) => offset - text.lastIndexOf("\n", offset - 1) - 1;
  const lineEnd = (offset: number) => offset + text.slice(offset).search(/\r?\n|$/);
  const lastCharacter = (end: number) => text.slice(0, end).trimEnd().length;
  const block = (column: number) => `\n${permitYaml(permit)}`.replaceAll("\n", `\n${" ".repeat(column)}`);

  const root = parseDocument(text, { uniqueKeys: false }).contents;
  if (!isMap(root)) return text;
  const indent = columnOf(root.range[0]);
  const pair = root.items.find(({ key }) => isScalar(key) && String(key.value).toLowerCase() === "permits");
  const list = pair?.value;
  if (!isNode(list)) {
    if (root.flow)
      return splice(root.range[0] + 1, root.range[0] + 1, ` permits: [${permitYaml(permit, true)}],`);
    const end = lineEnd(lastCharacter(root.range[1]));
    return splice(end, end, `\n${" ".repeat(indent)}permits:${block(indent + 2)}`);
  }
  const last = isSeq(list) ? list.items.at(-1) : undefined;
  if (isSeq(list) && list.flow && (isNode(last) || root.flow)) {
    const end = isNode(last) ? last.range[1] : list.range[0] + 1;
    return splice(end, end, `${last ? ", " : ""}${permitYaml(permit, true)}`);
  }
  if (isNode(last)) {
    const end = lineEnd(lastCharacter(last.range[1]));
    return splice(end, end, block(columnOf(list.range[0])));
  }
  // An empty list: `[]` goes, and a comment after it stays on the key's line.
  const end = lineEnd(list.range[1]);
  const comment = text.slice(list.range[1], end).replace(/^#/, " #").replaceAll("\r", "");
  return splice(lastCharacter(list.range[0]), end, comment + block(indent + 2));
}
