import type { Found } from "../analysis/commands/subjects.js";
import { type HistoryEvent, historyOf } from "../analysis/history.js";
import type { Machine } from "../config/machine.js";
import { agentNames } from "../config/project.js";
import { MastboundError } from "../core/base/errors.js";
import { returnedFor } from "../core/call/returned.js";
import { ledgerExists, ledgerOf } from "./ledger.js";

/** Yields the recorded events of each session of a declaration's agent. Creates no ledger if there is none. */
export async function* recordedSessions(
  { project, grant }: Found,
  machine: Machine,
): AsyncGenerator<HistoryEvent[]> {
  if (project === undefined) {
    const hint = "Run it in the project's folder, or name its config with --config.";
    throw new MastboundError("bad_input", "recorded runs belong to a project, and none is named", hint);
  }
  if (!(await ledgerExists(machine, project))) return;
  const agent =
    agentNames(project).find((name) => name.toLowerCase() === grant.agent.toLowerCase()) ?? grant.agent;
  const ledger = await ledgerOf(machine, project);
  try {
    yield* historyOf(ledger, { project: project.file, agent }, (session, attempt) =>
      returnedFor({ hasReturned: (digest) => ledger.sessionHasReturned(session, digest) }, [grant], attempt),
    );
  } finally {
    await ledger.close();
  }
}
