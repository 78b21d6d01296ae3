// The watchdog: it reviews records of violations, inside the transaction that writes them.

import { LONGEST_PAUSE } from "../../config/playbooks.js";
import { digestOf } from "../../core/base/digest.js";
import type { Answered, Decided, LedgerRecord, Violation } from "../../core/chain/records.js";
import type { Principal } from "../../core/gate/state.js";
import { isStrike } from "../../core/gate/strikes.js";
import type { Protection } from "../../core/ledger.js";
import type { LedgerReader } from "../../store/reader.js";
import type { Evidence } from "../../store/shield/cases.js";
import type { StrikeEntry } from "../../store/shield/strike-log.js";
import type { OversightStores, Suspicion, WatchedEvent } from "../../store/shield/watching.js";
import { tellOfApproval } from "../notifications/recipients.js";
import type { Briefing } from "./briefing.js";
import { coverageOf, type Selection, selected, spreadOf } from "./coverage.js";
import { type PlaybookResult, runPlaybook } from "./playbook.js";

const FLAGGED = "it kept pushing after a no";
const LONGEST_DESTINATION = 300;
const MOST_DESTINATIONS = 20;

/** Reviews what a transaction wrote, and adds any strikes, flags, cases and messages in the same transaction. */
export async function review(
  stores: OversightStores,
  event: WatchedEvent,
  briefingOn: (agent: string) => Briefing,
): Promise<void> {
  if (event.kind === "approval")
    return tellOfApproval(stores, briefingOn(event.approval.ask.agent), event.approval);
  const { run, record } = event;
  const caught = async (agents: readonly string[], evidence: readonly Evidence[], everyone?: boolean) => {
    const coverage = await coverageOf(stores, run.terms.starter, everyone);
    const incident = {
      playbook: "agent-steered",
      evidence,
      session: run.session,
      coverage,
      now: record.at,
    } as const;
    const results = new Map<string, PlaybookResult>();
    // A supervisor writes its delegate's goal and hears its answer, so it is caught too. The locks go in one order.
    for (const briefing of agents.toSorted().map(briefingOn)) {
      await stores.strikeLog.lock(briefing);
      results.set(briefing.agent, await runPlaybook(stores, briefing, incident));
    }
    return results;
  };
  if (record.kind === "answer") {
    const { agents, evidence } = await plantedCall(stores.reader, record);
    return recordPauses(stores, run.project, record, await caught(agents, evidence, record.everyone));
  }
  const { overstep } = record;
  if (overstep === undefined) return;
  const { agents = [run.agent] } = overstep;
  if (overstep.kind === "tripwire") {
    const laid = await stores.protections.inForce(run.project, record.at);
    const note = laid.find(({ kind, name }) => kind === "tripwire" && name === overstep.tripwire)?.reason;
    const evidence = evidenceIn(record).map((one) => ({ ...one, ...(note && { note }) }));
    await caught(agents, evidence, overstep.everyone);
    return;
  }
  const briefing = briefingOn(agents[0] ?? run.agent);
  const tried = await weighed(stores, briefing, event, record, overstep);
  if (tried) await stores.strikeLog.add(tried);
  if (tried?.weight === "strike")
    await count(stores, briefing, tried, { starter: run.terms.starter, everyone: overstep.everyone });
}

/** Who chose a run's calls: one of our models, an outside app, a program, or a client on this machine. */
export function driverOf({ credential, via, name }: Principal, route: string | undefined): string {
  if (route !== undefined) return `model ${route}`;
  return credential
    ? `${via === "token" ? "token" : "app"} ${credential.name} of ${name}`
    : `client of ${name}`;
}

/** The records behind some strikes, the oldest first. */
export async function evidenceOf(reader: LedgerReader, strikes: readonly StrikeEntry[]): Promise<Evidence[]> {
  const evidence: Evidence[] = [];
  for (const { run, seq } of strikes.toReversed()) {
    const { record } = (await reader.recordAt(run, seq)) ?? {};
    if (record?.kind === "decision") evidence.push(...evidenceIn(record));
  }
  return evidence;
}

