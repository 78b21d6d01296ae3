import { spawn } from "node:child_process";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { InMemorySpanExporter, NodeTracerProvider, SimpleSpanProcessor } from "@opentelemetry/sdk-trace-node";
import { beforeAll, expect, onTestFinished, test } from "vitest";
import { jsonLog } from "../../src/audit/telemetry/json-log.js";
import { shown } from "../docs/manual.js";
import { BUDGET, call, calls, inTurn } from "../runner/desk.js";
import { servedApi } from "../support/api.js";
import { CLIENTS, connect, gatewayProject, LABELS } from "../support/gateway.js";
import { app } from "../support/mcp-app.js";
import { scriptedModel } from "../support/model.js";
import { afterTheseTests, CLI, project } from "../support/project.js";
import { served } from "../support/server.js";

const METRICS_TOKEN = "scraper-0123456789abcdef";
const PARENT = "00f067aa0ba902b7";
const MAIL = {
  http: true,
  config: { host: "127.0.0.1" },
  tools: { read: { result: "RESULT-WORDS", label: LABELS.private }, send: { label: LABELS.sends } },
};

const cleanUp = afterTheseTests();
const exporter = new InMemorySpanExporter();
const lines = [];
let [made, model, server] = [];

beforeAll(async () => {
  new NodeTracerProvider({ spanProcessors: [new SimpleSpanProcessor(exporter)] }).register();
  model = await scriptedModel(inTurn(calls(call("mail__read", { query: "MODEL-WORDS" }))), cleanUp);
  const settings = { routes: { main: model.route() }, server: { metrics_token: "${METRICS_TOKEN}" } };
  const env = { METRICS_TOKEN };
  made = await gatewayProject({ mail: MAIL }, { agent: { budget: BUDGET }, settings, env, cleanUp });
  server = await servedApi({ ...made, serving: jsonLog({ write: (line) => lines.push(line) }) }, cleanUp);
});

const scrape = (token = METRICS_TOKEN) =>
  fetch(`${server.url}/metrics`, { headers: { authorization: `Bearer ${token}` } });
const series = async () =>
  (await (await scrape()).text()).split("\n").filter((line) => /^mastbound_/.test(line));
const logged = (facts) =>
  expect(lines.map((line) => JSON.parse(line))).toContainEqual(expect.objectContaining(facts));

function newTrace() {
  const id = crypto.randomUUID().replaceAll("-", "");
  const spans = () => exporter.getFinishedSpans().filter((span) => span.spanContext().traceId === id);
  return { id, headers: { traceparent: `00-${id}-${PARENT}-01` }, spans };
}

test("a driven run's calls and model requests are spans in its caller's trace, and are counted and logged", async () => {
  const token = await server.token("ann", { agents: ["agent"] }, "editor");
  const { id, headers, spans } = newTrace();
  const { run } = (
    await token("/api/v1/agents/agent/tasks", { goal: "GOAL-WORDS", typed: true }, { headers })
  ).body;
  await token(`/api/v1/runs/${run}/task?wait=30`);

  expect(spans().map(({ name, parentSpanContext }) => [name, parentSpanContext.spanId])).toEqual([
    ["mastbound.model", PARENT],
    ["mastbound.call", PARENT],
    ["mastbound.model", PARENT],
  ]);
  expect(spans()[0].attributes).toMatchObject({ "gen_ai.request.model": "scripted", "mastbound.run": run });
  expect(spans()[1].attributes).toMatchObject({
    "mastbound.tool": "mail.read",
    "mastbound.verdict": "allow",
  });
  expect(await series()).toEqual(
    expect.arrayContaining([
      'mastbound_calls_total{agent="agent",tool="mail.read",verdict="allow",status="done"} 1',
      'mastbound_model_requests_total{agent="agent",route="main",status="charged"} 2',
      `mastbound_model_tokens_total{agent="agent",route="main"} ${model.billed().tokens}`,
    ]),
  );
  logged({ level: "info", event: "call", tool: "mail.read", run, trace_id: id });
  logged({ event: "request", method: "GET", route: "/api/v1/runs/:id/task", status: 200 });
});

test.each(CLIENTS)("a call over MCP (%s) is in the trace of its own request", async (kind) => {
  let current = newTrace();
  const traced = (url, init) =>
    fetch(url, {
      ...init,
      headers: { ...Object.fromEntries(new Headers(init.headers)), ...current.headers },
    });
  const connection = await server.connection("ann", { agents: ["agent"] }, "editor");
  const client = await app(server, connection, { kind, fetch: traced });
  current = newTrace();
  await client.call("mail__read");
  expect(current.spans().map(({ name }) => name)).toEqual(["mastbound.call"]);
});

