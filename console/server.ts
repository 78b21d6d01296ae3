// Talking to the server. The secret is kept in localStorage, since a cookie would go to every port of this host.

import { MastboundError } from "../src/core/base/errors.js";
import { jsonText, parseJson } from "../src/core/base/json-text.js";
import type { Pulse } from "../src/doors/http/console/changes.js";
import { rememberPage, returnToPage } from "./address.js";
import { forgetUnsent } from "./unsent.js";

const SECRET = "mastbound-secret";

/** What went wrong, and what to do about it. */
export type Problem = Pick<MastboundError, "message" | "hint"> & {
  /** The field of the request that was refused, and why. */
  readonly field?: { readonly name: string; readonly cause: string };
};

/** How the server words a request that fails its schema: the part, the path in it, and the cause. */
const BAD_FIELD = /^the (?:body|query): (\w+)\S*: (.*)$/s;

/** Why a sign-in through the provider failed, by the code with which the server sent the browser back. */
const FAILED_SIGN_INS = new Map<string, Problem>([
  [
    "not_signed_in",
    { message: "the provider did not sign you in, or it took over 10 minutes", hint: "Try again." },
  ],
  [
    "not_allowed",
    {
      message: "your address is not verified, or belongs to no person on this server",
      hint: "Ask an admin to run `mastbound people add NAME --email ADDRESS`.",
    },
  ],
  ["too_many_tries", { message: "too many sign-ins have failed", hint: "Wait a minute." }],
  ["not_found", { message: "no OpenID Connect provider is set up", hint: "Sign in with a link." }],
]);
const BROKEN_SIGN_IN = { message: "signing in does not work at present", hint: "The server's log says why." };

/** Converts any thrown value to a `Problem`. */
export function problemOf(error: unknown): Problem {
  if (error instanceof MastboundError) return fieldProblem(error) ?? error;
  return {
    message: "the server cannot be reached",
    hint: "Check that it still runs. `mastbound console` starts one.",
  };
}

/** Rewords a schema's complaint for a person, who filled in a form and wrote no request. */
function fieldProblem({ message, hint }: MastboundError): Problem | undefined {
  const [, name, said] = BAD_FIELD.exec(message) ?? [];
  if (name === undefined || said === undefined) return undefined;
  const [cause, fix] = said === "is missing" ? ["is empty", "Fill it in."] : [said, hint];
  return { message: `the ${name.replaceAll("_", " ")} ${cause}`, hint: fix, field: { name, cause } };
}

/** This browser's credential, if it is signed in. */
export function storedSecret(): string | null {
  return localStorage.getItem(SECRET);
}

/** Tells of each signing in or out, in this tab or another. */
export function watchSecret(changed: () => void): () => void {
  addEventListener("storage", changed);
  return () => removeEventListener("storage", changed);
}

/** Sends a GET request to a console route. */
export async function get<T>(path: string): Promise<T> {
  return parseJson(await (await request(path, {})).text());
}

/** Sends to a console route, or to one of the public API by its whole path. */
export async function post<T>(path: string, body: object = {}): Promise<T> {
  return parseJson(await (await request(path, { method: "POST", body: jsonText(body) })).text());
}

/** The stream of changes, until it ends or the signal fires. */
export async function* pulses(signal: AbortSignal): AsyncGenerator<Pulse> {
  const reader = (await request("/changes", { signal })).body
    ?.pipeThrough(new TextDecoderStream())
    .getReader();
  let rest = "";
  for (let chunk = await reader?.read(); chunk?.done === false; chunk = await reader?.read()) {
    const lines = (rest + chunk.value).split("\n");
    rest = lines.pop() ?? "";
    for (const line of lines) yield parseJson(line);
  }
}

/** Signs in with the one-time link in the URL, or returns why sign-in failed. Both are first removed from the URL. */
export async function redeemLink(): Promise<Problem | undefined> {
  const fragment = new URLSearchParams(location.hash.slice(1));
  const link = fragment.get("link");
  const failed = fragment.get("failed");
  if (link === null && failed === null) return undefined;
  history.replaceState(null, "", location.pathname + location.search);
  if (failed !== null) return FAILED_SIGN_INS.get(failed) ?? BROKEN_SIGN_IN;
  try {
    const held = storedSecret() ?? undefined;
    localStorage.setItem(SECRET, (await post<{ secret: string }>("/sign-in", { link, held })).secret);
    returnToPage();
    return undefined;
  } catch (error) {
    return problemOf(error);
  }
}

/** Revokes this browser's credential, and forgets it even if the server cannot be told. */
export async function signOut(): Promise<void> {
  await Promise.allSettled([post("/sign-out")]);
  forgetUnsent();
  forgetSecret();
}

function forgetSecret(): void {
  localStorage.removeItem(SECRET);
  dispatchEvent(new Event("storage"));
}

async function request(path: string, init: RequestInit): Promise<Response> {
  const secret = path.startsWith("/sign-in") ? null : storedSecret();
  const headers = {
    "content-type": "application/json",
    ...(secret && { authorization: `Bearer ${secret}` }),
  };
  const response = await fetch(path.startsWith("/api/") ? path : `/api/console${path}`, { ...init, headers });
  if (response.ok) return response;
  if (response.status === 401 && secret !== null && secret === storedSecret()) {
    rememberPage();
    forgetSecret();
  }
  const { error } = await response.json();
  throw new MastboundError(error.code, error.message, error.hint);
}
