import { basename, dirname } from "node:path";
import type { OAuthTokens } from "@modelcontextprotocol/client";
import { ensureHome } from "../../../config/machine.js";
import { type Login, type LoginPlace, readLogins } from "../../../config/secrets/logins.js";
import { own } from "../../../core/gate/json.js";
import { takeExclusiveLock } from "../../../platform/exclusive-lock.js";
import { NotSent } from "../failures.js";

const MOST_REPLACED = 8;
/** A token is renewed this long before it expires, at most, so that it outlasts a short outage of its provider. */
const LONGEST_MARGIN = 5 * 60_000;

/** Another holder of the lock is waited for longer than a renewal can take. */
const LONGEST_WAIT = 40_000;

/**
 * Replaces a sign-in, or removes it, while no other process can. Providers take a rotated refresh token that is
 * used twice for a stolen one, and end the sign-in.
 */
export async function changeLogin(
  { file, name }: LoginPlace,
  change: (login: Login | undefined) => Promise<Login | undefined>,
): Promise<Login | undefined> {
  const { default: writeFile } = await import("write-file-atomic");
  ensureHome(dirname(file));
  const lock = await takeExclusiveLock(dirname(file), basename(file), LONGEST_WAIT);
  if (lock === undefined)
    throw new NotSent(`the sign-in to ${name} cannot be locked`, "Try again, and check the state folder.");
  try {
    const before = own(readLogins(file), name);
    const after = await change(before);
    if (after !== before)
      await writeFile(file, JSON.stringify({ ...readLogins(file), [name]: after }), { mode: 0o600 });
    return after;
  } finally {
    lock.release();
  }
}

/** The part of a sign-in that new tokens decide. */
export function tokenFields(tokens: OAuthTokens, before: Login | undefined, now: number) {
  const { access_token, refresh_token, expires_in } = tokens;
  const life = expires_in ? expires_in * 1000 : undefined;
  const old = before ? [before.access_token, before.refresh_token ?? [], before.replaced].flat() : [];
  return {
    access_token,
    refresh_token,
    scope: tokens.scope || before?.scope,
    refused_until: undefined,
    renew_at: life === undefined ? undefined : now + life - Math.min(life / 10, LONGEST_MARGIN),
    replaced: old
      .filter((token) => token !== access_token && token !== refresh_token)
      .slice(0, MOST_REPLACED),
  };
}
