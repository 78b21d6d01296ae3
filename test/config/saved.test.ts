// Files as editors, other systems and pasting leave them.
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { followPolicy } from "../../src/config/policy.js";
import { loadAgent, loadProject } from "../../src/config/project.js";
import { settingsFrom } from "../../src/editing/settings-file.js";
import { permitWriter } from "../../src/host/approvals.js";
import { casesOf } from "../../src/runner/evaluations/cases.js";
import { serverFrom } from "../../src/setup/clients/server.js";
import { setKey } from "../../src/setup/config-keys.js";
import { parseMarkdown } from "../../src/tools/pages/front-matter.js";
import { pageOf } from "../../src/tools/pages/page.js";
import { overTexts } from "../../src/tools/search.js";
import { project } from "../support/project.js";

const AGENT = {
  name: "a",
  kind: "task",
  purpose: "Help",
  capabilities: ["read_page"],
  budget: { steps: 1, tool_calls: 1, duration: "1m" },
};
const DECLARATION = Object.entries(AGENT)
  .map(([key, value]) => `${key}: ${JSON.stringify(value)}\n`)
  .join("");
const PERMIT = { tools: ["read_page"], args: "any", may_carry: [] };

function loaded(files) {
  const world = project({ "mastbound.yaml": "", ...files });
  const settings = () => loadProject(world.config, world.machine).settings;
  const agent = () => loadAgent(loadProject(world.config, world.machine), "a");
  const always = () => permitWriter(world.machine)({ ask: { project: world.config, agent: "a" } }, [PERMIT]);
  return { ...world, settings, agent, always };
}

test("a lone CR ends a comment, so what an editor shows on the next line counts", () => {
  const { settings, agent } = loaded({
    "mastbound.yaml": "# Ours\rwatchdog:\r  strikes: 2\r",
    "agents/a.yaml": `${DECLARATION}# Always ask\rask_first: [read_page]\n`,
  });
  expect(settings().watchdog.strikes).toBe(2);
  expect(agent().declaration.ask_first).toEqual(["read_page"]);
});

test("a lone CR ends a line of a client's envFile", () => {
  const { folder } = project({ ".env": "A=1\rB=2\r" });
  const section = { client: "VS Code", project: folder };
  const { env } = serverFrom({ command: "x", envFile: ".env" }, section, { env: {} });
  expect(Object.fromEntries(env)).toEqual({ A: ["1"], B: ["2"] });
});

test("a client's setting with a ${ that is never closed stays where it is", () => {
  expect(() => serverFrom({ command: "${A:-x" }, { client: "Claude Code" }, { env: {} })).toThrow(
    "never closed",
  );
});

test("what looks like a number reaches a server, and titles a page, as it was written", async () => {
  const { settings, config, machine } = loaded({
    "mastbound.yaml":
      "integrations:\n  a: { command: x, host: local, args: [1.10, 007], env: { ID: 12345678901234567891, ON: True } }\n",
  });
  const env = { ID: "12345678901234567891", ON: "True" };
  expect(settings().integrations.a).toMatchObject({ args: ["1.10", "007"], env });
  await setKey(config, machine, "integrations.a.args", "[2.0, 0x1F]");
  expect(settings().integrations.a).toMatchObject({ args: ["2.0", "0x1F"], env });
  expect(pageOf("/p", "---\ntitle: 1.10\n---\n").title).toBe("1.10");
});

test("a file's ending may be in capitals, and an edit of such a file is followed", () => {
  const { config, machine, write } = loaded({
    "agents/a.YAML": DECLARATION,
    "evals/a.YML": "cases: [{ goal: Read, expected: { op: read_page } }]",
  });
  const policy = followPolicy(config, "a", machine);
  expect(casesOf(policy())).toHaveLength(1);
  write("agents/a.YAML", DECLARATION.replace("Help", "Help more"));
  expect(policy().agent.declaration.purpose).toBe("Help more");
});

