import type { Call } from "./call.js";
import { type Grant, LOCAL, OPEN_WEB } from "./grant.js";

/** The hosts that something may reach. */
export type Reaching = Pick<Grant, "hosts">;

/** Whether a declaration names this very host. The two words that stand for themselves name none. */
export function namesHost(grant: Reaching, host: string): boolean {
  return host !== OPEN_WEB && host !== LOCAL && grant.hosts.includes(host);
}

/** Whether a declaration covers a host, by its name or as part of the open web. */
export function reachesHost(grant: Reaching, host: string): boolean {
  return namesHost(grant, host) || grant.hosts.includes(OPEN_WEB);
}

/** The private source of a page that is fetched with credentials. Any other page is public. */
export function signedInSources({ signedIn = [] }: Grant, { host = "", secure }: Call): string[] {
  return secure && signedIn.includes(host) ? [`host:${host}`] : [];
}

/**
 * Whether an allowed host may be reached, now that it has been looked up. `global` says of each of its addresses
 * whether it lies on the public internet. Any other is only for a host that every declaration names.
 */
export function mayConnect(grants: readonly Reaching[], host: string, global: readonly boolean[]): boolean {
  return global.every(Boolean) || grants.every((grant) => namesHost(grant, host));
}
