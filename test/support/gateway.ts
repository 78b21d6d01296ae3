import { spawn } from "node:child_process";
import { once } from "node:events";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { Client } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";
import { Client as ClientV1 } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport as StdioClientTransportV1 } from "@modelcontextprotocol/sdk/client/stdio.js";
import { onTestFinished, vi } from "vitest";
import { z } from "zod";
import { loadProject } from "../../src/config/project.js";
import { approveIntegration, reviewIntegration } from "../../src/tools/mcp/integrations.js";
import { serveHttp } from "../fixtures/http-server.js";
import { CHECKOUT, CLI, project } from "./project.js";

/** The official SDK's clients: version 1, version 2 on a 2025 revision, and version 2 on 2026-07-28. */
export const CLIENTS = ["v1", "v2", "2026"];

/** Labels for a fixture's tools. One that names none is `harmless`. */
export const LABELS = {
  harmless: { effects: ["read_public"], result: "system", private: false, content: "all" },
  untrusted: { effects: ["read_public"], private: false, content: "all" },
  private: { effects: ["read_private"], content: "all" },
  sends: { effects: ["external_side_effect"], result: "system", private: false, content: ["body"] },
};

/** Tries an assertion until it holds. */
export function eventually(check) {
  return vi.waitFor(check, { timeout: 10_000, interval: 25 });
}

/** All the text of a tool's result. */
export function textOf({ content }) {
  return content.map((block) => block.text ?? block.resource?.text ?? "").join("\n");
}

/** Why a call did not run: its `verdict`, `codes` and `approval`. Nothing, if it ran. */
export function decisionOf(result) {
  return result._meta?.["mastbound/decision"];
}

/**
 * A project whose agent, `agent`, declares everything that these fixture servers offer, all of it pinned.
 * A server is described as in test/fixtures/server.js, and may also have `http: true` and `config` (more keys
 * for its integration). `agent` and `settings` replace keys of the two files; `env` adds variables.
 */
export async function gatewayProject(servers, { agent, settings, env, cleanUp = onTestFinished } = {}) {
  const made = project({}, cleanUp);
  Object.assign(made.env, env);
  const fixtures = {};
  const integrations = {};
  const labels = {};
  for (const [name, spec] of Object.entries(servers)) {
    fixtures[name] = await fixture(join(made.root, `${name}.json`), spec, cleanUp);
    integrations[name] = { ...fixtures[name].launch, host: "local", ...spec.config };
    for (const [tool, { label = LABELS.harmless }] of Object.entries(spec.tools ?? {}))
      labels[`${name}.${tool}`] = label;
    if (spec.resources) labels[`${name}.resources/read`] = LABELS.untrusted;
    if (spec.prompts) labels[`${name}.prompts/get`] = LABELS.untrusted;
  }
  const tools = Object.keys(labels).map((name) => {
    return { name, host: integrations[name.split(".")[0]].host, purpose: "Serve a test" };
  });
  const budget = { steps: 1000, tool_calls: 1000, duration: "10m" };
  const declaration = {
    name: "agent",
    kind: "task",
    purpose: "Serve a test",
    autonomy: "publish",
    budget,
    tools,
  };
  const approvals = { wait: "0s", notify: false };
  /** Each writes its file as it was first written, but for these keys. */
  const declare = (keys) => made.write("agents/agent.yaml", { ...declaration, ...agent, ...keys });
  const configure = (keys) =>
    made.write("mastbound.yaml", { integrations, labels, approvals, ...settings, ...keys });
  declare();
  configure();
  const loaded = loadProject(made.config, made.machine);
  const reviews = await Promise.all(
    [...loaded.integrations.values()].map((one) => reviewIntegration(loaded, one)),
  );
  for (const review of reviews) await approveIntegration(loaded, review);
  for (const { clear } of Object.values(fixtures)) clear();
  return { ...made, servers: fixtures, integrations, labels, tools, declare, configure };
}