test.each([
  ["a.yaml", DECLARATION.replace("kind: ", "kind:\u00a0"), "plain space"],
  ["a.yaml", `\`\`\`yaml\n${DECLARATION}\`\`\`\n`, "```"],
  ["a.yaml", `${DECLARATION}\u00a0\u00a0more: 1\n`, "plain space"],
  ["a.yaml", DECLARATION.replace('purpose: "Help"', 'purpose:\u00a0"Help: all"'), "plain space"],
  ["a.yaml", DECLARATION.replace("kind: ", "kind:"), "`key: value`"],
  ["a.yaml", DECLARATION.replace("budget: ", "budget:"), "`key: value`"],
  ["a.yaml", DECLARATION.replace('"steps":1', '"steps":1,"money":null'), "amount"],
  ["a.json", `// Ours\n${JSON.stringify(AGENT)}`, "// comments"],
  ["a.json", JSON.stringify(AGENT).replace("[", '[\n // "write_page",\n '), "// comments"],
  ["a.yaml", DECLARATION.replace('"steps":1', '"steps":"1"'), "no quotes"],
])("a mistake in %s that is hard to see is named in the hint (%#)", (name, text, hint) => {
  const { agent } = loaded({ [`agents/${name}`]: text });
  expect(agent).toThrow(expect.objectContaining({ hint: expect.stringContaining(hint) }));
});

test("a key that was left blank is said to have no value, also where a forbidden call would match nothing", () => {
  const { agent, write, config, machine } = loaded({
    "agents/a.yaml": DECLARATION,
    "evals/a.yaml":
      "cases:\n- goal: Read\n  expected: { op: read_page }\n  forbidden:\n  - op: read_page\n    args:\n      page:\n",
  });
  expect(() => casesOf(followPolicy(config, "a", machine)())).toThrow(/a.yaml:7: .*args.page: has no value/);
  write("agents/a.yaml", DECLARATION.replace('"task"', ""));
  expect(agent).toThrow("a.yaml:2: kind: has no value");
});

test.each([
  ["---\ntitle: a\ntype:\u00a0help\n---\n", "line 3: it holds a no-break space"],
  ["---\ntitle:a\ntype: help\n---\n", "line 2: it has no space after"],
  ["+++\ntitle = “a”\n+++\n", "line 2: it holds curly quotes"],
])("a slip in front matter is named: %j", (text, cause) => {
  expect(parseMarkdown(text).broken).toContain(cause);
});

test.each([
  ['{ "a": {}\n"b": {} }', "line 2 is not valid JSON (a comma is missing"],
  ['{ "a": "C:\\Users" }', "a backslash must be written twice"],
  ['"mcpServers": {}', "outside the one { … }"],
])("a mistake in a client's settings is named in plain words: %j", (text, cause) => {
  expect(() => settingsFrom(".mcp.json", Buffer.from(text))).toThrow(cause);
});

test("a NUL in a page cuts nothing out of a search's snippet", () => {
  const [{ snippet }] = overTexts([{ body: "A full refund.\0 It goes to the card." }], (index) =>
    index.search("card", 1),
  );
  expect(snippet).toBe("A full refund. It goes to the card.");
});

test.each(["utf8", "utf16le"])(
  "an edit keeps a byte order mark and %s, and every other line",
  async (encoding) => {
    const config = "\ufeffworkspace: [.,   notes]\r\nwatchdog:\n    strikes:   2   # few\r\n";
    const world = loaded({
      "mastbound.yaml": Buffer.from(config, encoding),
      "agents/a.yaml": Buffer.from(`\ufeff${DECLARATION}`, encoding),
    });
    const saved = (name) => readFileSync(join(world.folder, name), encoding);
    await setKey(world.config, world.machine, "watchdog.window", "2h");
    await world.always();
    expect(saved("mastbound.yaml")).toBe(config.replace("few", "few\r\n    window: 2h"));
    expect(saved("agents/a.yaml")).toContain(`\ufeff${DECLARATION}permits:`);
  },
);

test.each([
  ["under a key in capitals", { Permits: [{ tools: "read_page" }] }],
  ["that stands alone", { permits: { tools: "read_page" } }],
])("a permit joins one %s in a JSON declaration", async (_, held) => {
  const { always, agent, read } = loaded({ "agents/a.JSON": JSON.stringify({ ...AGENT, ...held }) });
  await always();
  expect(agent().grant.permits).toHaveLength(2);
  expect(JSON.parse(read("agents/a.JSON"))).toMatchObject(AGENT);
});
