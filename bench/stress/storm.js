// One run under faults. It gives the history, which `checks.js` judges.

import { receiptOf } from "../../dist/audit/receipts.js";
import { auditLedger } from "../../dist/audit/verify.js";
import { withLedger } from "../../dist/host/ledger.js";
import { apiSession, mcpSession } from "./doors.js";
import { faultsOf, Pace } from "./faults.js";
import { Fleet } from "./fleet.js";
import { play } from "./session.js";
import { onStage } from "./stage.js";

/** One session in this many is an MCP client's. The others are at the HTTP API. */
const MCP_EVERY = 3;
const MEMORY_SAMPLES = 10;

/** `length` is the least number of calls in a session. `faults` names each fault, in order. */
export function storm({ database, replicas, sessions, length, atOnce, faults, disk, onProgress }) {
  const budget = Math.round(0.7 * length);
  return onStage({ database, budget, disk }, async ({ world, cluster, defer }) => {
    const { connections, ...secrets } = await world.credentials(Math.ceil(sessions / MCP_EVERY));
    const fleet = new Fleet(world, replicas);
    defer(() => fleet.stop());
    await fleet.start();
    const seen = {
      calls: [],
      troubles: [],
      raced: { approvals: 0, permits: 0, budgets: 0 },
      struck: { kills: 0, crashes: 0, connections: 0, fills: 0 },
    };
    const pace = new Pace();
    const scene = { world, fleet, pace, ...secrets, ...seen };
    const memory = [];
    const measure = async () => memory.push({ calls: pace.made, ...(await fleet.replicas[0].memory()) });

    const unplayed = Array(sessions).keys();
    const playOn = async () => {
      for (const index of unplayed) {
        const door =
          index % MCP_EVERY ? await apiSession(scene, "worker") : mcpSession(scene, connections.pop());
        await play(scene, door, index, length);
      }
    };
    const strike = async () => {
      const fault = await faultsOf(scene, { cluster, disk });
      const share = Math.floor((sessions * length) / (faults.length + 1));
      for (const [at, name] of faults.entries()) {
        await fault[name](() => pace.release(share));
        if (at % Math.ceil(faults.length / MEMORY_SAMPLES) === 0) await measure();
        onProgress?.(at + 1, pace.made);
      }
      await pace.release(Infinity);
      await fault.end();
    };
    await Promise.all([strike(), ...Array.from({ length: atOnce }, playOn)]);
    await measure();
    const deaths = fleet.replicas.flatMap((replica) => replica.deaths);
    await fleet.stop("SIGTERM");
    const ledger = await withLedger(world.machine, world.config, contentsOf);
    return { ...seen, ...ledger, acts: world.acts(), made: pace.made, sessions, budget, deaths, memory };
  });
}

async function contentsOf(ledger) {
  const audit = await auditLedger(ledger);
  const runs = [];
  for await (const run of ledger.runs()) {
    const records = [];
    for await (const { record } of ledger.records(run.id)) records.push(record);
    const isBroken = audit.faults.some((fault) => fault.run === run.id);
    const did = isBroken ? [] : (await receiptOf(ledger, run)).receipt.did;
    runs.push({ id: run.id, marks: (await ledger.session(run.session)).memory.marks, records, did });
  }
  return { audit, runs };
}
