// Calls a second and their latency, with no faults, for one, two and three replicas on PostgreSQL.
import { randomUUID } from "node:crypto";
import { apiSession, newKey, send } from "./doors.js";
import { Fleet } from "./fleet.js";
import { budgetFor } from "./policy.js";
import { onStage } from "./stage.js";

const SESSIONS = 24;

/** Each session sends its next call when it has the last one's result. The first third of the time is warm-up. */
export function throughput(seconds) {
  return onStage({ database: "postgres", budget: budgetFor(1) }, async ({ world, defer }) => {
    const { token } = await world.credentials(0);
    const figures = [];
    for (const replicas of [1, 2, 3]) {
      const fleet = new Fleet(world, replicas);
      defer(() => fleet.stop());
      await fleet.start();
      const scene = { fleet, token, troubles: [] };
      const sessions = await Promise.all(Array.from({ length: SESSIONS }, () => apiSession(scene, "keeper")));
      await load(scene, sessions, seconds / 3);
      const { times, taken } = await load(scene, sessions, (2 * seconds) / 3);
      const at = (share) => times[Math.ceil(share * times.length) - 1];
      const memory = await fleet.replicas[0].memory();
      figures.push({ replicas, perSecond: times.length / taken, p50: at(0.5), p99: at(0.99), ...memory });
      await fleet.stop();
    }
    return figures;
  });
}

async function load({ fleet, token }, sessions, seconds) {
  const times = [];
  const start = performance.now();
  const callOn = async ({ run }) => {
    while (performance.now() - start < seconds * 1000) {
      const body = { tool: "mail.read", args: { id: randomUUID(), session: run } };
      const sent = performance.now();
      const reply = await send(fleet.next(), token, `/api/v1/runs/${run}/calls`, body, newKey());
      if (!reply.text?.includes(body.args.id)) throw new Error(`a call failed: ${JSON.stringify(reply)}`);
      times.push(performance.now() - sent);
    }
  };
  await Promise.all(sessions.map(callOn));
  return { times: times.sort((a, b) => a - b), taken: (performance.now() - start) / 1000 };
}
