// One decision through the HTTP API, beside a bare HTTP server that commits one synced row and checks nothing.
import { once } from "node:events";
import { mkdirSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import Database from "better-sqlite3";
import { startServer } from "../dist/app/serve.js";
import { inScratch, median, timed } from "./measure.js";

const CALLS = 1000;
const SETTINGS = {
  functions: { app: { host: "local" } },
  labels: { "app.echo": { effects: ["read_public"], content: "all" } },
};
const DECLARATION = {
  name: "bench",
  kind: "task",
  purpose: "Be measured",
  tools: [{ name: "app.echo", host: "local" }],
  budget: { steps: CALLS, tool_calls: CALLS, duration: "1h" },
};

export function measure() {
  return inScratch(async (root) => {
    const config = join(root, "project/mastbound.yaml");
    mkdirSync(join(root, "project/agents"), { recursive: true });
    writeFileSync(config, JSON.stringify(SETTINGS));
    writeFileSync(join(root, "project/agents/bench.json"), JSON.stringify(DECLARATION));
    const machine = { env: {}, home: join(root, "state"), user: "bench" };
    const ours = await startServer({ machine, config, address: "127.0.0.1", port: 0, log: console.error });
    const peer = await bareServer(join(root, "peer.db"));
    try {
      const [gated, bare] = await times(ours, peer.url);
      return [
        {
          name: "an API call, beside a bare server with one synced row",
          ours: gated,
          peer: bare,
          unit: "ms",
        },
      ];
    } finally {
      peer.close();
      await ours.close();
    }
  });
}

async function times({ url, credentials }, peer) {
  const scope = { name: "bench", agents: ["bench"], autonomy: "propose" };
  const { secret } = await credentials.delegate("token", "bench", scope, 3_600_000, Date.now());
  const headers = { authorization: `Bearer ${secret}` };
  const post = async (to, body) =>
    (await fetch(to, { method: "POST", headers, body: JSON.stringify(body) })).json();
  const { session } = await post(`${url}/api/v1/agents/bench/sessions`, {});
  const { run } = await post(`${url}/api/v1/sessions/${session}/runs`, {});
  const call = async (to) => {
    const reply = await post(to, { tool: "app.echo", args: { text: "hello" } });
    if (reply.status !== "go_ahead") throw new Error(JSON.stringify(reply));
  };
  const sides = [`${url}/api/v1/runs/${run}/calls`, peer].map((to) => ({ to, taken: [] }));
  for (let calls = 0; calls < CALLS; calls += 1) {
    for (const { to, taken } of sides) taken.push(await timed(() => call(to)));
  }
  return sides.map(({ taken }) => median(taken.slice(CALLS / 2)));
}

async function bareServer(file) {
  const db = new Database(file);
  db.exec("pragma journal_mode = wal; pragma synchronous = full; create table calls (body text)");
  const insert = db.prepare("insert into calls values (?)");
  const server = createServer(async (request, response) => {
    insert.run(await text(request));
    response.end(JSON.stringify({ status: "go_ahead" }));
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  const close = () => {
    server.close().closeAllConnections();
    db.close();
  };
  return { url: `http://127.0.0.1:${server.address().port}`, close };
}