async function fixture(file, spec, cleanUp) {
  const change = (keys) => writeFileSync(file, JSON.stringify({ ...spec, ...keys }));
  const clear = () => writeFileSync(`${file}.journal`, "");
  change();
  const http = spec.http ? await serveHttp(file) : undefined;
  if (http) cleanUp(http.close);
  const received = (method) =>
    readFileSync(`${file}.journal`, "utf8")
      .split("\n")
      .slice(0, -1)
      .map((line) => JSON.parse(line))
      .filter((message) => method === undefined || message.method === method);
  const script = join(CHECKOUT, "test/fixtures/stdio-server.js");
  return {
    ...http,
    launch: http ? { url: http.url } : { command: process.execPath, args: [script, file] },
    change,
    clear,
    /** The messages that reached it. */
    received,
    /** The arguments of each call of a tool that reached it. */
    calls: (tool) =>
      received("tools/call").flatMap(({ params }) => (params.name === tool ? [params.arguments] : [])),
  };
}

/**
 * Connects a real client, one of `CLIENTS`, to a project's gateway. `launch` replaces the command, `options`
 * go to the SDK's `Client`, and `prepare` is given that client before it connects.
 */
export async function connect(
  { folder, env },
  { client: kind = "v2", agent = "agent", launch, options, prepare, cleanUp = onTestFinished } = {},
) {
  const { command, args } = launch ?? { command: process.execPath, args: [CLI, "mcp", "--agent", agent] };
  const parameters = { command, args, cwd: folder, env: { ...env, ...launch?.env }, stderr: "pipe" };
  const identity = { name: "test", version: "1.0.0" };
  const mode = kind === "2026" ? { pin: "2026-07-28" } : "legacy";
  const [client, transport] =
    kind === "v1"
      ? [new ClientV1(identity, options), new StdioClientTransportV1(parameters)]
      : [
          new Client(identity, { versionNegotiation: { mode }, ...options }),
          new StdioClientTransport(parameters),
        ];
  let log = "";
  transport.stderr.on("data", (text) => {
    log += text;
  });
  prepare?.(client);
  cleanUp(() => client.close());
  await client
    .connect(transport)
    .catch((cause) => Promise.reject(new Error(`no gateway: ${log}`, { cause })));
  return {
    client,
    pid: transport.pid,
    log: () => log,
    close: () => client.close(),
    toolNames: async () => (await client.listTools()).tools.map(({ name }) => name),
    call: (name, args = {}, sending = undefined) =>
      kind === "v1"
        ? client.callTool({ name, arguments: args }, undefined, sending)
        : client.callTool({ name, arguments: args }, sending),
    /** A request whose result keeps the fields that the SDK does not know. */
    request: (method, params = {}) => client.request({ method, params }, z.looseObject({})),
  };
}

/** A client that writes its own lines, for what no SDK would send. It speaks a 2025 revision. */
export async function connectRaw(
  { folder, env },
  { cleanUp = onTestFinished, revision = "2025-06-18" } = {},
) {
  const child = spawn(process.execPath, [CLI, "mcp", "--agent", "agent"], { cwd: folder, env });
  const exited = once(child, "exit");
  const messages = [];
  createInterface({ input: child.stdout }).on("line", (line) => messages.push(JSON.parse(line)));
  child.stdin.on("error", () => {});
  cleanUp(async () => {
    child.stdin.end();
    await exited;
  });
  const write = (line) => child.stdin.write(`${line}\n`);
  const send = (message) => write(JSON.stringify({ jsonrpc: "2.0", ...message }));
  const replyTo = (id) =>
    eventually(() => {
      const at = messages.findIndex((message) => message.id === id && message.method === undefined);
      if (at === -1) throw new Error(`no reply to ${id}`);
      return messages.splice(at, 1)[0];
    });
  const request = (id, method, params) => {
    send({ id, method, params });
    return replyTo(id);
  };
  const clientInfo = { name: "raw", version: "1.0.0" };
  const greeting = await request(0, "initialize", {
    protocolVersion: revision,
    capabilities: {},
    clientInfo,
  });
  send({ method: "notifications/initialized" });
  const call = async (id, name, args = {}) =>
    (await request(id, "tools/call", { name, arguments: args })).result;
  return { child, exited, greeting, messages, write, send, replyTo, request, call };
}
