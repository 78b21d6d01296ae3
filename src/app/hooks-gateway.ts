import type { Guard, Reply } from "../guard/guard.js";
import { joiningOf, type Sent, shareMarks } from "../guard/joining.js";
import { type SessionOwner, standingSession } from "../guard/sessions.js";
import type { Ledger } from "../ledger/ledger.js";
import type { Run } from "../ledger/rows.js";

/** What a gateway asks of a guard. */
export type Calls = Pick<Guard, "call" | "resume">;

/** A gateway whose client may have hooks, which know the conversation that a request is from. */
export interface JoiningGateway {
  readonly ledger: Ledger;
  readonly owner: SessionOwner;
  /** The guard of its standing session. */
  readonly bare: Guard;
  /** The credential that its standing session follows. */
  readonly credential?: string;
  /** Left out for a credential, which must not act in a person's run, with the answers that were given to it. */
  readonly guardIn?: (run: Run) => Guard;
}

/** The guard for one request: its conversation's, if that is known. In doubt, each session gets the marks of all. */
export async function joinedGuard(gateway: JoiningGateway, sent: Sent | undefined): Promise<Calls> {
  const { ledger, owner, bare, credential, guardIn } = gateway;
  const joining = await joiningOf(ledger, owner, sent, Date.now());
  if (joining === undefined) return bare;
  const { sessions } = joining;
  const run = guardIn && joining.run;
  const guard = run ? guardIn(run) : bare;
  const sure = run !== undefined && joining.sure;
  const standing = sure ? [] : [(await standingSession(ledger, owner, Date.now(), credential)).id];
  const deciding = run ? [run.session] : standing;
  // An announced call is one that its conversation chose, so only its result could be another client's.
  const share = (from: readonly string[], to: readonly string[]) =>
    sure ? undefined : shareMarks(ledger, from, to, Date.now());
  const shared = async (act: () => Promise<Reply>): Promise<Reply> => {
    try {
      await share(sessions, deciding);
    } catch (error) {
      return guard.fail(error);
    }
    const reply = await act();
    try {
      await share(deciding, [...sessions, ...standing]);
      if (guard !== bare) await guard.close();
      return reply;
    } catch (error) {
      return reply.kind === "done" ? { ...reply, outcome: guard.withheld(error) } : guard.fail(error);
    }
  };
  return {
    call: (request, options) => shared(() => guard.call(request, options)),
    resume: (id, options) => shared(() => guard.resume(id, options)),
  };
}