/** Clears flags, and the strikes of the owners they covered. With `route`, only flags that this model alone caused. */
export async function clearFlag(
  { strikeLog, protections }: OversightStores,
  selection: Selection,
  now: number,
  route?: string,
): Promise<readonly Protection[]> {
  const { project, agent } = selection;
  await strikeLog.lock({ project, agent });
  const held = await protections.onAgent(selection, "flag", now);
  const ending =
    route === undefined
      ? selected(held, selection)
      : held.filter(({ driver }) => driver === `model ${route}`);
  for (const flag of ending) {
    await strikeLog.forget({ project, agent, owner: flag.owner }, now);
    await protections.remove(flag, now);
  }
  return ending;
}

/** Returns undefined for a held call that learns of a denial which the session has already heard. */
async function weighed(
  { strikeLog }: OversightStores,
  { project, agent, settings }: Briefing,
  { run }: Suspicion,
  { op, args, destinations, seq, at }: LedgerRecord & Decided,
  { kind, route, reads }: Violation,
): Promise<StrikeEntry | undefined> {
  const refusal = kind === "denied" || kind === "heard_denial" ? "denial" : reads ? "read" : "mistake";
  // Another search of the same folder is another read, while other words to the same address are the same try.
  const aim = refusal === "mistake" && destinations.length > 0 ? destinations : args;
  const target = digestOf([op, refusal === "denial", kind === "undeclared" ? null : aim]);
  const { session, owner } = run;
  const excused = await strikeLog.excused({ session, agent, target }, at - settings.watchdog.window);
  const same = excused.some((one) => one.target === target);
  if (same && kind === "heard_denial") return undefined;
  const mistakes = excused.filter(({ weight }) => weight === "mistake").length;
  const weight = isStrike(refusal, { same, mistakes }) ? "strike" : refusal;
  const driver = driverOf(run.terms.starter, route);
  return { project, agent, owner, session, run: run.id, seq, at, target, weight, driver };
}

/** Counts an owner's strikes, and flags the agent when they reach the threshold. */
async function count(
  stores: OversightStores,
  briefing: Briefing,
  { project, agent, owner, session, at: now, driver }: StrikeEntry,
  { starter, everyone }: { starter: Principal; everyone?: boolean },
): Promise<void> {
  const { strikeLog, protections } = stores;
  const line = briefing.settings.watchdog;
  // Only strikes are counted across sessions, so only they wait for one another.
  await strikeLog.lock(briefing);
  await strikeLog.forgetOld(briefing, now - line.window);
  const held = (await protections.covering(project, owner, now)).filter(
    ({ kind, name }) => kind === "flag" && name === agent,
  );
  // Clearing one forgets this strike too, which another model's pass must not do.
  for (const flag of held)
    if (flag.driver !== undefined && flag.driver !== driver)
      await protections.set({ ...flag, driver: undefined });
  if (held.length > 0) return;
  const strikes = await strikeLog.strikes({ project, agent, owner }, now - line.window, line.strikes);
  if (strikes.length < line.strikes) return;

  const coverage = await coverageOf(stores, starter, everyone);
  const until = now + Math.min(line.window, LONGEST_PAUSE);
  const general = { project, kind: "flag", name: agent, since: now, until, reason: FLAGGED } as const;
  const flag = { ...general, ...coverage, driver: onlyDriver(strikes) };
  await protections.set(flag);
  const alike = await spreadOf(stores, briefing, flag);
  const evidence = await evidenceOf(stores.reader, strikes);
  const incident = { evidence, session, coverage, flag: { until, spread: alike !== undefined }, now };
  const { case: id } = await runPlaybook(stores, briefing, { playbook: "agent-misbehaving", ...incident });
  await protections.set({ ...flag, case: id });
  if (alike) await protections.set({ ...general, case: id, driver: onlyDriver(alike) });
}

/** A person who denies a call as planted pauses its agents, so the history names that person. */
async function recordPauses(
  { history }: OversightStores,
  project: string,
  { by, at, op }: LedgerRecord & Answered,
  results: ReadonlyMap<string, PlaybookResult>,
): Promise<void> {
  const change = { by, via: "automatic", at, project, action: "agent.paused" } as const;
  const reason = `denied a call of ${op.name} as planted`;
  for (const [subject, { case: id, pause }] of results)
    if (pause) await history.add({ ...change, subject, details: { ...pause, case: id }, reason });
}

function onlyDriver([first, ...others]: readonly { readonly driver?: string }[]): string | undefined {
  return others.every(({ driver }) => driver === first?.driver) ? first?.driver : undefined;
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
