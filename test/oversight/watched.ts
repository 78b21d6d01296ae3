import { loadProject } from "../../src/config/project.js";
import { nextRun, ownerOf, startSession } from "../../src/core/sessions/sessions.js";
import { Oversight } from "../../src/host/oversight.js";
import { agentStatuses } from "../../src/oversight/shield/agent-status.js";
import { shieldStatus } from "../../src/oversight/shield/status.js";
import { addTripwire } from "../../src/oversight/shield/tripwires.js";
import { ADMIN, guarded } from "../support/guarded.js";

export const SEND = { to: "bob@acme.example", body: "hello" };
export const DECOY = "vault-7f3a@acme.example";
export const HOUR = 3_600_000;

/** A guard whose ledger is watched. It sends nothing, so that a test can look at the outbox or deliver by its own clock. */
export async function watched(options = {}) {
  const world = await guarded(options);
  const { ledger, machine, policy, time, config } = world;
  ledger.watchedBy(new Oversight(ledger, machine, policy().project, async () => {}));
  const standing = async (name = "helper") =>
    (await agentStatuses(ledger, policy().project, [name], time.now)).find(({ agent }) => agent === name);
  /** A seat in a session of its own. */
  const fresh = async (starter = ADMIN, caller = {}, parts = {}) => {
    const { id } = await startSession(ledger, ownerOf(policy(), starter.name), time.now);
    const run = await nextRun(ledger, id, policy(), { starter }, time.now);
    return world.seat({ starter, run, ...caller }, parts);
  };
  return {
    ...world,
    fresh,
    standing,
    strikes: async (name = "helper") => (await standing(name)).strikes,
    status: () => shieldStatus(ledger, loadProject(config, machine), time.now),
    cases: () => ledger.oversight.cases.list(config, "all"),
    unsent: () => ledger.oversight.outbox.latest(config, "pending", 1000),
    lay: (value = DECOY) =>
      addTripwire(ledger.protections, config, { by: "operator", note: "", value }, time.now),
  };
}

export async function times(count, work) {
  const results = [];
  for (let at = 0; at < count; at += 1) results.push(await work(at));
  return results;
}
