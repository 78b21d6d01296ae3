// The inbox, the run list and its search over HTTP, with 100,000 runs stored beside the same with 1,000.
import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import Database from "better-sqlite3";
import { nextRun, ownerOf, startSession } from "../dist/core/sessions/sessions.js";
import { startServer } from "../dist/doors/http/serve.js";
import { ledgerFile } from "../dist/store/ledger.js";
import { inScratch, median, timed } from "./measure.js";

const ROUNDS = 100;
const OWN_RUNS = 60;
const WAITING = 5;
const SITE = "first.example";

const SETTINGS = {
  functions: { web: { host: "open_web" } },
  labels: { "web.news": { effects: ["read_public"], content: [] } },
};
const DECLARATION = {
  name: "reader",
  kind: "task",
  purpose: "Be measured",
  tools: [{ name: "web.news", host: "open_web" }],
  ask_first: ["web.news"],
  budget: { steps: 5, tool_calls: 5, duration: "1h" },
};

/** A server with this many runs. Ann's are real, and the oldest, so that all the others stand in front of them. */
async function serverWith(runs, folder) {
  const config = join(folder, "project/mastbound.yaml");
  mkdirSync(join(folder, "project/agents"), { recursive: true });
  writeFileSync(config, JSON.stringify(SETTINGS));
  writeFileSync(join(folder, "project/agents/reader.json"), JSON.stringify(DECLARATION));
  const machine = { env: {}, home: join(folder, "state"), user: "admin" };
  const server = await startServer({ machine, config, address: "127.0.0.1", port: 0, log: console.error });
  const { service, directory, credentials } = server;
  await directory.save({ name: "ann", role: "editor" }, Date.now());
  const starter = await directory.starter("ann");
  const policy = service.policyOf("reader")();
  let run;
  for (let count = OWN_RUNS; count > 0; count -= 1) {
    const session = await startSession(service.ledger, ownerOf(policy, "ann"), Date.now());
    run = await nextRun(service.ledger, session.id, policy, { starter }, Date.now());
    const guard = service.guardFor("reader", { starter, run, runsFunctions: true });
    if (count <= WAITING) await guard.call({ kind: "tool", name: "web.news", args: { site: SITE } });
  }
  copyRun(machine.home, run, runs - OWN_RUNS);
  const indexing = await timed(() => service.ledger.runIndex.catchUp({ rest: 0 }));
  const secretOf = async (name) =>
    (await credentials.redeem(await credentials.link(name, Date.now()), Date.now())).secret;
  return { ...server, indexing, secrets: { admin: await secretOf("admin"), ann: await secretOf("ann") } };
}

/** Each copy has its own session, records, destination, and an approval that expired unanswered. */
function copyRun(home, run, copies) {
  const db = new Database(ledgerFile(home));
  const copy = (table, where, changes) => {
    const columns = db.pragma(`table_info(${table})`).map(({ name }) => changes[name] ?? name);
    db.exec(`with recursive copies(n) as (select 1 union all select n + 1 from copies where n < ${copies})
      insert into ${table} select ${columns.join()} from copies, (select * from ${table} where ${where})`);
  };
  const ids = { session: "'s_' || n", run: "'r_' || n", owner: "'other' || (n % 20)" };
  copy("sessions", `id = '${run.session}'`, { ...ids, id: ids.session });
  copy("runs", `id = '${run.id}'`, { ...ids, id: ids.run, started_at: "started_at + n" });
  const body = `replace(body, '${SITE}', 'site' || n || iif(n % 2, '.odd', '.even'))`;
  copy("records", `run = '${run.id}'`, { ...ids, body });
  copy("approvals", `run = '${run.id}'`, { ...ids, id: "'a_' || n", expires_at: "created_at - n" });
  db.close();
}

async function compare(servers, name, person, path, length, atMost = 2) {
  const times = servers.map(() => []);
  for (let round = 0; round < ROUNDS; round += 1) {
    for (const [at, { url, secrets }] of servers.entries()) {
      const ask = async () => {
        const response = await fetch(`${url}/api/console/${path}`, {
          headers: { authorization: `Bearer ${secrets[person]}` },
        });
        const { rows, runs } = await response.json();
        if ((rows ?? runs)?.length !== length) throw new Error(`${name} does not hold ${length} items`);
      };
      times[at].push(await timed(ask));
    }
  }
  const [ours, peer] = times.map(median);
  return { name: `${name}, 100,000 runs beside 1,000`, ours, peer, unit: "ms", atMost };
}

export function measure() {
  return inScratch(async (folder) => {
    const servers = [
      await serverWith(100_000, join(folder, "many")),
      await serverWith(1000, join(folder, "few")),
    ];
    try {
      return [
        await compare(servers, "the inbox", "admin", "approvals", WAITING),
        await compare(servers, "an admin's run list", "admin", "runs", 50),
        await compare(servers, "one person's run list", "ann", "runs", 50),
        await compare(servers, "a search for a rare word", "admin", "runs?search=site777.odd", 1),
        await compare(servers, "a search for a common word", "admin", "runs?search=odd&outcome=asked", 50),
        // Its worst case: no index leads to the answer, so every run is tested.
        await compare(servers, "two common words that never meet", "admin", "runs?search=odd+even", 0, 120),
        {
          name: "making the index, 100,000 runs beside 1,000",
          ours: servers[0].indexing,
          peer: servers[1].indexing,
          unit: "ms",
          atMost: 120,
        },
      ];
    } finally {
      await Promise.all(servers.map(({ close }) => close()));
    }
  });
}
