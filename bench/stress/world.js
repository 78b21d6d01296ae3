// The project under stress: two tool servers, a model provider, two agents, a webhook receiver, and credentials.
import { execFile, fork } from "node:child_process";
import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { appendFileSync, mkdirSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";
import { withIdentities } from "../../dist/cli/people/identities.js";
import { ScriptedProvider } from "./model-door.js";
import { agentOf, LABELS, TOKEN_PRICE } from "./policy.js";

export const here = (path) => fileURLToPath(new URL(path, import.meta.url));
export const CLI = here("../../dist/cli/main.js");

const DAY = 86_400_000;

/** `desk` is one HTTP server that outlives every kill. `mail` is a child of each replica, and dies with it. */
export async function makeWorld({ folder, home, url, budget, defer }) {
  const logs = Object.fromEntries(
    ["desk", "mail", "shop"].map((name) => [name, join(folder, `${name}.log`)]),
  );
  const journal = join(folder, "journal");
  for (const file of [journal, ...Object.values(logs)]) writeFileSync(file, "");
  const moment = () => statSync(journal).size;
  const tools = here("./tool-server.js");
  const desk = fork(tools, [logs.desk, journal, "http"], { execArgv: [] });
  defer(() => desk.kill());
  const listen = async (handle) => {
    const server = createServer(handle);
    await once(server.listen(0, "127.0.0.1"), "listening");
    defer(() => server.close().closeAllConnections());
    return `http://127.0.0.1:${server.address().port}/`;
  };
  const provider = new ScriptedProvider(moment);

  const project = join(folder, "project");
  const config = join(project, "mastbound.yaml");
  const env = {
    MASTBOUND_HOME: home,
    HOOK_URL: await listen((request, response) => request.resume().on("end", () => response.end())),
    HOOK_SECRET: `whsec_${randomBytes(24).toString("base64")}`,
    ...(url && { DATABASE_URL: url }),
  };
  const route = { api: "openai", url: await listen(provider.answer), model: "scripted" };
  const write = (name, data) => writeFileSync(join(project, name), JSON.stringify(data));
  mkdirSync(join(project, "agents"), { recursive: true });
  write("mastbound.yaml", {
    database: url && "${DATABASE_URL}",
    integrations: {
      desk: { url: (await once(desk, "message"))[0] },
      mail: { command: process.execPath, args: [tools, logs.mail, journal], host: "mail.example" },
    },
    functions: { shop: { host: "shop.example" } },
    routes: { main: { ...route, price: { input: 0, output: TOKEN_PRICE } } },
    labels: LABELS,
    approvals: { wait: "0s", notify: false },
    notifications: {
      contacts: { pager: { webhook: "${HOOK_URL}", secret: "${HOOK_SECRET}" } },
      approvals: ["pager"],
    },
  });
  write("agents/worker.json", agentOf("worker", budget));
  write("agents/keeper.json", agentOf("keeper", { tool_calls: 1e6, money: 0 }));
  for (const name of ["desk", "mail"]) {
    const approving = [CLI, "integrations", "approve", name, "--yes", "--config", config];
    await promisify(execFile)(process.execPath, approving, { env });
  }
  const machine = { env, home, user: "operator" };
  return {
    folder,
    project,
    config,
    machine,
    url,
    provider,
    /** The file of the ledger's writes and syncs, if a power cut is simulated. Its length serves as a clock. */
    journal,
    moment,
    /** Runs a function of `shop`. */
    run: (tool, args) => appendFileSync(logs.shop, `${JSON.stringify({ tool, args, at: moment() })}\n`),
    /** All that the tools have seen. A line that is still being written is left out. */
    acts: () =>
      Object.entries(logs).flatMap(([name, log]) =>
        readFileSync(log, "utf8")
          .split("\n")
          .slice(0, -1)
          .map((line) => JSON.parse(line))
          .map((act) => ({ ...act, tool: `${name}.${act.tool}` })),
      ),
    hasSeen: (id) => Object.values(logs).some((log) => readFileSync(log).includes(`"${id}"`)),
    credentials: (connections) =>
      withIdentities(machine, config, (known, _, ledger) => issue(known, ledger, config, connections)),
  };
}

/** Tokens for the API and the model door, a signed-in browser, and a connection for each MCP session. */
async function issue({ credentials, directory }, { spending }, config, count) {
  const now = Date.now();
  await directory.save({ name: "ann", role: "admin" }, now);
  const delegate = (kind, name, agents, more) =>
    credentials.delegate(kind, "ann", { name, agents, autonomy: "publish", ...more }, DAY, now);
  const connections = [];
  while (connections.length < count)
    connections.push((await delegate("connection", `app-${connections.length}`, ["worker"])).secret);
  const chat = await delegate("token", "chat", ["worker"], { typed: true });
  for (const caller of ["agent:worker", `token:${chat.credential.id}`])
    await spending.setCaps(config, caller, { requests_per_minute: null, money_per_day: null });
  return {
    token: (await delegate("token", "host", ["worker", "keeper"])).secret,
    chatToken: chat.secret,
    browser: (await credentials.redeem(await credentials.link("ann", now), now)).secret,
    connections,
  };
}
