import { isLoopback, normalHost } from "../base/host-names.js";
import type { Json } from "../gate/json.js";

/** The most characters in a URL that is fetched. */
export const LONGEST_URL = 8000;

/** Where a fetch goes. The gate and the fetch both take it from here, so that they cannot disagree. */
export interface WebTarget {
  readonly url: URL;
  readonly host: string;
  /** Whether credentials may go there. Off this machine, another port may be another service. */
  readonly secure: boolean;
}

/** The target of an http or https URL that has no user name or password. */
export function webTarget(text: Json | undefined): WebTarget | undefined {
  const url = typeof text === "string" && text.length <= LONGEST_URL ? URL.parse(text) : null;
  if (url === null || !/^https?:$/.test(url.protocol) || url.username || url.password) return undefined;
  const host = normalHost(url.hostname);
  if (host === undefined) return undefined;
  return { url, host, secure: isLoopback(host) || (url.protocol === "https:" && url.port === "") };
}
