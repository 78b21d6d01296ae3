// Every message here is sent and read as text, since a JavaScript client would round it.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, readFileSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { text as textOf } from "node:stream/consumers";
import { describe, expect, onTestFinished, test } from "vitest";
import { loadProject } from "../../src/config/project.js";
import { candidateOf } from "../../src/runner/evaluations/earned.js";
import { approveIntegration, reviewIntegration } from "../../src/tools/mcp/integrations.js";
import { replyTo } from "../fixtures/raw-server.js";
import { coding } from "../hooks/clients.js";
import { ANA, opened, READ, SEND } from "../library/mailer.js";
import { call, calls, desk, inTurn } from "../runner/desk.js";
import { eventually, LABELS } from "../support/gateway.js";
import { CHECKOUT, CLI, project } from "../support/project.js";
import { served } from "../support/server.js";

const ID = "1234567890123456789";
/** It rounds to the same double. */
const NEIGHBOUR = "1234567890123456788";
const RESULT = `{"id":${ID},"rate":0.12345678901234567890123}`;

async function listening(answer) {
  const server = createServer(async (request, response) => answer(await textOf(request), response));
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void server.close().closeAllConnections());
  return `http://127.0.0.1:${server.address().port}`;
}

const UPSTREAMS = {
  stdio: (journal) => ({
    command: process.execPath,
    args: [join(CHECKOUT, "test/fixtures/raw-server.js"), journal],
  }),
  JSON: (journal) => overHttp(journal, "application/json", "", ""),
  events: (journal) => overHttp(journal, "text/event-stream", "event: message\r\ndata: ", "\r\n\r\n"),
};

async function overHttp(journal, type, before, after) {
  const url = await listening((body, response) => {
    const reply = body && replyTo(body, journal);
    if (!reply) return response.writeHead(body ? 202 : 405).end();
    response.writeHead(200, { "content-type": type });
    // Cut inside the id, as a network may.
    const cut = Math.max(0, reply.indexOf(ID)) + 9;
    response.write(Buffer.concat([Buffer.from(before), reply.subarray(0, cut)]));
    setImmediate(() => response.end(Buffer.concat([reply.subarray(cut), Buffer.from(after)])));
  });
  return { url };
}

/** `db.get` marks the session. After it, `db.put` needs a permit, which is `condition` on its id. */
async function withServer(upstream = "stdio", condition = `{ one_of: [${ID}] }`) {
  const made = project();
  const journal = join(made.root, "journal");
  made.write("mastbound.yaml", {
    integrations: { db: { ...(await UPSTREAMS[upstream](journal)), host: "127.0.0.1" } },
    labels: { "db.get": LABELS.untrusted, "db.put": LABELS.sends, "db.latin": LABELS.harmless },
    approvals: { wait: "0s", notify: false },
  });
  made.write(
    "agents/agent.yaml",
    `{ name: agent, kind: task, purpose: Test, autonomy: publish, budget: { steps: 20, tool_calls: 20, duration: 5m },
       tools: [{ name: [db.get, db.put, db.latin], host: 127.0.0.1 }], permits: [{ tools: db.put, args: { id: ${condition} } }] }`,
  );
  const loaded = loadProject(made.config, made.machine);
  await approveIntegration(loaded, await reviewIntegration(loaded, loaded.integrations.get("db")));
  const got = () =>
    existsSync(journal) ? readFileSync(journal, "utf8").match(/(?<="arguments":\{"id":)[^}]+/g) : [];
  return { ...made, got };
}

const OPENING = `{"jsonrpc":"2.0","id":0,"method":"initialize","params":{"protocolVersion":"2025-06-18","capabilities":{},"clientInfo":{"name":"t","version":"1"}}}`;
const MODERN = `"_meta":{"io.modelcontextprotocol/protocolVersion":"2026-07-28","io.modelcontextprotocol/clientCapabilities":{},"io.modelcontextprotocol/clientInfo":{"name":"t","version":"1"}},`;
const message = (name, args, meta = "") =>
  `{"jsonrpc":"2.0","id":9007199254740993,"method":"tools/call","params":{${meta}"name":"${name}","arguments":${args}}}`;

async function posting(made) {
  const server = await served(made);
  const { secret } = await server.token("ann", { agents: ["agent"] }, "editor");
  const usual = {
    authorization: `Bearer ${secret}`,
    "content-type": "application/json",
    accept: "application/json, text/event-stream",
  };
  return (path, body, headers = {}) =>
    fetch(server.url + path, {
      method: "POST",
      body: Buffer.from(body, "latin1"),
      headers: { ...usual, ...headers },
    });
}

