// Where a host really is. A lookup is itself a way out, so nothing here may run before the gate has allowed the host.
import type { LookupAddress } from "node:dns";
import { lookup } from "node:dns/promises";
import { isIP, type LookupFunction } from "node:net";
import { networkInterfaces } from "node:os";
import ipaddr from "ipaddr.js";
import { MastboundError } from "../../core/base/errors.js";
import { type HostGrant, mayConnect } from "../../core/gate/scope.js";

/** Finds every address of a name. */
export type Resolver = (name: string) => Promise<readonly LookupAddress[]>;

/** The system's own resolver. */
export const systemResolver: Resolver = (name) => lookup(name, { all: true });

/** Whether an address lies on the public internet, and is not one of this machine's own. */
export function isGlobal(address: string, own: readonly string[] = ownAddresses()): boolean {
  if (isIP(address) === 0) return false;
  // Not `process`, which unwraps a mapped address: that is refused whatever it wraps.
  const parsed = ipaddr.parse(address);
  // The library calls all that it has no name for unicast, but only this part of IPv6 is routed.
  if (parsed.kind() === "ipv6" && !parsed.match(ipaddr.parseCIDR("2000::/3"))) return false;
  const isOwn = own.some((mine) => ipaddr.parse(mine).toString() === parsed.toString());
  return parsed.range() === "unicast" && !isOwn;
}

/**
 * Looks up an allowed host, once, and has the gate check every address. `host` is as `normalHost` gives it.
 * The result is for the `lookup` option of `net.connect`, which then reaches those addresses and no others.
 * It throws `not_allowed` if the gate refuses them, and `not_found` if there are none.
 */
export async function checkedLookup(
  grants: readonly HostGrant[],
  host: string,
  resolve: Resolver = systemResolver,
): Promise<LookupFunction> {
  const name = socketHost(host);
  const family = isIP(name);
  const found = family === 0 ? [...(await resolve(name).catch(() => []))] : [{ address: name, family }];
  const [first] = found;
  if (first === undefined) {
    throw new MastboundError("not_found", "that host has no address", "Check its spelling.");
  }
  const own = ownAddresses();
  const global = found.map(({ address }) => isGlobal(address, own));
  if (!mayConnect(grants, host, global)) {
    const message = "that host is not on the public internet, and the declaration does not name it";
    throw new MastboundError("not_allowed", message, "A person can add that exact host under hosts.");
  }
  return (_, { all }, answer) =>
    process.nextTick(() => (all ? answer(null, found) : answer(null, first.address, first.family)));
}

/** A host as `net.connect` takes it: an IPv6 address loses its brackets. */
export function socketHost(host: string): string {
  return host.replace(/^\[(.*)\]$/, "$1");
}

function ownAddresses(): string[] {
  return Object.values(networkInterfaces()).flatMap((each = []) => each.map(({ address }) => address));
}
