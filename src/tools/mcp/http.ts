import { type RequestId, StreamableHTTPClientTransport, type Transport } from "@modelcontextprotocol/client";
import type { Launch } from "../../config/integration.js";
import { MastboundError } from "../../core/base/errors.js";
import { sizeLimited, withNumbersMasked, withNumbersUnmasked } from "./bodies.js";
import { UNAUTHORIZED } from "./failures.js";
import { accessToken, tokenAfter } from "./oauth/tokens.js";

type HttpLaunch = Extract<Launch, { kind: "http" }>;

/** What the SDK would not tell its caller. */
export interface HttpEvents {
  /** A message has run past a limit, or is not UTF-8. */
  readonly onRefused: (error: MastboundError) => void;
  /** A request's stream has ended forever, with or without its answer. */
  readonly onStreamEnd: (id: RequestId) => void;
}

/** The transport to a Streamable HTTP server. */
export function httpTransport(launch: HttpLaunch, { onRefused, onStreamEnd }: HttpEvents): Transport {
  const transport: Transport = new StreamableHTTPClientTransport(new URL(launch.url), {
    requestInit: { headers: launch.headers },
    async fetch(target, init) {
      const response = await signedFetch(launch, target, withNumbersUnmasked(init));
      return withNumbersMasked(sizeLimited(response, onRefused), onRefused);
    },
  });
  const send = transport.send.bind(transport);
  transport.send = (message, options) => {
    if (!("method" in message && "id" in message)) return send(message, options);
    return send(message, { onRequestStreamEnd: () => onStreamEnd(message.id), ...options });
  };
  return transport;
}

/**
 * Sends a request with the sign-in's token. A server that rejects a token has not acted, so it retries once
 * with the next.
 */
async function signedFetch(
  { url, login }: HttpLaunch,
  target: string | URL,
  init?: RequestInit,
): Promise<Response> {
  // The SDK gives every request one signal, on which Node piles up listeners until it collects garbage, and warns.
  const signal = init?.signal && AbortSignal.any([init.signal]);
  const sendWith = async (token: string | undefined) => {
    const headers = new Headers(init?.headers);
    if (token !== undefined) headers.set("authorization", `Bearer ${token}`);
    // Not "error": with that, Node 20 and 22 stop heeding the signal at the next garbage collection.
    const response = await fetch(target, { ...init, headers, signal, redirect: "manual" });
    if (response.status < 300 || response.status >= 400) return response;
    // A redirect could take the call, and its credentials, to a host that nobody declared.
    await response.body?.cancel();
    const hint = "Give the integration the `url` that it redirects to, if you trust that.";
    throw new MastboundError("integration_down", "it answered with a redirect, which is not followed", hint);
  };
  const token = login && (await accessToken(login, url));
  const response = await sendWith(token);
  if (response.status !== UNAUTHORIZED || !login || token === undefined) return response;
  const next = await tokenAfter(token, login, url);
  if (next === undefined || next === token) return response;
  await response.body?.cancel();
  return sendWith(next);
}
