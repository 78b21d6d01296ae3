import { readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { parse } from "yaml";
import { jsonSchemas } from "../../src/config/json-schemas.js";
import { labelProblems, problemsOf } from "../../src/config/problems.js";
import { loadAgent, loadProject } from "../../src/config/project.js";
import { withPermit } from "../../src/editing/add-permit.js";
import { CHECKOUT, project } from "../support/project.js";

const CONFIG = `integrations:
  mail:
    url: https://mcp.mail.example/mcp
    headers: { Authorization: "Bearer \${MAIL_TOKEN}" }
labels:
  mail.read: { effects: [read_private], content: all }
  mail.send: { effects: [external_side_effect], result: system, private: false, content: [subject, body] }
`;

const AGENT = `name: desk
kind: task # a comment
purpose: Answer mail
capabilities: [read_page, write_page]
tools:
  - { name: [mail.read, mail.send], host: mcp.mail.example, purpose: Read and answer }
ask_first: [write_page]
autonomy: publish
budget: { steps: 25, tool_calls: 15, duration: 10m, tokens: 40000, money: "0.50" }
permits:
  - tools: [mail.send]
    args: { to: { domain: acme.example }, subject: any, body: { links: none } }
    may_carry: [mail]
`;

function load(agent, config = CONFIG, name = "agents/desk.yaml") {
  const { config: file, machine } = project({ "mastbound.yaml": config, [name]: agent });
  const loaded = loadProject(file, machine);
  return { project: loaded, ...loadAgent(loaded, "desk") };
}

function errorOf(...files) {
  try {
    load(...files);
  } catch ({ message, hint }) {
    return `${message.replace(/^\/\S*\//, "")} => ${hint}`;
  }
  return "no error";
}

describe("a declaration", () => {
  test("grants nothing that it leaves out", () => {
    const { grant } = load(
      "{ name: desk, kind: task, purpose: p, budget: { steps: 1, tool_calls: 1, duration: 1s } }",
    );
    expect(grant).toMatchObject({
      tools: {},
      capabilities: [],
      hosts: [],
      permits: [],
      retrieval: { refs: ["live"] },
    });
    expect(grant.effects).toEqual(["read_public", "read_workspace", "read_private", "network_egress"]);
    expect(grant.budget).toEqual({ steps: 1, tool_calls: 1, duration: 1000, tokens: 0, money: 0 });
  });

  test.each([
    ["CRLF and a BOM", `\ufeff${AGENT.replaceAll("\n", "\r\n")}`],
    ["UTF-16", Buffer.from(`\ufeff${AGENT}`, "utf16le")],
    [
      "odd letter case",
      AGENT.replace("autonomy: publish", "Autonomy: PUBLISH")
        .replace("mcp.mail", "MCP.Mail")
        .replace("none", "None"),
    ],
    ["other spellings of time and money", AGENT.replace("10m", "9m60s").replace('"0.50"', "0.5")],
    [
      "one item for a list, and keys with nothing after them",
      `${AGENT.replace("[write_page]", "write_page")}hosts:\ndelegates:\n`,
    ],
    ["JSON with tabs", JSON.stringify(parse(AGENT), null, "\t"), "agents/desk.json"],
  ])("saved with %s means the same", (_, saved, name) => {
    const meaning = ({ grant }) => ({ ...grant, workspace: [] });
    expect(meaning(load(saved, CONFIG, name))).toEqual(meaning(load(AGENT)));
  });

  test.each([
    ["ask_first", "askfirst", /^desk.yaml:7: askfirst: is not a known key => .*ask_first/],
    [
      "mail.read, mail.send]",
      '"mail.*"]',
      /^desk.yaml:6: tools\[0\].name\[0\]: is a wildcard => .*name each/,
    ],
    ["host: mcp.mail.example", 'host: "*.example"', /^desk.yaml:6: tools\[0\].host: is a wildcard/],
    [
      "host: mcp.mail.example",
      "host: https://mcp.mail.example",
      /^desk.yaml:6: .*is not a host name => .*no scheme/,
    ],
    [
      "autonomy: publish",
      "autonomy: propose",
      /^desk.yaml:4: .*write_page is above the autonomy propose => .*autonomy: draft/,
    ],
    [
      "autonomy: publish",
      "autonomy: all",
      /^desk.yaml:8: autonomy: .* => Write one of: propose, draft, publish/,
    ],
    ["kind: task", "kind: retrieval", /^desk.yaml:4: .*only reads/],
    ["kind: task", "kind: task\ndelegates: [other]", /^desk.yaml:3: delegates: only a supervisor/],
    ["kind: task", "kind: task\nkind: task", /^desk.yaml:3: the key kind appears twice/],
    ["kind: task", "kind: task\nKind: program", /^desk.yaml:3: Kind: is not a known key/],
    ["steps: 25, ", "", /^desk.yaml:9: budget.steps: is missing/],
    ["10m", "600", /^desk.yaml:9: budget.duration: is not a duration => .*unit/],
    ["10m", "1,5h", /^desk.yaml:9: /],
    ['"0.50"', '"0,50"', /^desk.yaml:9: budget.money: is not an amount/],
    ["ask_first: [write_page]", "ask_first: [mail.sned]", /^desk.yaml:7: .*mail.sned is not declared/],
    ["{ domain: acme.example }", "any", /^desk.yaml:13: .*the destination to may be any/],
    [
      "{ domain: acme.example }",
      "{ domian: acme.example }",
      /^desk.yaml:12: permits\[0\].args.to.domian: is not a known key/,
    ],
    ["{ domain: acme.example }", "acme.example", /^desk.yaml:12: permits\[0\].args.to: .* => .*one_of/],
    ["{ domain: acme.example }", "{}", /^desk.yaml:12: .*tests nothing/],
    ["{ domain: acme.example }", "{ from: mail.read.sender }", /^desk.yaml:13: .*whose result is untrusted/],
    ["{ domain: acme.example }", "{ from: nowhere }", /^desk.yaml:12: .*names no source/],
    ["name: desk", "name: other", /^desk.yaml:1: name: is not the file's name/],
    ["  - tools", "\t- tools", /^desk.yaml:11: .* => .*spaces/],
  ])("with %s changed to %j is an error with its file, line and fix", (from, to, error) => {
    expect(errorOf(AGENT.replace(from, to))).toMatch(error);
  });

  test.each([
    ["size", `${AGENT}#${"x".repeat(1024 * 1024)}`, /size limit of 1 MiB/],
    ["nesting in brackets", `a: ${"[".repeat(500_000)}`, /nesting limit of 64/],
    ["nesting in dashes", "- ".repeat(400_000), /nesting limit of 64/],
    [
      "nesting by indentation",
      Array.from({ length: 70 }, (_, at) => `${" ".repeat(at)}a:`).join("\n"),
      /nesting limit of 64/,
    ],
    ["nesting without end", "a: &a [*a]", /nesting limit of 64/],
    [
      "aliases",
      Array.from({ length: 30 }, (_, at) => `k${at}: &k${at} [${at ? `*k${at - 1}, *k${at - 1}` : 1}]`).join(
        "\n",
      ),
      /alias/i,
    ],
  ])("past the limit on %s is refused by name", (_, agent, error) => {
    expect(errorOf(agent)).toMatch(error);
  });

  test("that disagrees with its project has each problem named", () => {
    const agent = load(
      AGENT.replace("mcp.mail.example", "other.example"),
      CONFIG.replace("mail.read:", "mial.read:"),
    );
    expect(problemsOf(agent.project, agent).map(({ hint }) => hint)).toContain(
      "Write host: mcp.mail.example.",
    );
    expect(labelProblems(agent.project)[0].message).toMatch(/mastbound.yaml:6: labels.mial.read: is no tool/);
  });
});

describe("mastbound.yaml", () => {
  test.each([
    ["integrations: { a: { command: x } }", /integrations.a.host: is missing/],
    ["integrations: { a: { command: x, url: 'https://a.example' } }", /either a url or a command/],
    ["integrations: { a: { command: x, catalog: nope } }", /not in the catalog => .*filesystem/],
    ["integrations: { a: { url: 'https://a.example', host: local } }", /is not the URL's host/],
    ["integrations: { a: { url: a.example } }", /not an http or https URL/],
    ["integrations: { a.b: { command: x, host: local } }", /not a usable name/],
    ["labels: { a.b: { effects: [read] } }", /labels.a.b.effects\[0\]: .* => .*read_public/],
    ["labels: { a.b: { effects: [read_public], private: no } }", /must be true or false/],
  ])("%s is an error", (config, error) => {
    expect(errorOf(AGENT, config)).toMatch(error);
  });

  test("a variable that is not set stops only the integration that needs it", () => {
    const mail = load(AGENT).project.integrations.get("mail");
    expect(mail.host).toBe("mcp.mail.example");
    expect(mail.launch.message).toBe("the integration mail needs ${MAIL_TOKEN}, which is not set");
  });

  test("the published JSON Schemas are those of the code", () => {
    for (const [name, schema] of Object.entries(jsonSchemas())) {
      expect(
        JSON.parse(readFileSync(join(CHECKOUT, "schemas", name), "utf8")),
        "run `npm run schemas`",
      ).toEqual(schema);
    }
  });
});

describe("adding a permit", () => {
  const permit = {
    tools: ["mail.send"],
    args: { to: { one_of: ['a"\n# b: \u202e\u{e0041}*', "123", null] }, "x: y": "any" },
  };
  test.each([
    ["no permits", "name: a # one\n\n# two\n"],
    ["no last line break", "name: a"],
    ["a block scalar last", "purpose: |\n  text\n"],
    ["a block list", "permits:\n  # one\n  - tools: [a] # two\n\n# three\nname: a\n"],
    ["an unindented list", "permits:\n- tools:\n  - a\nname: a\n"],
    ["CRLF", "permits:\r\n    - { tools: [a] }\r\nname: a\r\n"],
    ["a flow list", "permits: [{ tools: [a] }] # one\n"],
    ["an empty list", "permits: [] # one\nname: a\n"],
    ["a bare key", "permits: # one\nname: a\n"],
    ["a bare key alone", "permits:\nname: a\n"],
    ["a flow document", "{ name: a }\n"],
    ["JSON", '{\n  "name": "a"\n}\n', "a.json"],
  ])(
    "to a declaration with %s keeps all else, and the agent's text stays text",
    (_, before, file = "a.yaml") => {
      const after = withPermit(before, file, permit);
      const { permits, ...rest } = parse(before);
      expect(parse(after)).toEqual({ ...rest, permits: [...(permits ?? []), permit] });
      for (const comment of before.match(/# \w+/g) ?? []) expect(after).toContain(comment);
      expect(/(?<!\r)\n/.test(after)).toBe(!before.includes("\r\n"));
      if (file.endsWith(".yaml")) expect(after).not.toMatch(/[\u202e\u{e0041}]/u);
    },
  );
});
