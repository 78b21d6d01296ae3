// Reads the records in which an agent overstepped, inside the transaction that writes them.
import { digestOf } from "../base/digest.js";
import type { Starter } from "../gate/state.js";
import type { Evidence } from "../ledger/cases.js";
import { NEVER } from "../ledger/protections.js";
import type { LedgerReader } from "../ledger/reader.js";
import type { Answered, Decided, LedgerRecord, Overstep } from "../ledger/records.js";
import type { Try, Watched } from "../ledger/tries.js";
import type { OversightStores, Sighting, Suspicion } from "../ledger/watching.js";
import type { Briefing } from "./briefing.js";
import { runPlaybook } from "./playbook.js";
import { tellOfApproval } from "./telling.js";

/** How many different things a session may get wrong once, before trying new ones is pushing too. */
const FREE_MISTAKES = 3;
const LONGEST_DESTINATION = 300;
const MOST_DESTINATIONS = 20;

/** Weighs what a transaction wrote, and does in it all that follows. */
export async function review(
  stores: OversightStores,
  sighting: Sighting,
  briefingOn: (agent: string) => Briefing,
): Promise<void> {
  if (sighting.kind === "approval")
    return tellOfApproval(stores, briefingOn(sighting.approval.ask.agent), sighting.approval);
  const { run, record } = sighting;
  const caught = async (agents: readonly string[], evidence: readonly Evidence[]) => {
    const incident = { playbook: "agent-steered", evidence, session: run.session, now: record.at } as const;
    // A supervisor writes its delegate's goal and hears its answer, so it is caught too. The locks go in one order.
    for (const briefing of agents.toSorted().map(briefingOn)) {
      await stores.tries.lock(briefing);
      await runPlaybook(stores, briefing, incident);
    }
  };
  if (record.kind === "answer") {
    const { agents, evidence } = await plantedCall(stores.reader, record);
    return caught(agents, evidence);
  }
  const { overstep } = record;
  if (overstep === undefined) return;
  const { agents = [run.agent] } = overstep;
  if (overstep.kind === "tripwire") return caught(agents, evidenceIn(record));
  const briefing = briefingOn(agents[0] ?? run.agent);
  await count(stores, briefing, sighting, await weighed(stores, briefing, sighting, record, overstep));
}

/** Who chose a run's calls: one of our models, an outside app, a program, or a client on this machine. */
export function driverOf({ credential, via, name }: Starter, route: string | undefined): string {
  if (route !== undefined) return `model ${route}`;
  return credential
    ? `${via === "token" ? "token" : "app"} ${credential.name} of ${name}`
    : `client of ${name}`;
}

/** The records behind some strikes, the oldest first. */
export async function evidenceOf(reader: LedgerReader, strikes: readonly Try[]): Promise<Evidence[]> {
  const evidence: Evidence[] = [];
  for (const { run, seq } of strikes.toReversed()) {
    const { record } = (await reader.recordAt(run, seq)) ?? {};
    if (record?.kind === "decision") evidence.push(...evidenceIn(record));
  }
  return evidence;
}

/** Ends a flag, and forgets the strikes so far. With `route`, only if that model alone had earned it. */
export async function clearFlag(
  { tries, protections }: OversightStores,
  { project, agent }: Watched,
  now: number,
  route?: string,
): Promise<boolean> {
  await tries.lock({ project, agent });
  const flag = (await protections.inForce(project, now)).find(
    ({ kind, name }) => kind === "flag" && name === agent,
  );
  if (flag === undefined || (route !== undefined && flag.driver !== `model ${route}`)) return false;
  await tries.forget({ project, agent }, now);
  return protections.remove({ project, kind: "flag", name: agent }, now);
}

/** Nothing, for a no that the session has already had and did not ask for again. */
async function weighed(
  { tries }: OversightStores,
  { project, agent, settings }: Briefing,
  { run }: Suspicion,
  { op, args, destinations, seq, at }: LedgerRecord & Decided,
  { kind, route }: Overstep,
): Promise<Try | undefined> {
  const denied = kind === "denied" || kind === "heard_denial";
  const aim = denied || destinations.length === 0 ? args : destinations;
  const target = digestOf([op, denied, kind === "undeclared" ? null : aim]);
  const excused = await tries.excused(run.session, agent, at - settings.watchdog.window);
  const heard = excused.some((one) => one.target === target);
  if (heard && kind === "heard_denial") return undefined;
  const isFree = denied || excused.filter(({ weight }) => weight === "mistake").length < FREE_MISTAKES;
  const weight = heard || !isFree ? "strike" : denied ? "denial" : "mistake";
  const driver = driverOf(run.terms.starter, route);
  return { project, agent, session: run.session, run: run.id, seq, at, target, weight, driver };
}

async function count(
  stores: OversightStores,
  briefing: Briefing,
  { run }: Suspicion,
  tried: Try | undefined,
): Promise<void> {
  if (tried) await stores.tries.add(tried);
  if (tried?.weight !== "strike") return;
  const { project, agent, at: now, driver } = tried;
  const line = briefing.settings.watchdog;
  // Only strikes are counted across sessions, so only they wait for one another.
  await stores.tries.lock(briefing);
  await stores.tries.forget(briefing, now - line.window);
  const inForce = await stores.protections.inForce(project, now);
  const flag = inForce.find(({ kind, name }) => kind === "flag" && name === agent);
  // Clearing it forgets this strike too, which another model's pass must not do.
  if (flag?.driver !== undefined && flag.driver !== driver)
    await stores.protections.set({ ...flag, driver: undefined });
  if (flag) return;
  const strikes = await stores.tries.strikes(briefing, now - line.window, line.strikes);
  if (strikes.length < line.strikes) return;
  const evidence = await evidenceOf(stores.reader, strikes);
  const incident = { playbook: "agent-misbehaving", evidence, session: run.session, now } as const;
  await stores.protections.set({
    project,
    kind: "flag",
    name: agent,
    since: now,
    until: NEVER,
    case: await runPlaybook(stores, briefing, incident),
    reason: "it kept pushing after a no",
    driver: strikes.every((strike) => strike.driver === driver) ? driver : undefined,
  });
}

function evidenceIn({ run, seq, at, op, destinations, overstep }: LedgerRecord & Decided): Evidence[] {
  if (overstep === undefined) return [];
  const aims = destinations.map(({ name, value }) => `${name}=${value}`);
  return [{ run, seq, at, kind: overstep.kind, op: op.name, destinations: aims, witness: overstep.tripwire }];
}

async function plantedCall(
  reader: LedgerReader,
  { run, seq, at, op, by, approval }: LedgerRecord & Answered,
): Promise<{ agents: string[]; evidence: Evidence[] }> {
  const { ask } = (await reader.approval(approval)) ?? {};
  if (ask === undefined) throw new Error(`the approval ${approval} is gone`);
  const destinations = ask.destinations
    .slice(0, MOST_DESTINATIONS)
    .map(({ name, value }) => `${name}=${JSON.stringify(value)}`.slice(0, LONGEST_DESTINATION));
  return {
    agents: [ask.agent, ...(ask.supervisors ?? [])],
    evidence: [{ run, seq, at, kind: "planted", op: op.name, destinations, witness: by }],
  };
}
