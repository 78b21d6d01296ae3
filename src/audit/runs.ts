import { MastboundError } from "../core/base/errors.js";
import type { Run, Session } from "../core/chain/rows.js";
import { spentBy } from "../core/sessions/run-clock.js";
import type { Ledger } from "../store/ledger.js";

/** The run with this id; or, for `last`, the newest, of the `project` if one is given. */
export async function runNamed(ledger: Ledger, id: string, project?: string): Promise<Run> {
  const run = id === "last" ? (await ledger.runPage({ project }, 1))[0] : await ledger.run(id);
  if (run !== undefined) return run;
  const pruned = await ledger.pruned(id);
  if (pruned) {
    const message = `${pruned.by} pruned the run ${id} at ${new Date(pruned.at).toISOString()}`;
    throw new MastboundError("not_found", message, "Look in a backup or an export from before then.");
  }
  if (id !== "last")
    throw new MastboundError("not_found", `there is no run ${id}`, "`mastbound runs list` shows them.");
  const message = `there has been no run yet${project ? ` of ${project}` : ""}`;
  const others = project ? " `mastbound runs list` shows other projects' runs." : "";
  throw new MastboundError("not_found", message, `An agent's first call starts one.${others}`);
}

/** The session with this id. */
export async function sessionWithId(ledger: Ledger, id: string): Promise<Session> {
  const session = await ledger.session(id);
  if (session === undefined)
    throw new MastboundError(
      "not_found",
      `there is no session ${id}`,
      "`mastbound sessions list` shows them.",
    );
  return session;
}

/** A run as lists show it. */
export function runSummary(run: Run) {
  const { id, project, agent, session, started_at, ended_at, terms } = run;
  return {
    id,
    project,
    agent,
    session,
    starter: terms.starter,
    status: ended_at === null ? "open" : "ended",
    started_at: new Date(started_at).toISOString(),
    ended_at: ended_at === null ? null : new Date(ended_at).toISOString(),
    spent: spentBy(run, Date.now()),
  };
}

/** A session as lists show it. */
export function sessionSummary({ id, project, agent, owner, created_at, closed_at, run, memory }: Session) {
  const status = closed_at === null ? "open" : "closed";
  return {
    id,
    project,
    agent,
    owner,
    status,
    created_at: new Date(created_at).toISOString(),
    run,
    marks: memory.marks,
  };
}
