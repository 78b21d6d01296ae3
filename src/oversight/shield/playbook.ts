import type { PlaybookName } from "../../config/playbooks.js";
import { newId } from "../../core/chain/rows.js";
import { NO_MARKS } from "../../core/gate/marks.js";
import type { Protection } from "../../core/ledger.js";
import type { Case, Evidence } from "../../store/shield/cases.js";
import type { OversightStores } from "../../store/shield/watching.js";
import { tellOfCase } from "../notifications/recipients.js";
import type { Briefing } from "./briefing.js";
import { type Coverage, spreadOf } from "./coverage.js";
import { narrowingsFor } from "./narrowing.js";

const MOST_EVIDENCE = 100;
/** The least time between two messages about one case. */
const QUIET = 60 * 60_000;

/** What sets a playbook off. */
export interface Incident {
  readonly playbook: PlaybookName;
  readonly evidence: readonly Evidence[];
  readonly session: string;
  /** Whose sessions it stops, unless enough people are affected to stop everyone's. */
  readonly coverage: Coverage;
  /** When the accompanying flag ends, and whether it now covers everyone. */
  readonly flag?: { readonly until: number; readonly spread: boolean };
  readonly now: number;
}

/** What a playbook did: its case, and the pause if it set one. */
export interface PlaybookResult {
  readonly case: string;
  readonly pause?: { readonly until: string; readonly covers: string };
}

/** Runs a playbook under its agent's lock. A case that is still open is added to. */
export async function runPlaybook(
  stores: OversightStores,
  briefing: Briefing,
  incident: Incident,
): Promise<PlaybookResult> {
  const { project, agent, declared } = briefing;
  const { playbook, evidence, session, coverage, flag, now } = incident;
  const { notify, pause, suggest, troubles } = briefing.playbook(playbook);
  const open = await stores.cases.open(briefing, playbook);
  const id = open?.id ?? newId("k");
  const paused = await pauseFor(stores, briefing, { id, length: pause }, incident);

  const { marks = NO_MARKS } = (await stores.reader.session(session))?.memory ?? {};
  const before: Case = open ?? {
    id,
    project,
    agent,
    playbook,
    opened_at: now,
    closed_at: null,
    incidents: 0,
    evidence: [],
    suggestions: suggest && declared ? narrowingsFor(declared.grant, evidence, marks) : [],
    troubles: [],
    told: [],
    told_at: now,
  };
  const everyone = coverage.owner === undefined || Boolean(flag?.spread) || paused.spread;
  const isNew = paused.anew || flag !== undefined;
  // That everyone is now stopped must not wait behind the news of one owner's trouble.
  const isNews = !open || (isNew && (now - open.told_at >= QUIET || (everyone && !open.everyone)));
  const notice = {
    type: open ? "case.renewed" : "case.opened",
    id,
    agent,
    playbook,
    covers: everyone ? "everyone" : "owner",
    paused_until: timeText(paused.until),
    flagged_until: timeText(flag?.until),
  } as const;
  const telling = isNews && (await tellOfCase(stores, briefing, notify, notice, now));
  await stores.cases.save({
    ...before,
    incidents: before.incidents + 1,
    ...(everyone && { everyone }),
    evidence: [...before.evidence, ...evidence].slice(0, MOST_EVIDENCE),
    ...(telling && { told: telling.told, told_at: now, troubles: [...troubles, ...telling.troubles] }),
  });
  const until = notice.paused_until;
  const covers = everyone ? "everyone" : "the run's owner";
  return { case: id, pause: paused.anew && until ? { until, covers } : undefined };
}

function timeText(at: number | undefined): string | undefined {
  return at === undefined ? undefined : new Date(at).toISOString();
}

/** Pauses whom the incident covers, and everyone once enough people have been paused for the same. */
async function pauseFor(
  stores: OversightStores,
  briefing: Briefing,
  { id, length }: { id: string; length: number },
  { playbook, coverage, now }: Incident,
): Promise<{ anew: boolean; spread: boolean; until?: number }> {
  const { project, agent: name } = briefing;
  const reason = `the playbook ${playbook} ran`;
  const general: Protection = {
    project,
    kind: "pause",
    name,
    since: now,
    until: now + length,
    case: id,
    reason,
  };
  const pause = { ...general, ...coverage };
  const first = await setPause(stores, pause);
  if (!first.anew || !(await spreadOf(stores, briefing, pause))) return { ...first, spread: false };
  return { ...(await setPause(stores, general)), anew: true, spread: true };
}

/** Sets a playbook's pause. It never shortens a pause, and never extends a playbook's, so that the pause does end. */
async function setPause(
  { protections }: OversightStores,
  pause: Protection,
): Promise<{ anew: boolean; until?: number }> {
  const { project, owner, since, until, reason } = pause;
  const held = (await protections.covering(project, owner ?? "", since)).find(
    (one) => one.kind === "pause" && one.name === pause.name && one.owner === owner,
  );
  const stands = until === since || (held && (held.until >= until || held.reason === reason));
  return !stands && (await protections.set(pause))
    ? { anew: true, until }
    : { anew: false, until: held?.until };
}
