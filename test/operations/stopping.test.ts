import { spawn } from "node:child_process";
import { once } from "node:events";
import { get } from "node:http";
import { json } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";
import { expect, onTestFinished, test } from "vitest";
import { ledgerOf } from "../../src/host/ledger.js";
import { BUDGET, call, calls, inTurn } from "../runner/desk.js";
import { servedApi } from "../support/api.js";
import { CLIENTS, decisionOf, eventually, gatewayProject, textOf } from "../support/gateway.js";
import { app } from "../support/mcp-app.js";
import { scriptedModel } from "../support/model.js";
import { CLI } from "../support/project.js";
import { served } from "../support/server.js";

const WORK = { http: true, tools: { slow: { does: "slow" }, hang: { does: "hang" }, ask: {} } };
const AGENT = { agents: ["agent"] };
const PATIENT = { grace: 50_000 };

async function workshop(serving, settings = {}) {
  const made = await gatewayProject(
    { work: { ...WORK, config: { host: "127.0.0.1" } } },
    { agent: { budget: BUDGET, ask_first: ["work.ask"] }, settings },
  );
  const reached = (tool, count = 1) =>
    eventually(() => expect(made.servers.work.calls(tool)).toHaveLength(count));
  return { made, reached, server: await servedApi({ ...made, serving }) };
}

async function kindsIn({ machine }, run) {
  const ledger = await ledgerOf(machine, undefined);
  onTestFinished(() => ledger.close());
  const kinds = [];
  for await (const { body } of ledger.chain(run)) kinds.push(JSON.parse(body).kind);
  return kinds;
}

test("the probes answer under a load balancer's Host with one word, and nothing else does", async () => {
  const { server } = await workshop();
  const ask = async (path) => {
    const [reply] = await once(get(server.url + path, { headers: { host: "lb.internal:7466" } }), "response");
    return [reply.statusCode, await json(reply)];
  };
  expect(await ask("/healthz")).toEqual([200, { status: "alive" }]);
  expect(await ask("/readyz")).toEqual([200, { status: "ready" }]);
  expect((await ask("/api/v1/openapi.json"))[0]).toBe(403);
});

test("a server that stops takes no new call, and sees those under way through to their records", async () => {
  const { made, server, reached } = await workshop(PATIENT);
  const run = await (await server.program("agent")).start();
  const clients = [];
  for (const kind of CLIENTS)
    clients.push(await app(server, await server.connection("ann", AGENT), { kind }));
  const slow = run.call("work.slow", { ms: 1500 });
  const overMcp = clients.map((client) => client.call("work__slow", { ms: 1500 }));
  await reached("slow", 4);

  const closed = server.close();
  expect(await server.anonymous("/readyz")).toMatchObject({ status: 503, body: { status: "stopping" } });
  expect((await server.anonymous("/healthz")).status).toBe(200);
  expect(await run.call("work.slow", { ms: 0 })).toMatchObject({ http: 503, code: "stopping" });
  expect(await slow).toMatchObject({ status: "done", text: "at last" });
  expect((await Promise.all(overMcp)).map(textOf)).toEqual(["at last", "at last", "at last"]);
  await closed;
  expect(made.servers.work.calls("slow")).toHaveLength(4);
  expect((await kindsIn(made, run.run)).slice(-2)).toEqual(["decision", "result"]);
  expect(server.logged).toEqual([]);
});

test("whatever only waits is let go at once: a held call, a long poll, and streams", async () => {
  const { server } = await workshop(PATIENT, { approvals: { wait: "5m", notify: false } });
  const options = { listChanged: { tools: { onChanged() {} } } };
  const client = await app(server, await server.connection("operator", AGENT), { kind: "2026", options });
  const held = client.call("work__ask");
  const admin = await server.signedIn("operator");
  const { api, start } = await server.program("agent");
  const { approval } = await (await start()).call("work.ask");
  const polled = api(`/approvals/${approval}?wait=60`);
  const changes = await fetch(`${server.url}/api/console/changes`, {
    headers: { authorization: `Bearer ${admin.secret}` },
  });
  const lines = changes.body.pipeThrough(new TextDecoderStream()).values();
  while (!(await lines.next()).value.includes('"waiting":2'));

  await server.close();
  expect(decisionOf(await held).verdict).toBe("ask");
  expect((await polled).status).toBe("pending");
  expect(server.logged).toEqual([]);
});

test("a call that outlasts the grace is broken off, and its chain says so", async () => {
  const { made, server, reached } = await workshop({ grace: 100 });
  const run = await (await server.program("agent")).start();
  const hung = run.call("work.hang");
  await reached("hang");
  await server.close();
  expect(await hung).toMatchObject({ verdict: "allow", status: "lost" });
  expect((await kindsIn(made, run.run)).slice(-2)).toEqual(["decision", "failure"]);
  expect(server.logged[0]).toContain("did not end in time");
});

test("a driven run ends its call, and another server goes on with it without repeating that", async () => {
  const model = await scriptedModel(inTurn(calls(call("work__slow", { ms: 500 })), "All done."));
  const { made, server, reached } = await workshop(PATIENT, { routes: { main: model.route() } });
  const { api, secret } = await server.program("agent");
  const { run } = await api("/agents/agent/tasks", { goal: "Work" });
  await reached("slow");
  await server.close();
  expect(model.requests).toHaveLength(1);

  const next = (await served(made)).client(secret);
  const { body } = await next(`/api/v1/runs/${run}/task?wait=30`);
  expect(body).toMatchObject({ ending: "answered", answer: "All done." });
  expect(made.servers.work.calls("slow")).toHaveLength(1);
});

test("a model's reply that is being streamed is sent to its end", async () => {
  let closed;
  const midway = async () => {
    closed = server.close();
    await sleep(1200);
  };
  const model = await scriptedModel(() => ({ text: "The last words", midway }));
  const { server } = await workshop(PATIENT, { routes: { main: model.route() } });
  const { secret } = await server.token("operator", AGENT);
  const reply = await fetch(`${server.url}/v1/chat/completions`, {
    method: "POST",
    headers: { authorization: `Bearer ${secret}` },
    body: JSON.stringify({ model: "main", stream: true, messages: [{ role: "user", content: "Speak" }] }),
  });
  expect(await reply.text()).toMatch(/The last words.*\[DONE\]/s);
  await closed;
});

test("`mastbound serve` ends its call on SIGTERM, and exits 0", async () => {
  const { made, server, reached } = await workshop();
  const { secret } = await server.connection("ann", AGENT, "editor");
  const child = spawn(process.execPath, [CLI, "serve", "--port", "0", "--json"], {
    env: made.env,
    cwd: made.folder,
  });
  onTestFinished(() => void child.kill("SIGKILL"));
  const client = await app(JSON.parse((await once(child.stdout, "data"))[0]), { secret });
  const slow = client.call("work__slow", { ms: 500 });
  await reached("slow");
  const exited = once(child, "exit");
  child.kill("SIGTERM");
  expect(textOf(await slow)).toBe("at last");
  expect(await exited).toEqual([0, null]);
});
