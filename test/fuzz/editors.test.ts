import { diffArrays } from "diff";
import fc from "fast-check";
import { expect, test } from "vitest";
import { parseSource } from "../../src/config/source.js";
import { withPermit } from "../../src/editing/add-permit.js";
import { settingsFrom, withServers } from "../../src/editing/settings-file.js";
import { YamlEdit } from "../../src/editing/yaml-edit.js";
import { holds, readOrRefused, textsOf } from "./inputs.js";

const linesOf = (text) => text.split(/\r\n?|\n/);
const dataIn = (text) => parseSource(text, "a.yaml").data;
const removedLines = (before, after) =>
  diffArrays(linesOf(before), linesOf(after)).flatMap(({ removed, value }) => (removed ? value : []));
const comments = (text) => (text.match(/# note\d+/g) ?? []).sort();

/** Ways to write the value of one key. Each `§` may become a comment, and each `>` at a line's start is one indent. */
const MAPS = [
  " {}§",
  "§",
  " {x: 007,   y: [1.10]}§",
  "§\n>x: 007§\n>§\n>y:   'q'§",
  "§\n>y:§\n>>z: |\n>>>text\n\n>x:§",
];
const LISTS = [" []§", "§", " [a,b]§", " one§", "§\n- a§\n-   b: 1§", "§\n>§\n>- a: 1§\n>  b: [ 2 ]§\n>§"];

const files = fc
  .record({
    entries: fc
      .tuple(
        fc.constantFrom(...MAPS),
        fc.constantFrom(...LISTS),
        fc.constantFrom(...MAPS),
        fc.constantFrom(...LISTS),
      )
      .chain((values) =>
        fc.shuffledSubarray(["map", "permits", "other", "more"].map((key, at) => `${key}:${values[at]}`)),
      ),
    head: fc.constantFrom("", "§\n", "---\n", "§\n\n"),
    between: fc.constantFrom("\n", "\n\n", "\n§\n", "  \n"),
    tail: fc.constantFrom("", "\n", "\n\n§\n"),
    indent: fc.constantFrom("  ", "    "),
    eol: fc.constantFrom("\n", "\r\n", "\r"),
    noted: fc.array(fc.boolean(), { minLength: 7, maxLength: 7 }),
  })
  .map(({ entries, head, between, tail, indent, eol, noted }) => {
    let count = 0;
    const written = (text) =>
      text
        .replace(/^>+/gm, (levels) => indent.repeat(levels.length))
        .replace(/(?<=(\S?))§/g, (_, before) =>
          noted[count++ % 7] ? `${before && "   "}# note${count}` : "",
        )
        .replaceAll("\n", eol);
    const [first, last] = [written(head), written(tail)];
    const blocks = entries.map(written);
    return {
      blocks,
      text: first + blocks.reduce((all, block) => all + (all && written(between)) + block, "") + last,
    };
  });

const values = fc.oneof(
  textsOf("#", ": ", "- ", "'", '"', "---", "*a", "007").map((text) => text.toWellFormed()),
  fc.constant({ k: ["v"] }),
);
const listed = (held) => [held ?? []].flat();

const EDITS = {
  put: {
    key: "map",
    edit: (yaml, value) => yaml.put("map", "new", value),
    after: (held, value) => ({ ...held, new: value }),
  },
  set: {
    key: "map",
    edit: (yaml, value) => yaml.setIn(["map", "x"], value),
    after: (held, value) => ({ ...held, x: value }),
  },
  unset: { key: "map", edit: (yaml) => yaml.deleteIn(["map"]), after: () => undefined },
  append: {
    key: "permits",
    edit: (yaml, value) => yaml.append("permits", value),
    after: (held, value) => [...listed(held), value],
  },
};

test.each(Object.entries(EDITS))(
  "%s changes its own key, and no comment and no other line",
  (_, { key, edit, after }) => {
    holds(
      fc.property(files, values, ({ text, blocks }, value) => {
        const yaml = new YamlEdit(text, "a.yaml");
        expect(String(yaml)).toBe(text);
        edit(yaml, value);
        const edited = String(yaml);
        expect(dataIn(edited)).toEqual({ ...dataIn(text), [key]: after(dataIn(text)[key], value) });
        expect(comments(edited)).toEqual(comments(text));
        for (const block of blocks.filter((one) => !one.startsWith(key)))
          expect(edited).toContain(block.trimEnd());
      }),
      60,
    );
  },
);

test("a permit is added with no line lost but an empty list's, or else is refused", () => {
  holds(
    fc.property(files, values, ({ text, blocks }, value) => {
      fc.pre(blocks.length > 0 && dataIn(text).permits !== "one");
      const permit = { tools: ["mail.send"], args: { to: { one_of: [value] } } };
      const edited = withPermit(text, "a.yaml", permit);
      expect(dataIn(edited)).toEqual({ ...dataIn(text), permits: [...listed(dataIn(text).permits), permit] });
      expect(comments(edited)).toEqual(comments(text));
      expect(removedLines(text, edited).filter((line) => !/^(?:permits:|\s*$)/.test(line))).toEqual([]);
    }),
    60,
  );
});

test("an edit of a JSON declaration leaves it JSON, with its indentation and its numbers as they were", () => {
  holds(
    fc.property(
      fc.constantFrom("\t", "    "),
      fc.constantFrom("\n", "\r\n"),
      values,
      (indent, eol, value) => {
        const kept = `${indent}"money":   0.50,`;
        const text = ["{", kept, `${indent}"name": "a",`, `${indent}"permits": []`, "}"].join(eol);
        const yaml = new YamlEdit(text, "a.JSON");
        yaml.append("permits", value);
        yaml.put("map", "new", value);
        expect(JSON.parse(String(yaml))).toEqual({
          money: 0.5,
          name: "a",
          permits: [value],
          map: { new: value },
        });
        expect(linesOf(String(yaml))).toContain(kept);
      },
    ),
    40,
  );
});

test.each([
  [
    "a.json",
    "mcpServers",
    '{"mcpServers":{"a":{"command":"x"},§"b":§{}§}§}',
    [",", "/*,*/", "//}\n", '"a"', ":", "{", "}", '"b":1'],
  ],
  [
    "a.toml",
    "mcp_servers",
    '§\n[mcp_servers.a]\ncommand = "x"§\n§\n[mcp_servers.b]\n§',
    ["#[x]", "[mcp_servers.a.env]\n", "k=1\n", '"""', "[[t]]\n", "=", "[", "]"],
  ],
])(
  "a damaged %s is refused, or else edited with its other settings unchanged",
  (file, key, frame, pieces) => {
    const filling = fc.oneof(
      fc.constant(""),
      fc.constant(" "),
      fc.constantFrom(...pieces),
      textsOf(...pieces),
    );
    holds(
      fc.property(fc.array(filling, { minLength: 4, maxLength: 4 }), (fillings) => {
        const text = frame
          .split("§")
          .map((part, at) => part + (fillings[at] ?? ""))
          .join("");
        const before = readOrRefused(() => settingsFrom(file, Buffer.from(text)));
        const edits = new Map([
          ["a", undefined],
          ["new", { command: "y" }],
        ]);
        const after = before && readOrRefused(() => withServers(before, [key], edits));
        if (after === undefined) return;
        const { a: _, ...others } = before.data[key];
        expect(after.data).toEqual({ ...before.data, [key]: { ...others, new: { command: "y" } } });
      }),
    );
  },
);
