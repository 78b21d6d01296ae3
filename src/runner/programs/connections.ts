import type { Lookout } from "../../core/call/lookout.js";
import { type Outcome, textOutcome } from "../../core/ports.js";
import type { Guard } from "../../host/guard.js";
import { checkedLookup } from "../../sandbox/network/addresses.js";
import { denialFor } from "../../sandbox/network/declared.js";
import type { Denial, ProxyParts } from "../../sandbox/network/proxy.js";

/** Makes each connection through a proxy a call. Its act is the connection's whole life, lookup included. */
export function gatedConnections(
  guard: Pick<Guard, "call">,
  lookout: Lookout,
  onClosed: (host: string, reason: string) => void,
): ProxyParts["admit"] {
  return async ({ host, port }, carry) => {
    const request = { kind: "host", name: host, args: { port } } as const;
    let denial: Denial | undefined;
    const reply = await guard.call(request, {
      async perform(_, __, { marks }): Promise<Outcome> {
        const leave = new AbortController();
        const close = (reason: string) => {
          if (!leave.signal.aborted) onClosed(host, reason);
          leave.abort(reason);
        };
        const unwatch = lookout.watch({ request, marks, close });
        try {
          const { grants } = await lookout.look();
          leave.signal.throwIfAborted();
          const lookup = await checkedLookup(grants, host);
          const recheck = async () => void (await lookout.look());
          const { sent, received } = await carry({ lookup, withdrawn: leave.signal, recheck });
          const carried = `${sent} bytes were sent and ${received} received`;
          if (!leave.signal.aborted) return textOutcome(carried);
          return { kind: "lost", reason: `it was closed after ${carried}: ${leave.signal.reason}` };
        } catch (error) {
          denial = leave.signal.aborted ? { status: 403, reason: leave.signal.reason } : denialFor(error);
          return { kind: "lost", reason: denial.reason, undone: true };
        } finally {
          unwatch();
        }
      },
    });
    return "reason" in reply ? { status: 403, reason: reply.reason } : denial;
  };
}
