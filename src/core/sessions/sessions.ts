import { digestOf } from "../base/digest.js";
import { MastboundError } from "../base/errors.js";
import { audienceOf, newId, type Run, type Session } from "../chain/rows.js";
import { waitsForOthers } from "../gate/access.js";
import { NO_MARKS } from "../gate/marks.js";
import type { Ledger, RunFilter, SessionTransaction } from "../ledger.js";
import type { Policy } from "../ports.js";
import { endRun, type Opening, openRun, startRun } from "./runs.js";

/** Whose session it is. */
export type SessionOwner = Pick<Session, "project" | "agent" | "agent_id" | "owner">;

/** The owner of a session in which the person with this id runs this agent. */
export function ownerOf({ project, agent }: Policy, owner: string): SessionOwner {
  return { project: project.file, agent: agent.grant.agent, agent_id: agent.declaration.id, owner };
}

/** Whether this belongs to the agent that is declared now, and not to an earlier one of its name. */
export function isOfAgent({ agent_id }: Pick<Session, "agent_id">, { agent }: Policy): boolean {
  return (agent_id ?? undefined) === agent.declaration.id;
}

/**
 * Finds or creates the one session of an MCP client without hooks, separate for each credential. It survives
 * restarts.
 */
export async function standingSession(
  ledger: Ledger,
  owner: SessionOwner,
  now: number,
  credential = "",
): Promise<Session> {
  const found = await findStandingSession(ledger, owner, credential);
  if (found) return found;
  const [seed] = ledger.projects.seedsOf(owner.project);
  return ledger.addSession({ ...emptySession(owner, now), standing: keyOf(seed, owner, credential) });
}

/** As `standingSession`, but creates none. */
export async function findStandingSession(
  ledger: Ledger,
  owner: SessionOwner,
  credential: string,
): Promise<Session | undefined> {
  for (const seed of ledger.projects.seedsOf(owner.project)) {
    const found = await ledger.standing(keyOf(seed, owner, credential));
    if (found) return found;
  }
  return undefined;
}

/** Creates a session. One that continues `from` another keeps its marks and counts, but not its answers. */
export function startSession(
  ledger: Ledger,
  owner: SessionOwner,
  now: number,
  from?: Pick<Session, "memory">,
): Promise<Session> {
  const session = emptySession(owner, now);
  return ledger.addSession(from ? { ...session, memory: { ...from.memory, session: [] } } : session);
}

/** The session that a host knows by this name, if there is one. Each owner's names are their own. */
export async function findNamedSession(
  ledger: Ledger,
  owner: SessionOwner,
  name: string,
): Promise<Session | undefined> {
  for (const seed of ledger.projects.seedsOf(owner.project)) {
    const found = await ledger.session(namedSessionId(seed, owner, name));
    if (found) return found;
  }
  return undefined;
}

function namedSessionId(seed: string, owner: SessionOwner, name: string): string {
  return `s_${keyOf(seed, owner, JSON.stringify(name)).slice(0, 32)}`;
}

/** The session that a host knows by this name. It is made if there is none. */
export async function namedSession(
  ledger: Ledger,
  owner: SessionOwner,
  name: string,
  now: number,
): Promise<Session> {
  const id = namedSessionId(ledger.projects.seedsOf(owner.project)[0], owner, name);
  return (
    (await findNamedSession(ledger, owner, name)) ?? ledger.keepSession({ ...emptySession(owner, now), id })
  );
}

/**
 * Starts a run and ends the earlier ones, except those waiting for someone else's answer. The session keeps
 * its marks.
 */
export function nextRun(
  ledger: Ledger,
  session: string,
  policy: Policy,
  opening: Opening,
  now: number,
): Promise<Run> {
  return ledger.inSession(session, async (transaction) => {
    if (transaction.session.closed_at !== null || !isOfAgent(transaction.session, policy)) {
      throw new MastboundError("bad_input", `the session ${session} is closed`, "Start a new session.");
    }
    const { starter } = opening;
    const earlier: Run[] = [];
    for (const run of await openRuns(transaction, now)) {
      const unused = now < run.tally.asks_until ? await transaction.unusedIn(run.id, now) : [];
      const stays = unused.some(({ ask }) => waitsForOthers(run.terms.starter, audienceOf(ask)));
      if (!stays) await endRun(transaction, run, `${starter.name} started another run`, now);
      // A token takes over no approval of a person's run, or of another token's.
      else if (run.terms.starter.credential?.id === starter.credential?.id) earlier.push(run);
    }
    const run = await startRun(transaction, policy, opening, now);
    if (earlier.length === 0) return run;
    const asks_until = Math.max(...earlier.map(({ tally }) => tally.asks_until));
    const tally = { ...run.tally, asks_until, earlier: earlier.map(({ id }) => id) };
    return transaction.record({ ...run, tally }, []);
  });
}

/** Ends every open run of a session. */
export function finishRuns(ledger: Ledger, session: string, reason: string, now: number): Promise<void> {
  return ledger.inSession(session, (transaction) => endOpenRuns(transaction, reason, now));
}

/** Ends a run whose host says that its task is over. */
export async function finishRun(
  ledger: Ledger,
  { id, session }: Pick<Run, "id" | "session">,
  reason: string,
  now: number,
): Promise<void> {
  await ledger.inSession(session, async (transaction) => {
    const run = await transaction.run(id);
    if (run) await endRun(transaction, run, reason, now);
  });
}

/** Ends every open run of a person's, or of an agent's. */
export async function endRunsOf(
  ledger: Ledger,
  filter: RunFilter,
  reason: string,
  now: number,
): Promise<void> {
  for await (const run of ledger.runs(filter))
    if (run.ended_at === null) await finishRun(ledger, run, reason, now);
}

/** Sets a suspended run's clock back to where it stood, so that the time until a process resumed it is not charged. */
export async function restartClock(
  ledger: Ledger,
  { id, session }: Pick<Run, "id" | "session">,
  duration: number,
  now: number,
): Promise<void> {
  await ledger.inSession(session, async (transaction) => {
    const run = await transaction.run(id);
    if (run?.ended_at !== null) return;
    const tally = { ...run.tally, waited: now - run.started_at - duration, waiting: undefined };
    await transaction.record({ ...run, tally }, []);
  });
}

/** Closes a session when a person says that its conversation is over. The connection's next call starts a new one. */
export function closeSession(ledger: Ledger, session: string, by: string, now: number): Promise<void> {
  return ledger.inSession(session, async (transaction) => {
    await endOpenRuns(transaction, `${by} closed the session`, now);
    await transaction.changeSession({ standing: null, closed_at: transaction.session.closed_at ?? now });
  });
}

async function endOpenRuns(transaction: SessionTransaction, reason: string, now: number): Promise<void> {
  for (const run of await openRuns(transaction, now)) await endRun(transaction, run, reason, now);
}

/** Lists the session's open runs, after ending an idle one so that its record gives idleness as the reason. */
async function openRuns(transaction: SessionTransaction, now: number): Promise<Run[]> {
  await openRun(transaction, now);
  return (await transaction.openRuns()).filter(({ ended_at }) => ended_at === null);
}

function keyOf(seed: string, { agent, agent_id, owner }: SessionOwner, name: string): string {
  return digestOf([seed, agent, owner, name, ...(agent_id ? [agent_id] : [])]);
}

function emptySession(owner: SessionOwner, now: number): Session {
  const memory = { marks: NO_MARKS, session: [], uses: {} };
  return { id: newId("s"), ...owner, standing: null, created_at: now, closed_at: null, run: null, memory };
}