/** Each gives a way to call a tool, with arguments and reply as text. An `é` is sent as Latin-1. */
const DOORS = {
  async "MCP over stdio"({ folder, env }) {
    const child = spawn(process.execPath, [CLI, "mcp", "--agent", "agent"], { cwd: folder, env });
    onTestFinished(() => once(child.stdin.end() && child, "exit"));
    let output = "";
    child.stdout.on("data", (chunk) => {
      output += chunk;
    });
    const send = async (line) => {
      output = "";
      child.stdin.write(`${line}\n`, "latin1");
      await eventually(() => expect(output).toMatch(/\n$/));
      return output;
    };
    await send(OPENING);
    return (name, args) => send(message(`db__${name}`, args));
  },
  async "MCP over HTTP"(made) {
    const post = await posting(made);
    const session = { "mcp-session-id": (await post("/mcp", OPENING)).headers.get("mcp-session-id") };
    return async (name, args) => (await post("/mcp", message(`db__${name}`, args), session)).text();
  },
  async "MCP 2026 over HTTP"(made) {
    const post = await posting(made);
    const headers = { "mcp-protocol-version": "2026-07-28", "mcp-method": "tools/call" };
    return async (name, args) =>
      (
        await post("/mcp", message(`db__${name}`, args, MODERN), { ...headers, "mcp-name": `db__${name}` })
      ).text();
  },
  async "the HTTP API"(made) {
    const post = await posting(made);
    const { session } = await (await post("/api/v1/agents/agent/sessions", "{}")).json();
    const { run } = await (await post(`/api/v1/sessions/${session}/runs`, "{}")).json();
    return async (name, args) =>
      (
        await (await post(`/api/v1/runs/${run}/calls`, `{"tool":"db.${name}","args":${args}}`)).text()
      ).replaceAll('\\"', '"');
  },
};

describe.each([
  ["MCP over stdio", "stdio"],
  ["MCP over HTTP", "events"],
  ["MCP 2026 over HTTP", "JSON"],
  ["the HTTP API", "stdio"],
])("through %s, to a server that answers in %s", (door, upstream) => {
  test("a 64-bit id reaches the tool, the permit, the card and the caller unchanged", async () => {
    const made = await withServer(upstream);
    const send = await DOORS[door](made);
    const reply = await send("get", `{"id":${NEIGHBOUR}}`);
    expect(reply).toContain(RESULT);
    if (door.startsWith("MCP")) expect(reply).toContain('"id":9007199254740993');
    await send("put", `{"id":${ID}}`);
    await send("put", `{"id":${NEIGHBOUR}}`);
    expect(made.got()).toEqual([NEIGHBOUR, ID]);
    expect((await made.cli(["approvals", "list"])).stdout).toContain(`"id": ${NEIGHBOUR}`);
  });

  test("what is not UTF-8 is refused with that cause, in either direction", async () => {
    const made = await withServer(upstream);
    const send = await DOORS[door](made);
    expect(await send("get", '{"id":"café"}')).toContain("is not UTF-8");
    expect(made.got()).toEqual([]);
    expect(await send("latin", "{}")).toContain("is not UTF-8");
    expect(await send("get", "{}")).toContain(RESULT);
  });
});

test("a permit for an id that a tool returned does not cover its neighbour, or its digits as text", async () => {
  const made = await withServer("JSON", "{ from: db.get.id }");
  const send = await DOORS["the HTTP API"](made);
  for (const [name, id] of [
    ["get", 1],
    ["put", NEIGHBOUR],
    ["put", `"${ID}"`],
    ["put", ID],
  ])
    await send(name, `{"id":${id}}`);
  expect(made.got()).toEqual(["1", ID]);
});

test("a schema's long number is pinned exactly, and a lock file that holds it rounded still holds", async () => {
  const made = await withServer("JSON");
  expect(made.read("mastbound.lock")).toContain("9223372036854775807");
  made.write("mastbound.lock", JSON.stringify(JSON.parse(made.read("mastbound.lock"))));
  expect(await (await DOORS["the HTTP API"](made))("get", "{}")).toContain(RESULT);
});

