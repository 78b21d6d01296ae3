import { execFileSync } from "node:child_process";
import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { Client } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";
import { inScratch, median, timed } from "./measure.js";

const here = (path) => fileURLToPath(new URL(path, import.meta.url));
export const CLI = here("../dist/cli/main.js");
export const ECHO = here("./peers/echo-server.js");
const SIZED = here("./peers/sized-server.js");
const BLOCK = 200;
const CALLS = 10_000;

/** Writes a project with one echo server. */
export const echoProject = (folder, ...more) => serverProject(folder, [ECHO], ["echo"], ...more);

/** Writes a project with one server, whose results are untrusted and private. It gives the gateway's arguments. */
export function serverProject(folder, args, tools, settings = {}, effect = "read_workspace") {
  const config = join(folder, "mastbound.yaml");
  const env = { MASTBOUND_HOME: join(folder, "state") };
  const integrations = { echo: { command: process.execPath, args, host: "local" } };
  const names = tools.map((tool) => `echo.${tool}`);
  const labels = Object.fromEntries(names.map((name) => [name, { effects: [effect], content: "all" }]));
  const declaration = {
    name: "bench",
    kind: "task",
    purpose: "Be measured",
    tools: [{ name: names, host: "local" }],
    budget: { steps: 1e6, tool_calls: 1e6, duration: "1h" },
    ...(effect !== "read_workspace" && { permits: [{ tools: names, args: "any" }] }),
  };
  mkdirSync(join(folder, "agents"), { recursive: true });
  writeFileSync(config, JSON.stringify({ integrations, labels, ...settings }));
  writeFileSync(join(folder, "agents/bench.json"), JSON.stringify(declaration));
  execFileSync(process.execPath, [CLI, "integrations", "approve", "echo", "--yes", "--config", config], {
    env,
  });
  return { args: [CLI, "mcp", "--agent", "bench", "--config", config], env, config };
}

/** Starts a stdio server, and times it from the spawn to its first tool list. */
export async function start({ args, env }) {
  const client = new Client({ name: "bench", version: "1.0.0" });
  const transport = new StdioClientTransport({ command: process.execPath, args, env });
  let tools;
  const firstList = await timed(async () => {
    await client.connect(transport);
    ({ tools } = await client.listTools());
  });
  return { client, pid: transport.pid, tool: tools[0].name, firstList, times: [] };
}

/** Times a block of sequential echo calls. */
export async function callBlock({ client, tool, times }) {
  for (let count = 0; count < BLOCK; count += 1) {
    const message = `hello ${times.length}`;
    const begun = performance.now();
    const result = await client.callTool({ name: tool, arguments: { message } });
    times.push(performance.now() - begun);
    if (result.isError || !result.content[0].text.includes(message)) throw new Error(JSON.stringify(result));
  }
}

/** Reads of prose of several sizes, beside a bare proxy. */
async function largeReads(folder) {
  const bare = { args: [here("./peers/bare-proxy.js"), SIZED, "1"] };
  const sides = [await start(serverProject(folder, [SIZED, "1"], ["t0"])), await start(bare)];
  const figures = [];
  for (const bytes of [20_000, 200_000, 2_000_000]) {
    const times = [[], []];
    for (let round = 0; round < 10 + 1e7 / bytes; round += 1) {
      for (const [at, { client, tool }] of sides.entries())
        times[at].push(await timed(() => client.callTool({ name: tool, arguments: { bytes } })));
    }
    const [ours, peer] = times.map(median);
    figures.push({ name: `stdio read of ${bytes / 1000} kB, beside a bare proxy`, ours, peer, unit: "ms" });
  }
  await Promise.all(sides.map(({ client }) => client.close()));
  return figures;
}

/** The gateway beside a bare proxy. They take turns, so that a busy moment slows both. */
export function measure() {
  return inScratch(async (folder) => {
    const sides = [echoProject(folder), { args: [here("./peers/bare-proxy.js"), ECHO] }];
    const starts = [[], []];
    for (let round = 0; round < 5; round += 1) {
      for (const [at, side] of sides.entries()) {
        const { client, firstList } = await start(side);
        starts[at].push(firstList);
        await client.close();
      }
    }
    const [ours, peer] = [await start(sides[0]), await start(sides[1])];
    const floor = await start({ ...sides[1], env: { LEDGER: join(folder, "floor.db") } });
    const synced = await start(echoProject(join(folder, "synced"), {}, "read_private"));
    const all = [ours, peer, synced, floor];
    while (ours.times.length < CALLS) for (const side of all) await callBlock(side);
    const memory = [ours, peer].map(
      ({ pid }) => Number(execFileSync("ps", ["-o", "rss=", "-p", String(pid)])) / 1024,
    );
    await Promise.all(all.map(({ client }) => client.close()));
    const warm = ({ times }) => median(times.slice(1000));
    const upTo = (call) => median(ours.times.slice(call - BLOCK, call));
    return [
      {
        name: "stdio read p50, beside a bare proxy",
        ours: warm(ours),
        peer: warm(peer),
        unit: "ms",
        atMost: 1.5,
      },
      ...(await largeReads(join(folder, "large"))),
      {
        name: "that proxy with one synced row, beside itself",
        ours: warm(floor),
        peer: warm(peer),
        unit: "ms",
      },
      {
        name: "high-impact stdio call p50, beside that",
        ours: warm(synced),
        peer: warm(floor),
        unit: "ms",
        atMost: 1.3,
      },
      {
        name: "first tool list, beside a bare proxy",
        ours: median(starts[0]),
        peer: median(starts[1]),
        unit: "ms",
        atMost: 1,
      },
      {
        name: "memory after 10,000 calls, beside a bare proxy",
        ours: memory[0],
        peer: memory[1],
        unit: "MB",
        atMost: 1.3,
      },
      {
        name: "the 10,000th call, beside the 1,000th",
        ours: upTo(CALLS),
        peer: upTo(1000),
        unit: "ms",
        atMost: 1.2,
      },
    ];
  });
}
