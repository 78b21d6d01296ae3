import { execFileSync } from "node:child_process";
import fc from "fast-check";
import { expect, test } from "vitest";
import { readJsonInput } from "../../src/cli/input.js";
import { parseSource } from "../../src/config/source.js";
import { configText } from "../../src/core/resolve/git-settings.js";
import { readShellLine } from "../../src/core/resolve/shell-line.js";
import { withPermit } from "../../src/editing/add-permit.js";
import { settingsFrom } from "../../src/editing/settings-file.js";
import * as plumbing from "../../src/sandbox/git/plumbing.js";
import { cargo } from "../../src/tools/installs/ecosystems/cargo.js";
import { npm } from "../../src/tools/installs/ecosystems/npm.js";
import { pypi } from "../../src/tools/installs/ecosystems/pypi.js";
import { pythonImports } from "../../src/tools/mcp/start/python.js";
import { fieldsFault, parseMarkdown, rewritten } from "../../src/tools/pages/front-matter.js";
import { holds, readOrRefused, textsOf } from "./inputs.js";

const joined = (...pieces) =>
  fc.array(fc.constantFrom(...pieces), { minLength: 1, maxLength: 5 }).map((parts) => parts.join(""));

test("a YAML tag gives no value that JSON lacks, and breaks no edit", () => {
  holds(
    fc.property(joined("!!binary ", "!!set ", "!!omap ", "\n- ", "[a]", "{a}"), (value) => {
      const text = `permits: ${value}\n`;
      const data = readOrRefused(() => parseSource(text, "a.yaml").data) ?? {};
      expect(JSON.parse(JSON.stringify(data))).toStrictEqual(data);
      readOrRefused(() => withPermit(text, "a.yaml", { tools: ["a.b"], args: "any" }));
    }),
  );
});

test("a page's new title is set, or else the writer is told", () => {
  holds(
    fc.property(joined("#", "\n", "\ufeff", "\ud800", "a = 1", "[t]"), (front) => {
      const [page, fields] = [parseMarkdown(`+++\n${front}\n+++\n`), { title: "New" }];
      if (page.broken) return;
      const made = parseMarkdown(rewritten(page, fields, "Body"));
      expect(fieldsFault(page, fields, made) === undefined).toBe(made.fields.get("title") === "New");
    }),
  );
});

test("any address at a registry is understood or not, and never throws", () => {
  const registries = [{ url: "https://r.example/" }];
  holds(
    fc.property(textsOf("%", "%2f", "%ff", "/-/", "a-1.0.0.tgz", ".whl"), (path) => {
      const url = new URL(`https://r.example/${path}`);
      for (const ecosystem of [npm, pypi, cargo]) {
        const wanted = ecosystem.parse(url, { npm: registries, pip: registries, uv: [], cargo: registries });
        for (const found of [wanted, ecosystem.parseElsewhere?.(url)])
          expect(found?.name ?? "").not.toContain("%");
      }
    }),
  );
});

test("git reads settings as they were written", () => {
  const settings = fc.record({
    key: joined("a", ".", '"', "\\", " ").map((middle) => `section.${middle}.key`),
    value: joined("a", '"', "\\", "\n", "\t", "#", " "),
  });
  holds(
    fc.property(fc.array(settings, { minLength: 10 }), (given) => {
      const options = { input: configText(given), encoding: "utf8" };
      const listed = execFileSync("git", ["config", "--file", "-", "--list", "-z"], options);
      expect(plumbing.settingsFrom(listed)).toEqual(given);
    }),
    5,
  );
});

test("a Python import is found wherever a statement may begin, and over a continued line", () => {
  const starts = fc.constantFrom("", "\ufeff", "\f", "try: ", "if a: ", "a = 1; ", "# b \\\n");
  const forms = fc.constantFrom("import§wanted", "import a,§wanted as b", "from§wanted.a import b");
  holds(
    fc.property(starts, forms, fc.constantFrom(" ", " \\\n  ", "\\\r\n"), (start, form, gap) => {
      expect(pythonImports(start + form.replace("§", gap))).toContain("wanted");
    }),
  );
});

test("nesting that only costs time is not followed, in a shell line or a lock file", () => {
  const nested = (levels) => readShellLine(`${"a $(".repeat(levels)}last${")".repeat(levels)}`);
  expect(nested(8).commands.at(-1)).toEqual(["last"]);
  expect([nested(200).commands.length, nested(200).isLiteral]).toEqual([9, false]);
  expect(() => npm.read("/pnpm-lock.yaml", "? ".repeat(200))).toThrow(/nest/);
});

const READERS = {
  "a.yaml": ['a:§"b"\nc:§"d: e"\n', (text) => parseSource(text, "a.yaml")],
  ".mcp.json": ['{\n"a":§"b"\n}\n', (text) => settingsFrom(".mcp.json", Buffer.from(text))],
  "a.toml": ['[a]\nb =§"c"\n', (text) => settingsFrom("a.toml", Buffer.from(text))],
  "probe's input": ['{\n"a":§"b"\n}\n', (text) => readJsonInput("-", 1000, [Buffer.from(text)])],
};

test.each(Object.entries(READERS))(
  "a slip in pasting %s is named as the cause",
  async (name, [frame, read]) => {
    const refusal = (text) => expect((async () => read(text))()).rejects;
    const clean = frame.replaceAll("§", " ");
    await read(clean);
    await refusal(`\`\`\`\n${clean}\`\`\`\n`).toThrow("code fence");
    for (const space of ["\u00a0", "\u202f", "\u3000"])
      await refusal(frame.replaceAll("§", space)).toThrow("no-break");
    if (name !== "a.yaml") await refusal(clean.replace(/"(\w)"\n/, "“$1”\n")).toThrow("curly quotes");
  },
);

test("a no-break space inside a value is kept", () => {
  const text = "a: Note:\u00a0b\nc: [10\u00a0km]\nd: |\n  \u00a0e\n";
  expect(parseSource(text, "a.yaml").data).toEqual({ a: "Note:\u00a0b", c: ["10\u00a0km"], d: "\u00a0e\n" });
});
