// The two things that the suite is run against: a fixture server, and the same server behind the gateway.
import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { createServer, request as send } from "node:http";
import { toNodeHandler } from "@modelcontextprotocol/node";
import {
  createMcpHandler,
  hostHeaderValidationResponse,
  isLegacyRequest,
  localhostAllowedHostnames,
  WebStandardStreamableHTTPServerTransport,
} from "@modelcontextprotocol/server";
import { toolNamesIn } from "../../src/config/lock.js";
import { loadProject } from "../../src/config/project.js";
import { COMPLETE } from "../../src/core/resolve/tools.js";
import { approveIntegration, reviewIntegration } from "../../src/tools/mcp/integrations.js";
import { LABELS } from "../support/gateway.js";
import { project } from "../support/project.js";
import { served } from "../support/server.js";
import { offerings } from "./offerings.js";

async function listening(listener, cleanUp) {
  const server = createServer(listener);
  await once(server.listen(0, "127.0.0.1"), "listening");
  cleanUp(() => server.close().closeAllConnections());
  return `http://127.0.0.1:${server.address().port}`;
}

/** The fixture's URL. It speaks 2026-07-28 only if it is `modern`, so that the gateway is tried on both kinds. */
export async function direct(modern, cleanUp) {
  const sessions = new Map();
  const handler = createMcpHandler(() => offerings(handler.notify), { legacy: "reject" });
  const fetch = async (request) => {
    const foreign = hostHeaderValidationResponse(request, localhostAllowedHostnames());
    if (foreign) return foreign;
    if (modern && !(await isLegacyRequest(request))) return handler.fetch(request);
    const known = sessions.get(request.headers.get("mcp-session-id"));
    if (known) return known.handleRequest(request);
    const transport = new WebStandardStreamableHTTPServerTransport({
      sessionIdGenerator: randomUUID,
      onsessioninitialized: (id) => void sessions.set(id, transport),
    });
    await offerings(handler.notify).connect(transport);
    return transport.handleRequest(request);
  };
  return `${await listening(toNodeHandler({ fetch }), cleanUp)}/mcp`;
}

/** The gateway's URL. The suite cannot send a token, so a proxy adds one, and changes nothing else. */
export async function through(url, cleanUp) {
  const front = await listening((request, response) => {
    const headers = { ...request.headers, authorization: `Bearer ${secret}` };
    const onward = send(`${address}/mcp`, { method: request.method, headers }, (answer) => {
      response.writeHead(answer.statusCode, answer.headers).flushHeaders();
      answer.on("error", () => response.destroy()).pipe(response);
    });
    request.pipe(onward.on("error", () => response.destroy()));
    response.on("close", () => response.writableFinished || onward.destroy());
  }, cleanUp);

  const settings = { integrations: { suite: { url, host: "local", prefix: false } }, server: { url: front } };
  const made = project({ "mastbound.yaml": settings }, cleanUp);
  const loaded = loadProject(made.config, made.machine);
  const review = await reviewIntegration(loaded, loaded.integrations.get("suite"));
  await approveIntegration(loaded, review);
  const names = [...toolNamesIn(review.pin), COMPLETE].map((name) => `suite.${name}`);
  made.write("mastbound.yaml", {
    ...settings,
    labels: Object.fromEntries(names.map((name) => [name, LABELS.untrusted])),
  });
  made.write("agents/agent.yaml", {
    name: "agent",
    kind: "task",
    purpose: "Be checked",
    tools: [{ name: names, host: "local" }],
    budget: { steps: 1000, tool_calls: 1000, duration: "10m" },
  });
  const server = await served(made, cleanUp);
  const address = server.local;
  const { secret } = await server.connection("operator", { agents: ["agent"] });
  return `${front}/mcp`;
}
