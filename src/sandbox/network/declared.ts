import { MastboundError } from "../../core/base/errors.js";
import { type HostGrant, reachesHost } from "../../core/gate/scope.js";
import { checkedLookup } from "./addresses.js";
import type { Denial, ProxyParts } from "./proxy.js";

const UNREACHED: Denial = { status: 502, reason: "that host could not be reached" };

/** For a process whose calls the gate has already judged as outbound: each connection need only keep to its hosts. */
export function declaredConnections(bounds: readonly HostGrant[]): ProxyParts["admit"] {
  return async ({ host }, carry) => {
    if (!bounds.every((bound) => reachesHost(bound, host)))
      return { status: 403, reason: "that host is not declared" };
    try {
      const lookup = await checkedLookup(bounds, host);
      await carry({ lookup, withdrawn: new AbortController().signal, recheck: async () => {} });
      return undefined;
    } catch (error) {
      return denialFor(error);
    }
  };
}

/** What a program is told of a connection that failed before it was made. */
export function denialFor(error: unknown): Denial {
  if (!(error instanceof MastboundError)) return UNREACHED;
  return { status: error.code === "not_allowed" ? 403 : 502, reason: error.message };
}
