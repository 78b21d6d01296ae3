// A simulated power cut. One run is journaled, and its ledger is then rebuilt as of many moments, from only the
// writes that had been synced by each. All that anyone had seen by that moment must be in it.
import { execFileSync } from "node:child_process";
import { chmodSync, readdirSync, rmSync, truncateSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { ledgerFile, openLedger } from "../../dist/store/ledger.js";
import { applyWrites, journaling, readJournal } from "./disk-image.js";
import { apiSession, insist } from "./doors.js";
import { Fleet } from "./fleet.js";
import { budgetFor } from "./policy.js";
import { factsOf, judgeImage, PROMISES } from "./power-checks.js";
import { Player } from "./session.js";
import { onStage } from "./stage.js";
import { playAll, sceneOf } from "./storm.js";
import { startWriting } from "./undo.js";

const POWER = { replicas: 2, length: 24 };
const SEGMENT_BYTES = 16 * 1024 * 1024;

export const POWER_FULL = {
  "postgres-power": { ...POWER, database: "postgres", sessions: 10, cuts: 100 },
  "sqlite-power": { ...POWER, database: "sqlite", sessions: 20, cuts: 200 },
};

export const POWER_SHORT = {
  "postgres-power": { ...POWER, database: "postgres", sessions: 3, cuts: 3 },
  "sqlite-power": { ...POWER, database: "sqlite", sessions: 3, cuts: 24 },
};

/** Returns what each cut broke or lost, and as `unsynced` the same for a disk that ignores every sync. */
export function powerCut({ database, replicas, sessions, length, cuts, seed = 1, onProgress }) {
  return onStage({ database, budget: budgetFor(length) }, async ({ world, cluster, defer }) => {
    const launch = {};
    const fleet = new Fleet(world, replicas, launch);
    const { scene, seen } = await sceneOf(world, fleet, sessions);
    const disk = await (cluster ? postgresDisk(world, cluster) : sqliteDisk(world));
    launch.env = disk.env;
    defer(() => fleet.stop());
    await fleet.start();
    await scene.pace.release(Infinity);
    // One session's sync would cover for another's that is missing, so the first half take turns.
    const numbers = [...Array(sessions).keys()];
    const alone = Math.max(3, sessions / 2);
    await playAll(scene, numbers.slice(0, alone).values(), 1, length);
    await playAll(scene, numbers.slice(alone).values(), sessions, length);
    const acknowledged = await oversee(scene);
    await fleet.stop();

    const { writes, syncs } = readJournal(world.journal);
    const history = { ...seen, ...acknowledged, acts: world.acts(), bills: world.provider.bills };
    const judge = async (moment, isKept) => {
      const made = writes.filter((write) => write.made <= moment);
      const ledger = await openLedger(await disk.restore(made.filter(isKept)));
      return judgeImage(ledger, world.config, history, moment).finally(() => ledger.close());
    };
    const verdicts = [];
    for (const [number, moment] of momentsOf(factsOf(history), syncs, cuts, seed).entries()) {
      // A disk may have stored any of the other writes too. Every third cut keeps a random half of them.
      const lucky = number % 3 === 2 ? fc.sample(fc.boolean(), { seed: seed + number, numRuns: 256 }) : [];
      verdicts.push(await judge(moment, ({ durable }, at) => durable <= moment || lucky[at % 256]));
      onProgress?.(number + 1);
    }
    return { verdicts, syncs: syncs.length, unsynced: await judge(Infinity, () => false) };
  });
}

/** The faults of all cuts, by the name of the check. */
export function checkCuts({ verdicts }) {
  return Object.fromEntries(
    Object.keys(PROMISES).map((name) => [name, verdicts.flatMap(({ faults }) => faults[name])]),
  );
}

/** What the cuts put to the test, and the least that they must have. A cut that loses nothing proves nothing. */
export function exercisedByCuts({ cuts }, { verdicts, syncs, unsynced }) {
  const failing = Object.values(unsynced.faults).filter((faults) => faults.length > 0);
  return [
    { what: "Syncs journaled", got: syncs, least: cuts },
    { what: "Power cuts", got: verdicts.length, least: cuts },
    {
      what: "Cuts that lost the record of a read",
      got: verdicts.filter(({ lostReads }) => lostReads > 0).length,
      least: 1,
    },
    // An empty ledger's chains are valid.
    {
      what: "Checks that fail if syncs are ignored",
      got: failing.length,
      least: Object.keys(PROMISES).length - 1,
    },
  ];
}

/**
 * Picks the moments to cut at. The worst moment for a fact is when it was first seen, and the disk changes only at a
 * sync, so each stretch between two syncs needs one cut. Kinds of fact take turns, starting with a run of reads.
 */
function momentsOf(facts, syncs, cuts, seed) {
  const stretchOf = ({ at }) => syncs.findLastIndex((sync) => sync <= at);
  const latest = new Map(facts.toSorted((a, b) => a.at - b.at).map((fact) => [stretchOf(fact), fact.at]));
  const [shuffled] = fc.sample(fc.shuffledSubarray(facts, { minLength: facts.length }), { seed, numRuns: 1 });
  const met = {};
  const ranked = shuffled.map((fact) => {
    met[fact.kind] = (met[fact.kind] ?? 0) + 1;
    return { fact, rank: fact.kind === "last read" ? 0 : met[fact.kind] };
  });
  const moments = ranked.sort((a, b) => a.rank - b.rank).map(({ fact }) => latest.get(stretchOf(fact)));
  return [...new Set(moments)].slice(0, cuts);
}

/** Does what no session does, one thing at a time, and notes when each was acknowledged. */
async function oversee(scene) {
  const { world, browser, token } = scene;
  const post = async (secret, path, body = {}) => {
    const reply = await insist(scene, secret, path, body);
    if (reply.http !== 200) throw new Error(`${path} said ${JSON.stringify(reply)}`);
    return { ...reply, at: world.moment() };
  };
  await startWriting(scene, 0);
  const door = await apiSession(scene, "keeper");
  const heard = await post(token, `/api/v1/runs/${door.run}/hear`, { text: "Hello", source: "letter" });
  const spare = { kind: "token", name: "spare", agents: ["keeper"], autonomy: "propose", expires: "1d" };
  const { id } = await post(browser, "/api/console/tokens", spare);
  const revoked = await post(browser, `/api/console/tokens/${id}/revoke`);
  const paused = await post(browser, "/api/console/shield/pause", { agent: "worker", for: "1h" });
  const player = new Player(scene, await apiSession(scene, "keeper"), "reader");
  for (let count = 0; count < 3; count += 1) await player.call(player.prepare("desk.look"));
  return { heard: { run: door.run, at: heard.at }, revoked: { id, at: revoked.at }, paused };
}

/** Replaces a folder with a copy of another, with its owners. */
function copy(from, to) {
  rmSync(to, { recursive: true, force: true });
  execFileSync("cp", ["-a", from, to]);
}

/** The replicas write the ledger themselves. No process has it open yet, so the state folder is a whole start. */
function sqliteDisk(world) {
  const { home } = world.machine;
  const start = join(world.folder, "start");
  copy(home, start);
  return {
    env: journaling(world, ledgerFile(home)),
    restore(writes) {
      copy(start, home);
      applyWrites(home, writes);
      return { home };
    },
  };
}

/** PostgreSQL recovers from its files as they were at the start, and what was synced of its write-ahead log since. */
async function postgresDisk(world, cluster) {
  const [data, start] = ["data", "start"].map((name) => join(cluster.folder, name));
  const log = join(data, "pg_wal");
  await cluster.query(world.url, "checkpoint");
  await cluster.crash();
  copy(data, start);
  await cluster.startWith({ env: journaling(world, join(log, "0")), options: "-c wal_writer_delay=10s" });
  return {
    async restore(writes) {
      await cluster.crash();
      copy(start, data);
      applyWrites(log, writes);
      // The server makes each segment at its full size before it writes to it.
      for (const name of readdirSync(log).filter((name) => name.startsWith("0"))) {
        truncateSync(join(log, name), SEGMENT_BYTES);
        chmodSync(join(log, name), 0o666);
      }
      await cluster.startWith({ options: "-c fsync=off" });
      return { home: world.machine.home, url: world.url };
    },
  };
}
