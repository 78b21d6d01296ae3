import { withheld } from "../../core/call/observer.js";
import type { Run } from "../../core/chain/rows.js";
import { NO_MARKS } from "../../core/gate/marks.js";
import { UNSEEN } from "../../core/sessions/conversations.js";
import { joiningOf, type Sent, shareMarks } from "../../core/sessions/joining.js";
import { type SessionOwner, standingSession } from "../../core/sessions/sessions.js";
import type { Guard } from "../../host/guard.js";
import { NO_PEERS, type Peers } from "../../host/peers.js";
import type { Ledger } from "../../store/ledger.js";

/** The guard methods that a gateway uses. */
export type Calls = Pick<Guard, "call">;

/** A gateway whose client may have hooks, which know the conversation that a request is from. */
export interface JoiningGateway {
  readonly ledger: Ledger;
  readonly owner: SessionOwner;
  /** The guard of its standing session. */
  readonly bare: Guard;
  readonly onFailure: (error: unknown) => void;
  /** The credential that its standing session follows. */
  readonly credential?: string;
  /** Left out for a credential, which must not act in a person's run, with the answers that were given to it. */
  readonly guardIn?: (run: Run) => Guard;
  /** What else its client runs, if it is a process that the client started. */
  readonly peers?: Peers;
}

/**
 * Returns the guard for one request: its conversation's, if known. If unsure, the candidate sessions share
 * their marks.
 */
export async function joinedGuard(gateway: JoiningGateway, sent: Sent | undefined): Promise<Calls> {
  const { ledger, owner, bare, credential, guardIn } = gateway;
  const peers = gateway.peers?.find() ?? NO_PEERS;
  const joining = await joiningOf(ledger, owner, sent, Date.now(), peers.conversations);
  if (joining === undefined && peers.gateways.length === 0 && !peers.elsewhere) return bare;
  const run = guardIn && joining?.run;
  const guard = run ? guardIn(run) : bare;
  const sure = run !== undefined && joining?.sure;
  const standingOf = async (one: SessionOwner) =>
    (await standingSession(ledger, one, Date.now(), credential)).id;
  const standing = sure ? [] : [await standingOf(owner)];
  // A conversation's own session has had the marks of each gateway that it called.
  const beside = run ? [] : await Promise.all(peers.gateways.map(standingOf));
  const unknown = !run && peers.elsewhere ? UNSEEN : NO_MARKS;
  const sessions = [...(joining?.sessions ?? []), ...beside];
  const deciding = run ? [run.session] : standing;
  // An announced call is one that its conversation chose, so only its result could be another client's.
  const share = (from: readonly string[], to: readonly string[], besides = NO_MARKS) =>
    sure ? undefined : shareMarks(ledger, from, to, Date.now(), besides);
  const call: Calls["call"] = async (submission, options) => {
    try {
      await share(sessions, deciding, unknown);
    } catch (error) {
      return guard.fail(error);
    }
    const reply = await guard.call(submission, options);
    try {
      await share(deciding, [...sessions, ...standing]);
      return reply;
    } catch (error) {
      return reply.kind === "done" ? { ...reply, outcome: withheld(gateway, error) } : guard.fail(error);
    }
  };
  return { call };
}
