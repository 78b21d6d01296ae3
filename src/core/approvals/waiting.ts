import { setTimeout as sleep } from "node:timers/promises";
import type { Approval } from "../chain/rows.js";
import type { LedgerReader } from "../ledger.js";

const POLL = 150;

/** A pending approval. With `answers`, the count of answers in its run, an answer to another approval ends the wait too. */
interface Awaited {
  readonly approval: string;
  readonly expires_at: number;
  readonly answers?: number;
}

interface Wait {
  readonly clock: () => number;
  readonly deadline?: number;
  readonly signals: readonly (AbortSignal | undefined)[];
  /** Notified of a failed read, after which the wait goes on. Without it, the failure is thrown. */
  readonly onFailure?: (error: unknown) => void;
}

/**
 * Waits until an approval is answered or expires, and returns its stored status. Returns undefined if the deadline
 * passes or a signal fires first. It polls the ledger, since the answer may be given in any process.
 */
export async function awaitApproval(
  ledger: Pick<LedgerReader, "approvalPulse">,
  { approval, expires_at, answers }: Awaited,
  { clock, deadline = Infinity, signals, onFailure }: Wait,
): Promise<Approval["status"] | undefined> {
  while (clock() < deadline) {
    await sleep(POLL);
    const reading = ledger
      .approvalPulse(approval)
      .then((found) => found ?? ({ status: "void", answers } as const));
    const pulse = await (onFailure ? reading.catch(onFailure) : reading);
    if (signals.some((signal) => signal?.aborted)) return undefined;
    if (!pulse) continue;
    const otherAnswer = answers !== undefined && pulse.answers !== answers;
    if (pulse.status !== "pending" || otherAnswer || clock() >= expires_at) return pulse.status;
  }
  return undefined;
}
