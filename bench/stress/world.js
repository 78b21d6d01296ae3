// The project under stress: two tool servers, two agents, a webhook receiver, and credentials.
import { execFile, fork } from "node:child_process";
import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";
import { withIdentities } from "../../dist/cli/people/identities.js";

export const here = (path) => fileURLToPath(new URL(path, import.meta.url));
export const CLI = here("../../dist/cli/main.js");
export const TIMES = 3;
export const COLLEAGUE = "bo@acme.example";
export const STRANGER = "eve@deals.example";

const DAY = 86_400_000;
const HARMLESS = { effects: ["read_public"], result: "system", private: false, content: "all" };
const LABELS = {
  "desk.look": HARMLESS,
  // Its error marks the session, which can be written only after the act.
  "desk.fail": HARMLESS,
  "mail.look": HARMLESS,
  "mail.read": { effects: ["read_workspace"], content: "all" },
  "mail.send": { ...HARMLESS, effects: ["external_side_effect"], content: ["id", "session"] },
};

const agentOf = (name, tool_calls) => ({
  name,
  kind: "task",
  purpose: "Be stressed",
  autonomy: "publish",
  tools: [
    { name: ["desk.look", "desk.fail"], host: "127.0.0.1" },
    { name: ["mail.look", "mail.read", "mail.send"], host: "mail.example" },
  ],
  budget: { steps: 1e6, tool_calls, duration: "10h" },
  permits: [
    {
      tools: ["mail.send"],
      args: { to: { domain: "acme.example" }, id: "any", session: "any" },
      may_carry: ["mail"],
      times: TIMES,
    },
  ],
});

/** `desk` is one HTTP server that outlives every kill. `mail` is a child of each replica, and dies with it. */
export async function makeWorld({ folder, home, url, budget, defer }) {
  const logs = { desk: join(folder, "desk.log"), mail: join(folder, "mail.log") };
  for (const log of Object.values(logs)) writeFileSync(log, "");
  const desk = fork(here("./tool-server.js"), [logs.desk, "http"], { execArgv: [] });
  defer(() => desk.kill());
  const receiver = createServer((request, response) => request.resume().on("end", () => response.end()));
  await once(receiver.listen(0, "127.0.0.1"), "listening");
  defer(() => receiver.close().closeAllConnections());

  const config = join(folder, "project/mastbound.yaml");
  const env = {
    MASTBOUND_HOME: home,
    HOOK_URL: `http://127.0.0.1:${receiver.address().port}/`,
    HOOK_SECRET: `whsec_${randomBytes(24).toString("base64")}`,
    ...(url && { DATABASE_URL: url }),
  };
  const write = (name, data) => writeFileSync(join(folder, "project", name), JSON.stringify(data));
  mkdirSync(join(folder, "project/agents"), { recursive: true });
  write("mastbound.yaml", {
    database: url && "${DATABASE_URL}",
    integrations: {
      desk: { url: (await once(desk, "message"))[0] },
      mail: { command: process.execPath, args: [here("./tool-server.js"), logs.mail], host: "mail.example" },
    },
    labels: LABELS,
    approvals: { wait: "0s", notify: false },
    notifications: {
      contacts: { pager: { webhook: "${HOOK_URL}", secret: "${HOOK_SECRET}" } },
      approvals: ["pager"],
    },
  });
  write("agents/worker.json", agentOf("worker", budget));
  write("agents/keeper.json", agentOf("keeper", 1e6));
  for (const name of Object.keys(logs)) {
    const approving = [CLI, "integrations", "approve", name, "--yes", "--config", config];
    await promisify(execFile)(process.execPath, approving, { env });
  }
  const machine = { env, home, user: "operator" };
  return {
    config,
    machine,
    /** All that the tool servers have seen. A line that is still being written is left out. */
    acts: () =>
      Object.entries(logs).flatMap(([name, log]) =>
        readFileSync(log, "utf8")
          .split("\n")
          .slice(0, -1)
          .map((line) => JSON.parse(line))
          .map(({ tool, args }) => ({ tool: `${name}.${tool}`, args })),
      ),
    hasSeen: (id) => Object.values(logs).some((log) => readFileSync(log).includes(`"${id}"`)),
    credentials: (connections) => withIdentities(machine, config, (known) => issue(known, connections)),
  };
}

/** A token for the API, a signed-in browser that answers approvals, and a connection for each MCP session. */
async function issue({ credentials, directory }, count) {
  const now = Date.now();
  await directory.save({ name: "ann", role: "admin" }, now);
  const delegate = async (kind, name, agents) =>
    (await credentials.delegate(kind, "ann", { name, agents, autonomy: "publish" }, DAY, now)).secret;
  const connections = [];
  while (connections.length < count)
    connections.push(await delegate("connection", `app-${connections.length}`, ["worker"]));
  return {
    token: await delegate("token", "host", ["worker", "keeper"]),
    browser: (await credentials.redeem(await credentials.link("ann", now), now)).secret,
    connections,
  };
}
