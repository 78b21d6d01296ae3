import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { createServer } from "node:net";
import { setTimeout as sleep } from "node:timers/promises";
import { fileURLToPath } from "node:url";
import { Client, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";
import { CLI, callBlock, ECHO, echoProject } from "./gateway.js";
import { inScratch, median } from "./measure.js";

const PROXY = fileURLToPath(new URL("../node_modules/.bin/mcp-proxy", import.meta.url));
const ERAS = { 2025: "legacy", 2026: { pin: "2026-07-28" } };
const CALLS = 3000;
const WARM_UP = 1000;

async function freePort() {
  const server = createServer().listen(0, "127.0.0.1");
  await once(server, "listening");
  const { port } = server.address();
  await once(server.close(), "close");
  return String(port);
}

/** Thousands of requests on the SDK's one signal would fill the output with Node's warnings. */
const apart = (url, init) => fetch(url, { ...init, signal: AbortSignal.any([init.signal]) });

/** Connects, once the server listens. */
async function connect(port, mode, headers, tries = 100) {
  const client = new Client({ name: "bench", version: "1.0.0" }, { versionNegotiation: { mode } });
  const url = new URL(`http://127.0.0.1:${port}/mcp`);
  try {
    await client.connect(new StreamableHTTPClientTransport(url, { requestInit: { headers }, fetch: apart }));
  } catch (error) {
    if (tries === 0) throw error;
    await sleep(200);
    return connect(port, mode, headers, tries - 1);
  }
  return { client, tool: (await client.listTools()).tools[0].name, times: [] };
}

/** `mastbound serve` beside mcp-proxy, each in front of the same stdio server. They take turns. */
export function measure() {
  return inScratch(async (folder) => {
    const { config, env } = echoProject(folder);
    const connecting = [CLI, "apps", "connect", "bench", "--agent", "bench", "--json", "--config", config];
    const { secret } = JSON.parse(execFileSync(process.execPath, connecting, { env }));
    const ports = [await freePort(), await freePort()];
    const servers = [
      [CLI, "serve", "--port", ports[0], "--config", config],
      [PROXY, "--host", "127.0.0.1", "--port", ports[1], "--server", "stream", "--", process.execPath, ECHO],
    ].map((args) => spawn(process.execPath, args, { env, stdio: "ignore" }));
    const exits = servers.map((server) => once(server, "exit"));
    try {
      const figures = [];
      for (const [era, mode] of Object.entries(ERAS)) {
        const sides = [
          await connect(ports[0], mode, { authorization: `Bearer ${secret}` }),
          await connect(ports[1], mode),
        ];
        while (sides[0].times.length < CALLS) for (const side of sides) await callBlock(side);
        await Promise.all(sides.map(({ client }) => client.close()));
        const [ours, peer] = sides.map(({ times }) => median(times.slice(WARM_UP)));
        figures.push({
          name: `HTTP call p50 for a ${era} client, beside mcp-proxy`,
          ours,
          peer,
          unit: "ms",
          atMost: 1.2,
        });
      }
      return figures;
    } finally {
      for (const server of servers) server.kill();
      await Promise.all(exits);
    }
  });
}
