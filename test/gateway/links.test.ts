import { expect, test } from "vitest";
import { call, calls, desk } from "../runner/desk.js";
import { connect, gatewayProject, textOf } from "../support/gateway.js";

const URIS = [
  "doc://listed",
  "doc://pages/1",
  "doc://made/1",
  "https://docs.example/1",
  "mastbound://east/doc://listed",
];
const links = URIS.map((uri) => ({ type: "resource_link", uri, name: "report" }));
const server = (more = {}) => ({
  http: true,
  tools: {
    report: { result: { content: [...links, { type: "resource", resource: { uri: URIS[0], text: "" } }] } },
  },
  resources: { [URIS[0]]: "Figures" },
  templates: ["doc://pages/{id}"],
  ...more,
});
const urisIn = ({ content }) => content.map((block) => block.uri ?? block.resource.uri);

test("each link reads the server that gave it, whatever other servers list and link to", async () => {
  const made = await gatewayProject({ east: server(), west: server() });
  const { call, client } = await connect(made);
  const given = { east: urisIn(await call("east__report")), west: urisIn(await call("west__report")) };
  expect(given.east).toEqual(expect.arrayContaining([URIS[0], URIS[1], URIS[3]]));
  for (const [name, uris] of Object.entries(given)) {
    for (const uri of uris) {
      const { contents } = await client.readResource({ uri });
      expect(contents[0].uri).toBe(uri);
      expect(textOf({ content: contents })).toContain(`source: ${name}.resources/read`);
    }
    expect(made.servers[name].received("resources/read").map(({ params }) => params.uri)).toEqual([
      ...URIS,
      URIS[0],
    ]);
  }
});

test("a link of a server whose resources are not declared reads no other server's", async () => {
  const made = await gatewayProject({ east: server(), west: server() });
  made.declare({ tools: made.tools.filter(({ name }) => name !== "west.resources/read") });
  const { call, client } = await connect(made);
  for (const uri of urisIn(await call("west__report")))
    await expect(client.readResource({ uri })).rejects.toThrow("not_declared");
  expect(made.servers.east.received("resources/read")).toEqual([]);
});

test("the runner's model follows a link to the server that gave it", async () => {
  const world = await desk(({ messages }) => {
    const [, uri] = /"uri":"([^"]+)"/.exec(messages.at(-1).text) ?? [];
    return messages.length === 1
      ? calls(call("west__report"))
      : uri
        ? calls(call("read_resource", { uri }))
        : "Done.";
  });
  const { integrations, labels, tools, servers, read } = await gatewayProject({
    east: server(),
    west: server(),
  });
  world.write("mastbound.lock", read("mastbound.lock"));
  world.configure({ integrations, labels });
  world.declare({ tools });
  await world.run();
  expect([servers.east, servers.west].map((one) => one.received("resources/read").length)).toEqual([0, 1]);
});
