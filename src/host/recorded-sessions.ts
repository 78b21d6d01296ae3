import type { Found } from "../analysis/commands/subjects.js";
import { type HistoryEvent, historyOf } from "../analysis/history.js";
import type { Machine } from "../config/machine.js";
import { agentNames } from "../config/project.js";
import { MastboundError } from "../core/base/errors.js";
import { returnedFor } from "../core/call/returned.js";
import type { Ledger } from "../store/ledger.js";
import { ledgerExists, ledgerOf } from "./ledger.js";

/** Yields the recorded events of each session of a declaration's agent. Creates no ledger if there is none. */
export async function* recordedSessions(found: Found, machine: Machine): AsyncGenerator<HistoryEvent[]> {
  const { project } = found;
  if (project === undefined) {
    const hint = "Run it in the project's folder, or name its config with --config.";
    throw new MastboundError("bad_input", "recorded runs belong to a project, and none is named", hint);
  }
  if (!(await ledgerExists(machine, project))) return;
  const ledger = await ledgerOf(machine, project);
  try {
    yield* sessionsIn(ledger, found);
  } finally {
    await ledger.close();
  }
}

/** Reads the recorded events of every session of a project's agent, or of one, from a ledger that is open. */
export async function allSessions(ledger: Ledger, found: Found, session?: string): Promise<HistoryEvent[][]> {
  const sessions: HistoryEvent[][] = [];
  for await (const events of sessionsIn(ledger, found, session)) sessions.push(events);
  return sessions;
}

async function* sessionsIn(
  ledger: Ledger,
  { project, grant }: Found,
  session?: string,
): AsyncGenerator<HistoryEvent[]> {
  if (project === undefined) return;
  const agent =
    agentNames(project).find((name) => name.toLowerCase() === grant.agent.toLowerCase()) ?? grant.agent;
  // Given the project too, SQLite would search all of its runs for those of one session.
  const filter = session === undefined ? { project: project.file, agent } : { agent, session };
  yield* historyOf(ledger, filter, (id, attempt) =>
    returnedFor({ hasReturned: (digest) => ledger.sessionHasReturned(id, digest) }, [grant], attempt),
  );
}
