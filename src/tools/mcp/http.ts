import { type RequestId, StreamableHTTPClientTransport, type Transport } from "@modelcontextprotocol/client";
import type { Launch } from "../../config/integration.js";
import { sizeLimited } from "./bodies.js";
import { UNAUTHORIZED } from "./failures.js";
import { accessToken, tokenAfter } from "./oauth/tokens.js";

type HttpLaunch = Extract<Launch, { kind: "http" }>;

/** What the SDK would not tell its caller. */
export interface HttpEvents {
  /** A message has run past the size limit. */
  readonly onTooLarge: () => void;
  /** A request's stream has ended for good, with or without its answer. */
  readonly onStreamEnd: (id: RequestId) => void;
}

/** The transport to a Streamable HTTP server. */
export function httpTransport(launch: HttpLaunch, { onTooLarge, onStreamEnd }: HttpEvents): Transport {
  const transport: Transport = new StreamableHTTPClientTransport(new URL(launch.url), {
    requestInit: { headers: launch.headers },
    fetch: async (target, init) => sizeLimited(await signedFetch(launch, target, init), onTooLarge),
  });
  const send = transport.send.bind(transport);
  transport.send = (message, options) => {
    if (!("method" in message && "id" in message)) return send(message, options);
    return send(message, { onRequestStreamEnd: () => onStreamEnd(message.id), ...options });
  };
  return transport;
}

/** A server that turns a token down has not acted, so the request is sent once more with the next token. */
async function signedFetch(
  { url, login }: HttpLaunch,
  target: string | URL,
  init?: RequestInit,
): Promise<Response> {
  const sendWith = (token: string | undefined) => {
    const headers = new Headers(init?.headers);
    if (token !== undefined) headers.set("authorization", `Bearer ${token}`);
    // A redirect could take the call, and its credentials, to a host that nobody declared.
    return fetch(target, { ...init, headers, redirect: "error" });
  };
  const token = login && (await accessToken(login, url));
  const response = await sendWith(token);
  if (response.status !== UNAUTHORIZED || !login || token === undefined) return response;
  const next = await tokenAfter(token, login, url);
  if (next === undefined || next === token) return response;
  await response.body?.cancel();
  return sendWith(next);
}
