import type { Call } from "./call.js";
import { type Grant, LOCAL, OPEN_WEB } from "./grant.js";

/** The hosts that something may reach. */
export type Reaching = Pick<Grant, "hosts">;

/** Whether a declaration lists this exact host. The keywords `local` and `open_web` are not host names. */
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
 * Whether an allowed host may be reached after its DNS lookup. `global` says whether each address is on the
 * public internet. A non-public address is allowed only for a host that every declaration lists by name.
 */
export function mayConnect(grants: readonly Reaching[], host: string, global: readonly boolean[]): boolean {
  return global.every(Boolean) || grants.every((grant) => namesHost(grant, host));
}
