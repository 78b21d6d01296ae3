import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { beforeAll, describe, expect, test } from "vitest";
import { markUntrusted } from "../../src/core/fence/index.js";
import { CLIENTS, connect, decisionOf, gatewayProject, LABELS, textOf } from "../support/gateway.js";
import { lacks } from "../support/programs.js";
import { afterTheseTests } from "../support/project.js";

const LINK = { content: [{ type: "resource_link", uri: "made://later", name: "later" }] };

const cleanUp = afterTheseTests();
let project;
let gateway;

beforeAll(async () => {
  project = await gatewayProject(
    {
      docs: {
        tools: { send: { label: LABELS.sends } },
        resources: { "doc://shared": "From docs", "doc://guide": "The gu\u200bide" },
        templates: ["doc://pages/{id}"],
        prompts: { greet: "Say hello" },
      },
      shut: { http: true, resources: { "shut://secret": "Secret" }, prompts: { leak: "Secret" } },
      wiki: {
        http: true,
        era: "2026",
        tools: { link: { result: LINK } },
        resources: { "doc://shared": "From wiki" },
      },
    },
    { cleanUp },
  );
  project.declare({ tools: project.tools.filter(({ name }) => !name.startsWith("shut.")) });
  gateway = await connect(project, { cleanUp });
});

const read = async (uri) => (await gateway.client.readResource({ uri })).contents[0].text;

test("reading a resource marks the session, under the name INTEGRATION.resources/read", async () => {
  expect(decisionOf(await gateway.call("docs__send"))).toBeUndefined();
  await read("doc://guide");
  expect(decisionOf(await gateway.call("docs__send")).codes).toEqual(["after_untrusted"]);
  await gateway.client.getPrompt({ name: "docs__greet" });
  const [{ marks }] = await project.json(["sessions", "list"]);
  expect(marks.untrusted.toSorted()).toEqual(["docs.prompts/get", "docs.resources/read"]);
});

test.each(CLIENTS)(
  "the client %s sees and gets only declared resources and prompts, fenced",
  async (kind) => {
    const { client } = kind === "v2" ? gateway : await connect(project, { client: kind });
    const uris = (await client.listResources()).resources.map(({ uri }) => uri);
    expect(uris).toEqual(["doc://shared", "doc://guide", "mastbound://wiki/doc://shared"]);
    expect((await client.listResourceTemplates()).resourceTemplates).toMatchObject([
      { uriTemplate: "doc://pages/{id}" },
    ]);
    expect((await client.listPrompts()).prompts).toEqual([{ name: "docs__greet" }]);
    const { contents } = await client.readResource({ uri: "doc://guide" });
    expect(contents).toEqual([
      { uri: "doc://guide", text: markUntrusted("The guide", "docs.resources/read") },
    ]);
    const { messages } = await client.getPrompt({ name: "docs__greet" });
    expect(messages[0].content.text).toBe(markUntrusted("Say hello", "docs.prompts/get"));
    await expect(client.readResource({ uri: "mastbound://shut/shut://secret" })).rejects.toThrow(
      "not_declared",
    );
    await expect(client.getPrompt({ name: "shut__leak" })).rejects.toThrow("not_declared");
    await expect(client.getPrompt({ name: "docs__unpinned" })).rejects.toThrow("not_declared");
    expect(project.servers.shut.received()).toEqual([]);
  },
);

test("a read goes to the server that lists the URI, has its template or linked to it, and to no other", async () => {
  expect(await read("doc://shared")).toContain("From docs");
  expect(await read("mastbound://wiki/doc://shared")).toContain("From wiki");
  expect(await read("doc://pages/7")).toBe(markUntrusted("made for doc://pages/7", "docs.resources/read"));
  await expect(read("made://later")).rejects.toThrow("refused");
  const [link] = (await gateway.call("wiki__link")).content;
  expect(await read(link.uri)).toBe(markUntrusted("made for made://later", "wiki.resources/read"));
});

test.each(["docs", "wiki"])(
  "a file: URI on the local server %s is a path, bounded by the workspace",
  async (name) => {
    const file = (...parts) => `mastbound://${name}/${pathToFileURL(join(...parts))}`;
    project.write("note.txt", "A note");
    project.servers[name].clear();
    for (const uri of [
      file(project.root, "outside.txt"),
      file(project.home, "ledger.db"),
      `${file(project.folder)}/%2e%2e/x`,
    ])
      await expect(read(uri)).rejects.toThrow("out_of_scope");
    expect(project.servers[name].received("resources/read")).toEqual([]);
    expect(await read(file(project.folder, "note.txt"))).toContain("note.txt");
  },
);

describe.skipIf(lacks("script"))("a held", () => {
  beforeAll(() => project.declare({ ask_first: ["docs.resources/read", "docs.prompts/get"] }));

  test.each([
    ["resources/read", { uri: "doc://shared" }, "From docs"],
    ["prompts/get", { name: "docs__greet" }, "Say hello"],
  ])("%s is an error that says how to answer, and can be resumed", async (method, params, text) => {
    const { message, data } = await gateway.request(method, params).catch((error) => error);
    expect(message).toContain(`mastbound approvals approve ${data.approval}`);
    await project.terminal(["approvals", "approve", data.approval]);
    const resumed = await gateway.call("mastbound_resume", { id: data.approval });
    expect(textOf(resumed)).toBe(markUntrusted(text, `docs.${method}`));
  });
});
