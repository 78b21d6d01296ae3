// MCP does not say which conversation a request is from. Where that is in doubt, every session that it may be from
// shares its marks with the session that decides it.
import { type Marks, NO_MARKS, UNSEEN } from "./marks.js";

/** What is known of where a gateway's request came from. */
export interface RequestOrigin {
  /** How many hooked sessions it may be from. */
  readonly candidates: number;
  /** Whether it is made in the run of a conversation whose hook announced it. */
  readonly joined: boolean;
  /** Whether it has the client's own id for the call. */
  readonly identified: boolean;
  /** How many other gateways its client runs on this ledger. */
  readonly peers: number;
  /** Whether its client also runs a gateway or hook on another ledger. */
  readonly elsewhere: boolean;
}

/** The joined run's session, the candidates, this gateway's standing session, or those of the client's other gateways. */
export type SessionGroup = "joined" | "candidates" | "standing" | "peers";

/** Each session in `to` gets the marks of every session in `from`, and these besides. */
export interface Share {
  readonly from: readonly SessionGroup[];
  readonly to: readonly SessionGroup[];
  readonly besides: Marks;
}

/** The marks that pass before a request is decided, and after it has ended. Undefined if none need to. */
export function sharingFor(origin: RequestOrigin): { before: Share; after: Share } | undefined {
  const { candidates, joined, identified, peers, elsewhere } = origin;
  if (joined) {
    if (identified && candidates === 1) return undefined;
    // A conversation's own session has already had the marks of each gateway that it called.
    return {
      before: { from: ["candidates"], to: ["joined"], besides: NO_MARKS },
      after: { from: ["joined"], to: ["candidates", "standing"], besides: NO_MARKS },
    };
  }
  if (candidates === 0 && peers === 0 && !elsewhere) return undefined;
  return {
    before: { from: ["candidates", "peers"], to: ["standing"], besides: elsewhere ? UNSEEN : NO_MARKS },
    after: { from: ["standing"], to: ["candidates", "peers"], besides: NO_MARKS },
  };
}

/** The hooked conversations that a request is compared with. */
export interface Senders {
  /** The sessions whose hooks announced such a call. */
  readonly announced: readonly string[];
  /** Whether this request claimed one of those announcements. */
  readonly claimed: boolean;
  /** The owner's open conversations. */
  readonly open: readonly { readonly session: string; readonly project: string; readonly key: string }[];
  /** The gateway's project. */
  readonly project: string;
  /** The keys of the conversations in the gateway's own client. */
  readonly inSameClient: readonly string[];
}

/** The sessions that a request may be from. If no announcement is its own, any of the same project or client. */
export function candidateSessions({ announced, claimed, open, project, inSameClient }: Senders): string[] {
  const near = claimed ? [] : open.filter((one) => one.project === project || inSameClient.includes(one.key));
  return [...new Set([...announced, ...near.map(({ session }) => session)])];
}
