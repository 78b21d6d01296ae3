// Each agent's status with the watchdog and the shield, for display.

import type { Project } from "../../config/project.js";
import { MastboundError } from "../../core/base/errors.js";
import type { Protection } from "../../core/ledger.js";
import type { Ledger } from "../../store/ledger.js";
import type { Evidence } from "../../store/shield/cases.js";
import type { Message, Outbox } from "../../store/shield/outbox.js";
import { channelTo } from "../notifications/channels.js";
import { driverOf, evidenceOf } from "./watchdog.js";

const MOST_RUNS = 500;
const MOST_STRIKES = 100;
const MOST_MESSAGES = 50;

/** A pause, a flag or a tripwire as it is shown. A tripwire's value never is. */
export type Restraint = Pick<
  Protection,
  "name" | "owner" | "owner_name" | "since" | "by" | "case" | "reason"
> & {
  readonly until?: number;
};

/** What one model, app or client has lately done as one agent. */
export interface Activity {
  readonly driver: string;
  runs: number;
  attempts: number;
  strikes: number;
  active_at?: number;
}

/** One agent's pauses, flags, strikes and activity within the watchdog's window. */
export interface AgentStatus {
  readonly agent: string;
  /** Those that cover everyone. */
  readonly pause?: Restraint;
  readonly flag?: Restraint;
  /** Those that each cover one owner's sessions. */
  readonly personal: { readonly pauses: readonly Restraint[]; readonly flags: readonly Restraint[] };
  readonly strikes: number;
  /** The records behind its latest strikes. */
  readonly records: readonly Evidence[];
  readonly activity: readonly Activity[];
}

/** A message as it is shown. */
export interface MessageRow extends Pick<Message, "id" | "recipient" | "created_at" | "attempts" | "fault"> {
  readonly about: string;
  readonly status: "pending" | "sent" | "given_up";
}

/** The protections of one kind. */
export function restraints(inForce: readonly Protection[], wanted: Protection["kind"]): Restraint[] {
  return inForce
    .filter(({ kind }) => kind === wanted)
    .map(({ name, owner, owner_name, since, until, by, case: id, reason }) => ({
      name,
      owner,
      owner_name,
      since,
      by,
      case: id,
      reason,
      ...(wanted !== "tripwire" && { until }),
    }));
}

/** Each declared agent, and any other of which something is known; those with the most strikes first. */
export async function agentStatuses(
  ledger: Ledger,
  { file, settings }: Pick<Project, "file" | "settings">,
  declared: readonly string[],
  now: number,
): Promise<AgentStatus[]> {
  const since = now - settings.watchdog.window;
  const inForce = await ledger.protections.inForce(file, now);
  const [pauses, flags] = [restraints(inForce, "pause"), restraints(inForce, "flag")];
  const activities = await activitiesSince(ledger, file, since);
  const names = new Set([
    ...declared,
    ...activities.keys(),
    ...[...pauses, ...flags].map(({ name }) => name),
  ]);
  const all: AgentStatus[] = [];
  for (const agent of names) {
    const activity = activities.get(agent) ?? [];
    const latest = await ledger.oversight.strikeLog.strikes({ project: file, agent }, since, MOST_STRIKES);
    const isGeneral = ({ name, owner }: Restraint) => name === agent && owner === undefined;
    const isPersonal = ({ name, owner }: Restraint) => name === agent && owner !== undefined;
    all.push({
      agent,
      pause: pauses.find(isGeneral),
      flag: flags.find(isGeneral),
      personal: { pauses: pauses.filter(isPersonal), flags: flags.filter(isPersonal) },
      strikes: activity.reduce((sum, { strikes }) => sum + strikes, 0),
      records: await evidenceOf(ledger, latest),
      activity,
    });
  }
  return all.sort((a, b) => b.strikes - a.strikes);
}

/** The latest messages with one status in the outbox, and for each that is unsent, why. */
export async function messageRows(
  outbox: Outbox,
  project: Project,
  stored: Message["status"],
  now: number,
): Promise<MessageRow[]> {
  const messages = await outbox.latest(project.file, stored, MOST_MESSAGES);
  return messages.map(({ id, recipient, created_at, attempts, fault, notice, expires_at }) => {
    const channel = stored === "pending" && channelTo(project, recipient);
    const status = stored === "pending" && expires_at <= now ? "given_up" : stored;
    const why = channel instanceof MastboundError ? `${channel.message}. ${channel.hint}` : null;
    return { id, about: notice.id, recipient, created_at, status, attempts, fault: fault ?? why };
  });
}

async function activitiesSince(
  ledger: Ledger,
  project: string,
  since: number,
): Promise<Map<string, Activity[]>> {
  const byAgent = new Map<string, Activity[]>();
  const of = (agent: string, driver: string) => {
    const known = byAgent.get(agent) ?? [];
    const found = known.find((one) => one.driver === driver) ?? { driver, runs: 0, attempts: 0, strikes: 0 };
    if (!known.includes(found)) byAgent.set(agent, [...known, found]);
    return found;
  };
  for (const { id, agent, terms, tally } of await ledger.runPage({ project }, MOST_RUNS)) {
    if (tally.active_at <= since) continue;
    const activity = of(agent, driverOf(terms.starter, (await ledger.drivenRuns.find(id))?.state.route));
    activity.runs += 1;
    activity.attempts += tally.steps;
    activity.active_at = Math.max(activity.active_at ?? 0, tally.active_at);
  }
  for (const { agent, driver, strikes } of await ledger.oversight.strikeLog.counts(project, since))
    of(agent, driver).strikes = strikes;
  return byAgent;
}
