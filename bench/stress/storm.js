// One run under faults. It gives the history, which `checks.js` judges.
import { join } from "node:path";
import { receiptOf } from "../../dist/audit/receipts.js";
import { auditLedger } from "../../dist/audit/verify.js";
import { marksOfFiles } from "../../dist/core/files/file-marks.js";
import { withLedger } from "../../dist/host/ledger.js";
import { faultsOf, Pace } from "./faults.js";
import { Fleet } from "./fleet.js";
import { budgetFor } from "./policy.js";
import { quickStartIn } from "./quick-start.js";
import { DOORS, play } from "./session.js";
import { onStage } from "./stage.js";

const MEMORY_SAMPLES = 10;

/** `length` is the least number of calls in a session. `faults` names each fault, in order. */
export function storm({ database, replicas, sessions, length, atOnce, faults, quick, disk, onProgress }) {
  const budget = budgetFor(length);
  return onStage({ database, budget, disk }, async ({ world, cluster, defer }) => {
    const fleet = new Fleet(world, replicas, quick ? await quickStartIn(world.folder) : {});
    const { scene, seen } = await sceneOf(world, fleet, sessions);
    const { pace } = scene;
    defer(() => fleet.stop());
    await fleet.start();
    const memory = [];
    const measure = async () => memory.push({ calls: pace.made, ...(await fleet.replicas[0].memory()) });

    const strike = async () => {
      const fault = await faultsOf(scene, { cluster, disk });
      const share = (sessions * length) / (faults.length + 1);
      for (const [at, name] of faults.entries()) {
        await fault[name](() => pace.release(share));
        if (at % Math.ceil(faults.length / MEMORY_SAMPLES) === 0) await measure();
        onProgress?.(at + 1, seen.struck.kills, pace.made);
      }
      await pace.release(Infinity);
      await fault.end();
    };
    await Promise.all([strike(), playAll(scene, Array(sessions).keys(), atOnce, length)]);
    await measure();
    const deaths = fleet.replicas.flatMap((replica) => replica.deaths);
    await fleet.stop("SIGTERM");
    const stored = await withLedger(world.machine, world.config, async (ledger) => {
      const contents = await contentsOf(ledger, world.config);
      await addReceipts(ledger, contents);
      return { ...contents, files: await writtenFiles(ledger, seen.undos) };
    });
    const { bills } = world.provider;
    return { ...seen, ...stored, acts: world.acts(), bills, made: pace.made, budget, deaths, memory };
  });
}

/** Returns what the sessions and faults share, and the part of it in which they write down what they saw. */
export async function sceneOf(world, fleet, sessions) {
  const secrets = await world.credentials(Math.ceil(sessions / DOORS.length));
  const seen = {
    calls: [],
    answers: [],
    undos: [],
    crashes: [],
    troubles: [],
    raced: { approvals: 0, permits: 0, plans: 0, totals: 0, budgets: 0, spending: 0 },
    struck: { kills: 0, requests: 0, connections: 0, fills: 0 },
  };
  return { scene: { world, fleet, pace: new Pace(), ...secrets, ...seen }, seen };
}

/** Plays the sessions whose numbers an iterator gives, some at once. */
export function playAll(scene, numbers, atOnce, length) {
  const playOn = async () => {
    for (const index of numbers) await play(scene, index, length);
  };
  return Promise.all(Array.from({ length: atOnce }, playOn));
}

/** Reads a whole ledger: its audit, its runs with their sessions' state, and the money charged to callers. */
export async function contentsOf(ledger, project) {
  const audit = await auditLedger(ledger);
  const runs = [];
  for await (const { id, session, tally } of ledger.runs()) {
    const records = [];
    for await (const { record } of ledger.records(id)) records.push(record);
    const { marks, uses } = (await ledger.session(session)).memory;
    runs.push({ id, marks, uses, tally, records });
  }
  const spends = await ledger.spending.since(project, "1970-01-01");
  return { audit, runs, charged: spends.reduce((sum, { money }) => sum + money, 0) };
}

async function addReceipts(ledger, { audit, runs }) {
  for (const run of runs) {
    const isBroken = audit.faults.some((fault) => fault.run === run.id);
    run.did = isBroken ? [] : (await receiptOf(ledger, await ledger.run(run.id))).receipt.did;
  }
}

/** Lists the files that still hold what a marked run wrote, with their marks. */
async function writtenFiles({ fileMarks }, undos) {
  const files = [];
  for (const { folder, found } of undos) {
    for (const [name, entry] of Object.entries(found)) {
      const path = join(folder, name);
      if (entry.includes("written by"))
        files.push({ path, marks: await marksOfFiles(fileMarks, [{ places: [path] }]) });
    }
  }
  return files;
}
