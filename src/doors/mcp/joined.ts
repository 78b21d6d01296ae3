import { withheld } from "../../core/call/observer.js";
import type { Run } from "../../core/chain/rows.js";
import { type SessionGroup, type Share, sharingFor } from "../../core/gate/sharing.js";
import { type GatewayCall, joiningOf, shareMarks } from "../../core/sessions/joining.js";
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
export async function joinedGuard(gateway: JoiningGateway, sent: GatewayCall | undefined): Promise<Calls> {
  const { ledger, owner, bare, credential, guardIn } = gateway;
  const peers = gateway.peers?.find() ?? NO_PEERS;
  const joining = await joiningOf(ledger, owner, sent, Date.now(), peers.conversations);
  const run = guardIn && joining?.run;
  const guard = run ? guardIn(run) : bare;
  const candidates = joining?.sessions ?? [];
  const sharing = sharingFor({
    candidates: candidates.length,
    joined: run !== undefined,
    identified: sent?.id !== undefined,
    peers: peers.gateways.length,
    elsewhere: peers.elsewhere,
  });
  if (sharing === undefined) return guard;
  const standingOf = async (one: SessionOwner) =>
    (await standingSession(ledger, one, Date.now(), credential)).id;
  // Looking up a standing session creates it, so the peers' are looked up only if they take part.
  const withPeers = Object.values(sharing).some(({ from, to }) => [...from, ...to].includes("peers"));
  const sessions = {
    joined: run ? [run.session] : [],
    candidates,
    standing: [await standingOf(owner)],
    peers: withPeers ? await Promise.all(peers.gateways.map(standingOf)) : [],
  };
  const idsOf = (groups: readonly SessionGroup[]) => groups.flatMap((group) => sessions[group]);
  const share = ({ from, to, besides }: Share) =>
    shareMarks(ledger, idsOf(from), idsOf(to), Date.now(), besides);
  const call: Calls["call"] = async (submission, options) => {
    try {
      await share(sharing.before);
    } catch (error) {
      return guard.fail(error);
    }
    const reply = await guard.call(submission, options);
    try {
      await share(sharing.after);
      return reply;
    } catch (error) {
      return reply.kind === "done" ? { ...reply, outcome: withheld(gateway, error) } : guard.fail(error);
    }
  };
  return { call };
}
