import { MastboundError } from "../base/errors.js";
import type { Ledger } from "../ledger/ledger.js";
import type { Run, Session } from "../ledger/rows.js";

/** The run with this id; or, for `last`, the newest. */
export async function runNamed(ledger: Ledger, id: string): Promise<Run> {
  const run: Run | undefined = id === "last" ? (await ledger.runs().next()).value : await ledger.run(id);
  if (run !== undefined) return run;
  throw id === "last"
    ? new MastboundError("not_found", "there has been no run yet", "An agent's first call starts one.")
    : new MastboundError("not_found", `there is no run ${id}`, "`mastbound runs list` shows them.");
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
