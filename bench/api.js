// One decision through the HTTP API, beside a bare HTTP server that commits one synced row and checks nothing.
import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { createWriteStream, mkdirSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import Database from "better-sqlite3";
import { jsonLog } from "../dist/audit/telemetry/json-log.js";
import { startServer } from "../dist/doors/http/serve.js";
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
    const ours = await served(join(root, "plain"), SETTINGS);
    const logFile = createWriteStream(join(root, "log"));
    const metered = { ...SETTINGS, server: { metrics_token: "${METRICS_TOKEN}" } };
    const watched = await served(join(root, "watched"), metered, jsonLog(logFile));
    const peer = await bareServer(join(root, "peer.db"));
    try {
      const [gated, told, bare] = await times([await runAt(ours), await runAt(watched), peer]);
      return [
        {
          name: "an API call, beside a bare server with one synced row",
          ours: gated,
          peer: bare,
          unit: "ms",
        },
        {
          name: "an API call with JSON logs and metrics, beside one without",
          ours: told,
          peer: gated,
          unit: "ms",
        },
      ];
    } finally {
      peer.close();
      await Promise.all([ours.close(), watched.close()]);
      logFile.end();
    }
  });
}

function served(root, settings, logging = { log: console.error }) {
  const config = join(root, "project/mastbound.yaml");
  mkdirSync(join(root, "project/agents"), { recursive: true });
  writeFileSync(config, JSON.stringify(settings));
  writeFileSync(join(root, "project/agents/bench.json"), JSON.stringify(DECLARATION));
  const machine = { env: { METRICS_TOKEN: randomUUID() }, home: join(root, "state"), user: "bench" };
  return startServer({ machine, config, address: "127.0.0.1", port: 0, ...logging });
}

async function post({ url, secret = "" }, body) {
  const headers = { authorization: `Bearer ${secret}` };
  return (await fetch(url, { method: "POST", headers, body: JSON.stringify(body) })).json();
}

/** Where to send a new run's calls. */
async function runAt({ url, credentials }) {
  const scope = { name: "bench", agents: ["bench"], autonomy: "propose" };
  const { secret } = await credentials.delegate("token", "bench", scope, 3_600_000, Date.now());
  const at = (path) => ({ url: `${url}/api/v1${path}`, secret });
  const { session } = await post(at("/agents/bench/sessions"), {});
  const { run } = await post(at(`/sessions/${session}/runs`), {});
  return at(`/runs/${run}/calls`);
}

async function times(places) {
  const call = async (to) => {
    const reply = await post(to, { tool: "app.echo", args: { text: "hello" } });
    if (reply.status !== "go_ahead") throw new Error(JSON.stringify(reply));
  };
  const sides = places.map((to) => ({ to, taken: [] }));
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
