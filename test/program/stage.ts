import { once } from "node:events";
import { createServer } from "node:http";
import { onTestFinished } from "vitest";
import { gatewayProject, LABELS } from "../support/gateway.js";
import { handTo, USERS } from "../support/sandbox.js";

export const HERE = "127.0.0.1";
export const BUDGET = { steps: 50, tool_calls: 20, duration: "50s" };

/** Python that calls a tool over the run's socket, and that opens a tunnel through its proxy. */
export const PYTHON = `
import json, os, socket, sys, time, urllib.request
def rpc(method, params, session={}):
    headers = {"content-type": "application/json", "accept": "application/json, text/event-stream", **session}
    body = json.dumps({"jsonrpc": "2.0", "id": 1, "method": method, "params": params}).encode()
    reply = urllib.request.urlopen(urllib.request.Request(os.environ["MASTBOUND_MCP_URL"], body, headers))
    session.setdefault("mcp-session-id", reply.headers["mcp-session-id"])
    return json.loads(reply.read().decode().split("data: ")[-1])["result"]
def call(name):
    return rpc("tools/call", {"name": name, "arguments": {}})["content"][0]["text"]
def start():
    rpc("initialize", {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "p", "version": "1"}})
def tunnel(port):
    near = socket.create_connection(("127.0.0.1", 3128))
    near.sendall(b"CONNECT 127.0.0.1:%d HTTP/1.1\\r\\n\\r\\n" % port)
    print(near.recv(999).decode().split("\\r\\n")[0], flush=True)
    return near
def is_open(near):
    try:
        near.sendall(b"SECRET")
        return near.recv(99) != b""
    except OSError: return False
`;

/** Starts a server on loopback, until the test ends. */
export async function portOf(server) {
  onTestFinished(() => void server.close());
  await once(server.listen(0, HERE), "listening");
  return server.address().port;
}

/** A web server that keeps what it is asked, and answers with the request's body. */
export async function site(create = createServer) {
  const asked = [];
  const port = await portOf(
    create(async (request, response) => {
      const body = Buffer.concat(await request.toArray());
      asked.push({ url: request.url, headers: request.headers, body: body.toString() });
      response.end(body.length > 0 ? body : `page ${request.url}\n`);
    }),
  );
  return { port, asked };
}

/** A project whose `agent` is a program that may reach loopback. With `mail`, it may call a tool with a private result. */
export async function programmed(agent, { user = USERS[0], files = {}, mail = false, settings = {} } = {}) {
  const result = { content: [{ type: "text", text: "the private letter" }] };
  const tools = { read: { label: LABELS.private, result }, send: { label: LABELS.sends, result } };
  const permits = [...(agent.permits ?? []), ...(mail ? [{ tools: ["mail.read"], args: "any" }] : [])];
  const made = await gatewayProject(mail ? { mail: { http: true, tools } } : {}, {
    agent: { kind: "program", hosts: [{ host: HERE }], budget: BUDGET, ...agent, permits },
    settings,
  });
  for (const [name, content] of Object.entries(files)) made.write(name, content);
  handTo(user, made.root);
  const json = (words, options = {}) => made.json(words, { ...user.ids, ...options });
  return { ...made, json, run: (...more) => json(["agent", "run", "agent", ...more]) };
}
