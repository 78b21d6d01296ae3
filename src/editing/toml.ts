import { stringify } from "smol-toml";
import { type AST, getStaticTOMLValue, ParseError, parseTOML } from "toml-eslint-parser";
import { lineEnding } from "../core/base/decoding.js";
import { type KeyPath, LineError, type Syntax, withoutTokens } from "./syntax.js";

/** TOML, edited by whole tables and keys. */
export const toml: Syntax = {
  parse: (text) => getStaticTOMLValue(treeOf(text)),

  remove(text, path) {
    const tree = treeOf(text);
    const nodes = nodesUnder(tree, path);
    const inside = ({ range }: AST.Token) =>
      nodes.some((node) => node.range[0] <= range[0] && range[1] <= node.range[1]);
    return withoutTokens(
      text,
      tree.tokens.filter(inside).map((token) => token.range),
    );
  },

  add(text, path, value) {
    const eol = lineEnding(text);
    const tables = stringify(path.reduceRight((inner, key) => ({ [key]: inner }), value));
    const gap = text.endsWith(eol) ? eol : eol + eol;
    return text + gap + `${tables.trimEnd()}\n`.replaceAll("\n", eol);
  },
};

function treeOf(text: string): AST.TOMLProgram {
  try {
    return parseTOML(text, { tomlVersion: "1.1" });
  } catch (error) {
    if (error instanceof ParseError) throw new LineError(error.lineNumber, "is not valid TOML");
    throw error;
  }
}

/** One value can be spread over several tables and dotted keys. */
function nodesUnder(tree: AST.TOMLProgram, path: KeyPath): AST.TOMLNode[] {
  const under = (keys: readonly (string | number)[]) => path.every((key, index) => keys[index] === key);
  return tree.body[0].body.flatMap((node): AST.TOMLNode[] => {
    if (node.type === "TOMLKeyValue") return under(getStaticTOMLValue(node.key)) ? [node] : [];
    if (under(node.resolvedKey)) return [node];
    return node.body.filter((pair) => under([...node.resolvedKey, ...getStaticTOMLValue(pair.key)]));
  });
}
