// Every request and command that reads the ledger, at ten times the usual size beside the usual size.
import { once } from "node:events";
import { join } from "node:path";
import { copyLedger } from "../dist/audit/backups/copying.js";
import { ledgerFile } from "../dist/store/ledger.js";
import { HAS_POSTGRES, startPostgres } from "../test/support/cluster.js";
import { fill, serve, writeProject } from "./growth/fill.js";
import { commandsOf, costOfCommand, costOfRequest, requestsOf } from "./growth/sweep.js";
import { inScratch } from "./measure.js";
import { listening, PROVIDER } from "./models.js";

const USUAL = Number(process.env.GROWTH_SIZE ?? 1000);
/** Ten times the work, and some room for the garbage collector. */
const LINEAR = 12;
const LONGEST_STALL = 100;

async function requestCosts({ folder, ids }) {
  const server = await serve(folder);
  try {
    const { credentials, routes, url } = server;
    const { secret } = await credentials.redeem(await credentials.link("admin", Date.now()), Date.now());
    const costs = new Map();
    for (const [name, path] of requestsOf(routes, ids))
      costs.set(name, await costOfRequest(url + path, secret));
    return costs;
  } finally {
    await server.close();
  }
}

/** The figures of two filled projects, the larger first. */
export async function sweep([large, usual], database, forms) {
  const figures = [];
  const add = (name, ours, peer, atMost) =>
    figures.push({ name: `${database}: ${name}`, ours, peer, unit: "ms", atMost });
  const [ours, peer] = [await requestCosts(large), await requestCosts(usual)];
  for (const [name, { time }] of ours) add(`GET ${name}`, time, peer.get(name).time, LINEAR);
  for (const [name, { stall }] of ours) add(`the longest stall of ${name}`, stall, LONGEST_STALL, 1);
  for (const [at, line] of commandsOf(large.ids).entries()) {
    for (const form of forms) {
      const cost = ({ folder, ids }) => costOfCommand(folder, commandsOf(ids)[at] + form);
      add(line.replace(/ \w_\w+/, " ID") + form, await cost(large), await cost(usual), LINEAR);
    }
  }
  return figures;
}

/** Makes a project, and fills its SQLite ledger. */
export async function filled(folder, size, provider) {
  writeProject(folder, size, provider);
  const server = await serve(folder);
  return { folder, ids: { size, ...(await fill(server, size).finally(server.close)) } };
}

/** Moves filled projects' ledgers to PostgreSQL, and sweeps them there. */
export async function onPostgres(sides, provider, forms) {
  const cluster = startPostgres();
  try {
    for (const { folder, ids } of sides) {
      const [home, url] = [join(folder, "state"), await cluster.newDatabase()];
      await copyLedger(ledgerFile(home), { home, url });
      await cluster.query(url, "analyze");
      writeProject(folder, ids.size, provider, url);
    }
    return await sweep(sides, "PostgreSQL", forms);
  } finally {
    cluster.stop();
  }
}

export function measure() {
  return inScratch(async (folder) => {
    const children = [];
    try {
      const provider = await listening([PROVIDER], {}, children);
      const sides = [];
      for (const size of [10 * USUAL, USUAL])
        sides.push(await filled(join(folder, `${size}`), size, provider));
      const figures = await sweep(sides, "SQLite", ["", " --json"]);
      return HAS_POSTGRES ? [...figures, ...(await onPostgres(sides, provider, [""]))] : figures;
    } finally {
      await Promise.all(children.map((child) => child.kill() && once(child, "exit")));
    }
  });
}
