// Clients of the HTTP API and of MCP. They retry as the manual says a client may.
//
// A reply's `status` is `done`, `waiting` or `refused`; `failed`, if the server says that nothing was done; or
// `unknown`, if the call may have run.
import { randomUUID } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import { Client, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";
import { request } from "undici";

export const PATIENCE = 180_000;

/** Tries, with growing pauses, until it gets something. Service that does not return ends the run. */
export async function until(what, attempt, longestPause = 500) {
  const deadline = Date.now() + PATIENCE;
  for (let pause = 5; Date.now() < deadline; pause = Math.min(pause * 2, longestPause)) {
    const got = await attempt();
    if (got) return got;
    await sleep(pause);
  }
  throw new Error(`gave up waiting for ${what}`);
}

/** The header of a new idempotency key. */
export const newKey = () => ({ "idempotency-key": randomUUID() });

/** One request. Status 0 stands for a broken connection. */
export async function send(replica, secret, path, body, more) {
  const headers = { authorization: `Bearer ${secret}`, ...more };
  try {
    const sending = request(replica.url + path, {
      method: body ? "POST" : "GET",
      headers,
      body: JSON.stringify(body),
    });
    const reply = await replica.serving(sending);
    return { http: reply.statusCode, ...(await reply.body.json()) };
  } catch {
    return { http: 0 };
  }
}

/** Sends until a replica gives an answer that is no failure of its own. `troubles` hears of the others. */
export function insist({ fleet, troubles }, secret, path, body, { headers, first } = {}) {
  const order = first ? [first] : [];
  return until(path, async () => {
    const reply = await send(order.pop() ?? fleet.next(), secret, path, body, headers);
    if (reply.http >= 500) troubles.push(reply.error.message);
    return reply.http > 0 && reply.http < 500 && reply;
  });
}

/** A session and a run at the HTTP API. Each request has an idempotency key, and is sent again with it. */
export async function apiSession(scene, agent, facts) {
  const post = (path, body, first) =>
    insist(scene, scene.token, `/api/v1${path}`, body, { headers: newKey(), first });
  const opened = (path, field, body = {}) => until(path, async () => (await post(path, body))[field]);
  const session = await opened(`/agents/${agent}/sessions`, "session");
  const run = await opened(`/sessions/${session}/runs`, "run", { facts });
  const replyOf = ({ status, error, text, reason, codes, approval }) => {
    if (error && error.code !== "unfinished") throw new Error(`the API said ${JSON.stringify(error)}`);
    if (error || status === "lost" || status === "not_kept") return { status: "unknown" };
    return { status, text: text ?? reason, codes, approval };
  };
  return {
    run,
    call: (tool, args, first) => post(`/runs/${run}/calls`, { tool, args }, first).then(replyOf),
    resume: (approval, first) => post(`/runs/${run}/resume`, { approval }, first).then(replyOf),
    close: () => insist(scene, scene.token, `/api/v1/runs/${run}/end`, {}),
  };
}

/** A connection's standing session, over MCP. That has no idempotency keys, so what may have arrived is not sent again. */
export function mcpSession({ fleet }, secret) {
  const clients = new Map();
  const connect = async (replica) => {
    const client = new Client(
      { name: "stress", version: "1.0.0" },
      { versionNegotiation: { mode: { pin: "2026-07-28" } } },
    );
    const requestInit = { headers: { authorization: `Bearer ${secret}` } };
    await client.connect(new StreamableHTTPClientTransport(new URL(`${replica.url}/mcp`), { requestInit }));
    return client;
  };
  const callTool = async (name, args, replica = fleet.next()) => {
    const { url } = replica;
    if (!clients.has(url))
      clients.set(
        url,
        connect(replica).catch(() => void clients.delete(url)),
      );
    const client = await clients.get(url);
    if (!client) return { status: "unsent" };
    return replica
      .serving(client.callTool({ name, arguments: args }))
      .then(mcpReply, ({ message }) =>
        message.includes("ledger_unavailable") ? { status: "failed", text: message } : { status: "unknown" },
      );
  };
  return {
    call: (tool, args, replica) => callTool(tool.replace(".", "__"), args, replica),
    resume: (id, replica) => callTool("mastbound_resume", { id }, replica),
    close: () => Promise.all([...clients.values()].map(async (client) => (await client)?.close())),
  };
}

function mcpReply({ content: [{ text }], _meta }) {
  const { verdict, codes, approval } = _meta?.["mastbound/decision"] ?? {};
  if (verdict === "ask") return { status: "waiting", codes, approval };
  if (verdict) return { status: text.includes("nothing was done") ? "failed" : "refused", text, codes };
  return text.startsWith("The outcome of this call is unknown")
    ? { status: "unknown" }
    : { status: "done", text };
}
