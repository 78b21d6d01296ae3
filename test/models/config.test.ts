import { expect, test } from "vitest";
import { parse } from "yaml";
import { getKey, setKey, unsetKey } from "../../src/setup/config-keys.js";
import { project } from "../support/project.js";
import { thrown } from "./paying.js";

const FILE = `# Our project
Routes:
  # The cheap one
  gpt-4.1:
    api: openai # or a server like it
    model: small # for now
    key: sk-written-out
  # The local one
  local: { api: openai, model: llama } # no key

agent: # nothing yet
# The end
`;

function editing(text = FILE) {
  const { config, machine, read, cli } = project({ "mastbound.yaml": text });
  return {
    cli,
    text: () => read("mastbound.yaml"),
    get: (key) => getKey(config, machine, key),
    set: (key, value) => setKey(config, machine, key, value),
    unset: (key) => unsetKey(config, machine, key),
  };
}

const commentsIn = (text) => text.match(/#[^\r\n]*/g).sort();

test("config set, get and unset change the reviewer", async () => {
  const { cli, text } = editing();
  expect((await cli(["config", "set", "agent.reviewer", "local"])).code).toBe(0);
  expect(await cli(["config", "get", "agent.reviewer"])).toMatchObject({ code: 0, stdout: "local\n" });
  expect((await cli(["config", "unset", "agent.reviewer"])).code).toBe(0);
  expect(await cli(["config", "get", "agent.reviewer"])).toMatchObject({ code: 1, stdout: "" });
  expect(commentsIn(text())).toEqual(commentsIn(FILE));
});

test.each([
  ["as it is", FILE],
  ["with CRLF and a byte order mark", `\uFEFF${FILE.replaceAll("\n", "\r\n")}`],
])("every comment outlives every edit, in a file %s", async (_, file) => {
  const { set, unset, get, text } = editing(file);
  await set("routes.gpt-4.1.model", "3.5");
  await set("routes.gpt-4.1.price", "{ input: 0.5, output: 2 }");
  await set("routes.gpt-4.1.default_output", "100");
  expect(text()).toContain('model: "3.5" # for now');
  expect(get("routes.gpt-4.1")).toEqual({
    api: "openai",
    model: "3.5",
    key: "[secret gpt-4.1.key]",
    price: { input: 0.5, output: 2 },
    default_output: 100,
  });
  await set("routes.local", "{ api: anthropic, model: other }");
  await set('routes."new.one"', "{ api: openai, model: m }");
  await unset("routes.gpt-4.1");
  await set("labels.mail.read.effects", "[read_private]");
  expect(parse(text())).toEqual({
    Routes: { local: { api: "anthropic", model: "other" }, "new.one": { api: "openai", model: "m" } },
    agent: null,
    labels: { "mail.read": { effects: ["read_private"] } },
  });
  expect(commentsIn(text())).toEqual(commentsIn(FILE));
  expect(/(?<!\r)\n/.test(text())).toBe(!file.includes("\r"));
});

test("a value stays one value, whatever it spells, and an empty file takes one too", async () => {
  const { set, get, text } = editing("# Nothing yet\n");
  await set("pages.root", "site #1\ndatabase: elsewhere");
  await set("approvals.notify", "false");
  expect(get("pages.root")).toBe("site #1\ndatabase: elsewhere");
  expect(parse(text())).toEqual({ pages: { root: expect.any(String) }, approvals: { notify: false } });
  expect(text()).toContain("# Nothing yet");
});

test("an edit that would leave a mistake, or change more than its key, changes nothing", async () => {
  const file =
    "routes:\n  a: &same { api: openai, model: m }\n  b: *same\n  c: { api: openai, model: m }\nagent: { reviewer: c }\n";
  const { set, unset, text } = editing(file);
  const messageOf = async (edit) => (await thrown(edit)).message;
  expect(await messageOf(set("agent.reviewer", "nowhere"))).toContain("is not a route");
  expect(await messageOf(set("agent.reviewr", "a"))).toContain("is not a known key");
  expect(await messageOf(unset("routes.c"))).toContain("is not a route");
  expect(await messageOf(set("routes.a.model", "x"))).toContain("cannot be changed by itself");
  expect(await messageOf(set("routes.b.model", "x"))).toContain("cannot be changed by itself");
  expect(await messageOf(set("agent.reviewer.name", "x"))).toContain("has no keys");
  expect(await messageOf(set("agent..reviewer", "a"))).toContain("is not a key");
  expect(text()).toBe(file);
});