test("an outside agent's request to a model is a span too, and an error if the provider fails", async () => {
  const token = await server.token("ann", { agents: ["agent"] }, "editor");
  const { headers, spans } = newTrace();
  const { script } = model;
  model.script = () => ({ status: 429 });
  onTestFinished(() => void Object.assign(model, { script }));
  await token(
    "/v1/chat/completions",
    { model: "main", messages: [{ role: "user", content: "Hi" }] },
    { headers },
  );
  expect(spans()).toMatchObject([{ attributes: { "mastbound.status": "failed" }, status: { code: 2 } }]);
});

test("logs, metrics and spans hold nothing that an agent wrote or read, and it can add no series", async () => {
  const { start, secret } = await server.program("agent");
  const run = await start({ goal: "GOAL-WORDS", typed: true });
  const invent = async (name) => {
    await run.call(`mail.${name}"}\n`);
    await server.anonymous(`/${name}?code=${name}`);
    await server.client(secret)(`/api/v1/runs/${name}/receipt`);
    return (await series()).map((line) => line.replace(/ \S+$/, ""));
  };
  await run.call("mail.read", { query: "ARGUMENT-WORDS" });
  const { approval } = await run.call("mail.send", { to: "ADDRESS-WORDS@evil.example" });
  expect(await invent("NAME-WORDS")).toEqual(await invent("OTHER-WORDS"));

  logged({ verdict: "ask", codes: ["after_untrusted", "exfiltration"], approval });
  const { time, pid, hostname, ms, ...facts } = JSON.parse(shown("docs/server.md", "json")[0]);
  const [text, number] = [expect.any(String), expect.any(Number)];
  logged({ ...facts, agent: "agent", time: text, pid: number, hostname: text, ms: number });
  logged({ tool: "(undeclared)", codes: ["not_declared"] });
  expect(await series()).toContain('mastbound_stops_total{agent="agent",code="exfiltration"} 1');
  const spans = exporter
    .getFinishedSpans()
    .map(({ name, attributes, events, status }) => [name, attributes, events, status]);
  const told = JSON.stringify([lines, await series(), spans]);
  expect(told).not.toContain("-WORDS");
  expect(told).not.toContain(secret);
});

test("a failure's line stays one JSON string, without the secrets that it quotes", () => {
  server.service.log(`it said: ${METRICS_TOKEN}"}\n{"level":"fatal"}`);
  expect(lines.at(-1).trimEnd()).not.toContain("\n");
  logged({ level: "warn", msg: 'it said: [secret METRICS_TOKEN]"}\n{"level":"fatal"}' });
});

test("metrics are off until a token is set, and then take that token and no other", async () => {
  const admin = await server.signedIn("operator");
  const statuses = [await scrape(), await scrape(admin.secret), await server.anonymous("/metrics")];
  expect(statuses.map(({ status }) => status)).toEqual([200, 403, 403]);
  const plain = await served(project({ "mastbound.yaml": {} }));
  expect((await plain.anonymous("/metrics")).status).toBe(404);
  const weak = { ...made.machine, env: { METRICS_TOKEN: "short" } };
  await expect(served({ ...made, machine: weak })).rejects.toThrow("16 to 200 characters");
});

test("`serve --log json` writes JSON lines to standard error", async () => {
  const words = [CLI, "serve", "--port", "0", "--json", "--log", "json"];
  const child = spawn(process.execPath, words, { env: made.env, cwd: made.folder });
  onTestFinished(() => void child.kill("SIGKILL"));
  const { url } = JSON.parse((await once(child.stdout, "data"))[0]);
  await (await fetch(`${url}/api/console/me`)).text();
  child.kill("SIGTERM");
  expect(JSON.parse(await text(child.stderr))).toMatchObject({ route: "/api/console/me", status: 401 });
});

test("the stdio gateway makes a call without loading the logger or the metrics", async () => {
  const loaded = join(made.root, "loaded.txt");
  const note = `process.on("exit", () => require("fs").writeFileSync(${JSON.stringify(loaded)}, Object.keys(require.cache).join()))`;
  made.write("note.cjs", note);
  const args = ["--require", "./note.cjs", CLI, "mcp", "--agent", "agent"];
  const { client } = await connect(made, { launch: { command: process.execPath, args } });
  await client.callTool({ name: "mail__read", arguments: {} });
  await client.close();
  expect(readFileSync(loaded, "utf8")).toContain("better-sqlite3");
  expect(readFileSync(loaded, "utf8")).not.toMatch(/pino|prom-client/);
});
