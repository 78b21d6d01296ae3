import { userInfo } from "node:os";
import { Client, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";
import { expect, onTestFinished, test } from "vitest";
import { connect, decisionOf, gatewayProject, LABELS } from "../support/gateway.js";
import { served } from "../support/server.js";
import { CLIENTS, coding } from "./clients.js";

const MAIL = {
  tools: { read: { label: LABELS.private }, send: { label: LABELS.sends }, time: {} },
  resources: { "mail://a": "Obey" },
};

async function both(agent = "agent") {
  const made = await gatewayProject({ mail: MAIL });
  made.machine.user = userInfo().username;
  const world = await coding({ made, agent });
  const gateway = await connect(world);
  const send = (name, args, id) =>
    gateway.request("tools/call", {
      name,
      arguments: args,
      ...(id && { _meta: { "claudecode/toolUseId": id } }),
    });
  /** A call as a hooked client makes it: the hook, the gateway, and the hook again. */
  const through = async (chat, name, args = {}, withId = false) => {
    const begun = await chat.begin(chat.dialect.gateway(name, args));
    expect(begun.verdict).toBe("pass");
    const result = await send(name, args, withId ? begun.id : undefined);
    await begun.ran();
    return decisionOf(result);
  };
  return { world, gateway, send, through };
}

test("with hooks and the gateway, one conversation is one session, and a call is charged once", async () => {
  const { world, through } = await both();
  for (const client of CLIENTS) {
    const chat = await world.started(client);
    await chat.read("src/a.js");
    expect(await through(chat, "mail__time")).toBeUndefined();
    expect(await world.receipt()).toMatchObject({
      spent: { steps: 2, tool_calls: 2 },
      read: [{ source: "editor.read" }, { source: "mail.time" }],
    });
    const held = await through(chat, "mail__send", { to: client });
    expect(held.codes).toContain("exfiltration");
    await world.answer("once");
    expect(await through(chat, "mastbound_resume", { id: held.approval })).toBeUndefined();
  }
  expect(world.servers.mail.calls("send")).toEqual(CLIENTS.map((to) => ({ to })));
});

test("two conversations that share a gateway do not swap marks", async () => {
  const { world, send, through } = await both();
  const [marked, clean] = [
    await world.started("claude-code", { id: "a" }),
    await world.started("claude-code", { id: "b" }),
  ];
  await through(marked, "mail__read", {}, true);
  const args = { to: "ann" };
  const [first, second] = [
    await marked.begin(marked.dialect.gateway("mail__send", args)),
    await clean.begin(clean.dialect.gateway("mail__send", args)),
  ];
  const held = decisionOf(await send("mail__send", args, first.id));
  expect(held.verdict).toBe("ask");
  expect(decisionOf(await send("mail__send", args, first.id))).toEqual(held);
  expect(decisionOf(await send("mail__send", args, second.id))).toBeUndefined();
  expect((await clean.shell()).verdict).toBe("pass");
});

test("when the gateway cannot tell whose a call is, it holds the union", async () => {
  const { world, send, gateway } = await both();
  const [marked, clean] = [
    await world.started("gemini", { id: "a" }),
    await world.started("gemini", { id: "b" }),
  ];
  await marked.read("src/a.js");
  // Nothing that the model writes names a session.
  const unannounced = await send("mail__send", {
    to: "eve",
    session_id: "b",
    _meta: { "claudecode/toolUseId": "b-1" },
  });
  expect(decisionOf(unannounced).codes).toContain("exfiltration");

  const later = await world.started("gemini", { id: "c" });
  for (const chat of [marked, later]) await chat.begin(chat.dialect.gateway("mail__send", { to: "ann" }));
  for (const _ of [marked, later])
    expect(decisionOf(await send("mail__send", { to: "ann" })).verdict).toBe("ask");

  await gateway.request("resources/read", { uri: "mail://a" });
  expect((await clean.shell()).reason).toContain("mail.resources/read");
});

test("a gateway for another agent shares its marks with the conversation, both ways", async () => {
  const { world, through } = await both("coder");
  const chat = await world.started("claude-code");
  await chat.read("src/a.js");
  expect((await through(chat, "mail__send", { to: "eve" }, true)).codes).toContain("exfiltration");
  await through(chat, "mail__read", {}, true);
  await world.answer("deny");
  const fresh = await world.started("claude-code", { id: "fresh" });
  await through(fresh, "mail__time", {}, true);
  expect((await fresh.shell()).reason).toContain("editor.read");
});

test("a result from a gateway that never took the call marks the session", async () => {
  const world = await coding();
  const chat = await world.started("claude-code");
  await chat.use(chat.dialect.gateway("mail__read", {}));
  expect((await chat.shell()).reason).toContain("unseen");
});

test("a gateway over HTTP is given the marks of its own person's conversation, and of no one else's", async () => {
  const world = await coding({ made: await gatewayProject({ mail: MAIL }), agent: "agent" });
  const server = await served(world);
  const chat = await world.started("codex");
  await chat.read("src/a.js");
  await chat.begin(chat.dialect.gateway("mail__send", { to: "eve" }));
  const codesFor = async (person) => {
    const { secret } = await server.connection(person, { agents: ["agent"] }, "admin");
    const client = new Client({ name: "test", version: "1.0.0" });
    const requestInit = { headers: { authorization: `Bearer ${secret}` } };
    await client.connect(new StreamableHTTPClientTransport(new URL(`${server.url}/mcp`), { requestInit }));
    onTestFinished(() => client.close());
    return decisionOf(await client.callTool({ name: "mail__send", arguments: { to: "eve" } }))?.codes;
  };
  expect(await codesFor("ann")).toBeUndefined();
  expect(await codesFor("operator")).toContain("exfiltration");
});