test.each(["openai", "anthropic"])(
  "the runner holds, resumes and repeats an %s model's long id",
  async (api) => {
    const world = await desk(inTurn(calls(call("db__put", `{"id":${ID}}`))), { api });
    const [sent, journal] = [[], join(world.root, "journal")];
    const url = await listening(async (body, response) => {
      sent.push(body);
      const path = api === "openai" ? "/chat/completions" : "/messages";
      const reply = await fetch(world.model.url + path, { method: "POST", body });
      response.writeHead(200, { "content-type": "text/event-stream" }).end(await reply.text());
    });
    world.configure({
      integrations: { db: { ...(await UPSTREAMS.JSON(journal)), host: "127.0.0.1" } },
      labels: { "db.put": LABELS.sends },
      routes: { main: world.model.route(api, { url }) },
    });
    world.declare({ tools: [{ name: "db.put", host: "127.0.0.1" }], ask_first: ["db.put"] });
    const loaded = loadProject(world.config, world.machine);
    await approveIntegration(loaded, await reviewIntegration(loaded, loaded.integrations.get("db")));
    await world.ledger.evaluationResults.add(
      candidateOf(world.service.policyOf("agent")(), "main"),
      Date.now(),
    );
    const held = await world.run();
    await world.answer(held);
    await world.resume(held, await world.newService());
    expect(readFileSync(journal, "utf8")).toContain(`"arguments":{"id":${ID}}`);
    expect(sent.at(-1)).toContain('"maximum":9223372036854775807');
    expect(sent.at(-1)).toContain(
      api === "openai" ? `"arguments":"{\\"id\\":${ID}}"` : `"input":{"id":${ID}}`,
    );
    expect((await world.receipt(held)).did[0].destinations).toMatchObject([{ name: "id", value: ID }]);
  },
);

test("the model gateway sends a long seed on as it came", async () => {
  const sent = [];
  const url = await listening((body, response) => sent.push(body) && response.end("{}"));
  const world = await desk();
  world.configure({ routes: { main: world.model.route("openai", { url }) } });
  const body = `{"model":"main","seed":${ID},"messages":[{"role":"user","content":"Hi"}]}`;
  await (await (await posting(world))("/v1/chat/completions", body)).text();
  expect(sent).toEqual([expect.stringContaining(`"seed":${ID}`)]);
});

test.each([
  ["application/json", '{"choices":[{"message":{"content":"café"}}]}'],
  ["text/event-stream", 'data: {"choices":[{"delta":{"content":"café"}}]}\n\n'],
])("a provider's reply in %s that is not UTF-8 is refused with that cause", async (type, reply) => {
  const url = await listening((_, response) =>
    response.writeHead(200, { "content-type": type }).end(reply, "latin1"),
  );
  const world = await desk();
  world.configure({ routes: { main: world.model.route("openai", { url }) } });
  const answer = await (await posting(world))("/v1/chat/completions", '{"model":"main","messages":[]}');
  expect(await answer.text()).toContain("sent a reply that is not UTF-8");
});

test("a hook's approval is for the very id that its card showed", async () => {
  const world = await coding({
    settings: { functions: { other: { host: "local" } } },
    declaration: { tools: [{ name: "other.put", host: "local" }], ask_first: ["other.put"], permits: [] },
  });
  const hook = async (id) => {
    const call = `"tool_name":"put","tool_use_id":"${id}","tool_input":{"id":${id}}`;
    const input = `{"hook_event_name":"PreToolUse","session_id":"s","permission_mode":"bypassPermissions","cwd":${JSON.stringify(world.folder)},${call}}`;
    return (await world.cli(["hook", "claude-code", "--agent", "assistant"], { input })).stdout;
  };
  expect(await hook(ID)).toContain("is holding");
  await world.answer("once");
  expect(await hook(NEIGHBOUR)).toContain("is holding");
  expect(await hook(ID)).toBe("");
});

test("a function gets the bigints and numbers that it was given, and a permit and a card see their digits", async () => {
  const permits = [
    { tools: "mail.send", args: { id: { one_of: [BigInt(ID)] }, body: "any" }, may_carry: "any" },
  ];
  const { guard, asks, answer } = await opened({ agent: { permits } });
  const sent = [];
  const send = guard.wrap(SEND, (args) => void sent.push(args));
  const read = guard.wrap(READ, () => ({ id: BigInt(ID) }));
  const run = await guard.start(ANA);
  expect((await read(run, {})).text).toContain(`{"id":${ID}}`);
  const permitted = { id: BigInt(ID), body: [7n, 7, 2 ** 60] };
  await send(run, permitted);
  await send(run, { id: BigInt(NEIGHBOUR) });
  expect(String((await guard.waiting("ana"))[0].args.id)).toBe(NEIGHBOUR);
  await answer();
  await run.resume(asks[0].id);
  expect(sent).toEqual([permitted, { id: BigInt(NEIGHBOUR) }]);
});
