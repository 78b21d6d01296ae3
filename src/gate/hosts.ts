import { type Grant, type Grants, LOCAL, OPEN_WEB } from "./grant.js";

/** Whether a declaration names this very host. The two words that stand for themselves name none. */
export function namesHost(grant: Grant, host: string): boolean {
  return host !== OPEN_WEB && host !== LOCAL && grant.hosts.includes(host);
}

/**
 * Whether an allowed host may be reached, now that it has been looked up. `global` says of each of its addresses
 * whether it lies on the public internet. Any other is only for a host that every declaration names.
 */
export function mayConnect(grants: Grants, host: string, global: readonly boolean[]): boolean {
  return global.every(Boolean) || grants.every((grant) => namesHost(grant, host));
}
