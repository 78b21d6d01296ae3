import type { Revalidator } from "../../core/call/revalidator.js";
import { type Outcome, textOutcome } from "../../core/ports.js";
import { checkedLookup } from "../../sandbox/network/addresses.js";
import { denialFor } from "../../sandbox/network/declared.js";
import type { Denial, ProxyParts } from "../../sandbox/network/proxy.js";
import type { WatchedCalls } from "./calls.js";

type Carry = Parameters<ProxyParts["admit"]>[1];

/** How a connection ended, for the ledger. If it was never made, also what the program is told. */
interface Ended {
  readonly outcome: Outcome;
  readonly denial?: Denial;
}

/** Puts each proxy connection to the gate as a call, which lasts from the DNS lookup until the connection closes. */
export function gatedConnections(
  calls: Pick<WatchedCalls, "call" | "report">,
  revalidator: Revalidator,
  onClosed: (host: string, reason: string) => void,
): ProxyParts["admit"] {
  return async ({ host, port }, carry) => {
    const request = { kind: "host", name: host, args: { port } } as const;
    const reply = await calls.call(request);
    if (reply.kind === "done") throw new Error("the guard has no act for a connection");
    if (reply.kind !== "go_ahead") return { status: 403, reason: reply.reason };
    const leave = new AbortController();
    leave.signal.addEventListener("abort", () => onClosed(host, leave.signal.reason));
    const unwatch = revalidator.watch({
      request,
      marks: reply.marks,
      close: (reason) => leave.abort(reason),
    });
    const { outcome, denial } = await connect(host, revalidator, carry, leave.signal).finally(unwatch);
    await calls.report(reply, outcome);
    return denial;
  };
}

/** Carries an allowed connection until it ends or is `withdrawn`. It does not throw. */
async function connect(
  host: string,
  revalidator: Revalidator,
  carry: Carry,
  withdrawn: AbortSignal,
): Promise<Ended> {
  try {
    const { grants } = await revalidator.look();
    withdrawn.throwIfAborted();
    const lookup = await checkedLookup(grants, host);
    const recheck = async () => void (await revalidator.look());
    const { sent, received } = await carry({ lookup, withdrawn, recheck });
    const carried = `${sent} bytes were sent and ${received} received`;
    if (!withdrawn.aborted) return { outcome: textOutcome(carried) };
    return { outcome: { kind: "lost", reason: `it was closed after ${carried}: ${withdrawn.reason}` } };
  } catch (error) {
    const denial: Denial = withdrawn.aborted ? { status: 403, reason: withdrawn.reason } : denialFor(error);
    return { outcome: { kind: "lost", reason: denial.reason, undone: true }, denial };
  }
}
