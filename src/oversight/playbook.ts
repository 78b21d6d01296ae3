import type { PlaybookName } from "../config/playbooks.js";
import { NO_MARKS } from "../gate/marks.js";
import type { Case, Evidence } from "../ledger/cases.js";
import { newId } from "../ledger/rows.js";
import type { OversightStores } from "../ledger/watching.js";
import type { Briefing } from "./briefing.js";
import { narrowingsFor } from "./narrowing.js";
import { tellOfCase } from "./telling.js";

const MOST_EVIDENCE = 100;
/** The least time between two messages about one case. */
const QUIET = 60 * 60_000;

/** What sets a playbook off. */
export interface Incident {
  readonly playbook: PlaybookName;
  readonly evidence: readonly Evidence[];
  readonly session: string;
  readonly now: number;
}

/** Runs a playbook under its agent's lock, and gives its case's id. A case that is still open is added to. */
export async function runPlaybook(
  stores: OversightStores,
  briefing: Briefing,
  incident: Incident,
): Promise<string> {
  const { project, agent, declared } = briefing;
  const { playbook, evidence, session, now } = incident;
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
  // A new flag follows a person's clearing of the last, and a new pause the end of the last.
  const isNews = !open || ((paused.anew || playbook === "agent-misbehaving") && now - open.told_at >= QUIET);
  const type = open ? "case.renewed" : "case.opened";
  const paused_until = paused.until === undefined ? undefined : new Date(paused.until).toISOString();
  const telling =
    isNews && (await tellOfCase(stores, briefing, notify, { type, id, agent, playbook, paused_until }, now));
  await stores.cases.save({
    ...before,
    incidents: before.incidents + 1,
    evidence: [...before.evidence, ...evidence].slice(0, MOST_EVIDENCE),
    ...(telling && { told: telling.told, told_at: now, troubles: [...troubles, ...telling.troubles] }),
  });
  return id;
}

/** A playbook neither shortens a pause nor draws out one of its own, so its pause does end. */
async function pauseFor(
  { protections }: OversightStores,
  { project, agent }: Briefing,
  { id, length }: { id: string; length: number },
  { playbook, now }: Incident,
): Promise<{ anew: boolean; until?: number }> {
  const held = (await protections.inForce(project, now)).find(
    ({ kind, name }) => kind === "pause" && name === agent,
  );
  const reason = `the playbook ${playbook} ran`;
  const until = now + length;
  if (length === 0 || (held && (held.until >= until || held.reason === reason)))
    return { anew: false, until: held?.until };
  await protections.set({ project, kind: "pause", name: agent, since: now, until, case: id, reason });
  return { anew: true, until };
}
