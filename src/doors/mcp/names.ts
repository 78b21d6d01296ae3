import { sha256 } from "../../base/digest.js";

/** Clients allow about 64 characters, of which they spend up to 16 on a prefix of their own. */
const LONGEST = 48;
const DIGEST_LENGTH = 8;
const LOOKS_SHORTENED = new RegExp(`_[0-9a-f]{${DIGEST_LENGTH}}$`);

/** The tool that runs an approved call. It has no `__`, so no integration's tool can take its name. */
export const RESUME = "mastbound_resume";

/** The name that a client sees. It depends on these two names alone, and is legal in every client. */
export function exposedName(integration: string, name: string): string {
  const plain = `${integration}__${name}`;
  if (plain.length <= LONGEST && /^[\w-]+$/.test(plain) && !LOOKS_SHORTENED.test(plain)) return plain;
  const start = plain.replace(/[^\w-]/g, "_").slice(0, LONGEST - DIGEST_LENGTH - 1);
  return `${start}_${sha256(JSON.stringify(plain)).slice(0, DIGEST_LENGTH)}`;
}

/** The `INTEGRATION.TOOL` that a name would stand for, whether or not there is such a tool. */
export function meantName(exposed: string): string {
  return exposed.replace("__", ".");
}
