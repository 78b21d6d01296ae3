// Signing in to a remote integration, and out again. The protocol is the SDK's.
import { randomUUID } from "node:crypto";
import {
  auth,
  extractWWWAuthenticateParams,
  type OAuthClientProvider,
  type OAuthDiscoveryState,
  type OAuthTokens,
  type StoredOAuthClientInformation,
} from "@modelcontextprotocol/client";
import type { Integration } from "../../../config/integration.js";
import type { Login, LoginPlace } from "../../../config/secrets/logins.js";
import { jsonObject } from "../../../config/values.js";
import { sha256 } from "../../../core/base/digest.js";
import { MastboundError, messageOf } from "../../../core/base/errors.js";
import { redactText, type Secrets } from "../../../core/chain/redaction.js";
import { checkAddress, providerFetch } from "./provider.js";
import { listenForRedirect } from "./redirect.js";
import { changeLogin, tokenFields } from "./store.js";

/** How a person wants to sign in. */
export interface LoginOptions {
  /** A client that is registered already. Without one, Mastbound registers itself. */
  readonly client?: Login["client"];
  readonly scope?: string;
  /** The redirect's port, or 0 for any. */
  readonly port: number;
  /** Shows the person the address at which to sign in. */
  readonly show: (url: string) => void;
}

/** What the SDK hands over, step by step. */
interface LoginProgress {
  client?: StoredOAuthClientInformation;
  discovery?: OAuthDiscoveryState;
  resource?: string;
  verifier?: string;
  tokens?: OAuthTokens;
}

/** Signs in, and keeps the tokens. An earlier sign-in stays until the new one has worked. */
export async function logIn(
  integration: Integration,
  secrets: Secrets,
  options: LoginOptions,
): Promise<Login> {
  const { url, headers, place } = remoteOf(integration);
  const fetchFn = providerFetch(url);
  const state = randomUUID();
  const redirect = await listenForRedirect(options.port, state);
  const gathered: LoginProgress = { client: options.client };
  const show = (address: URL) => {
    checkAddress(address, url);
    options.show(address.href);
  };
  const client = clientOf(gathered, redirect.url, state, show);
  try {
    const { resourceMetadataUrl, scope } = await challengeOf(url, headers);
    const flow = { serverUrl: url, resourceMetadataUrl, scope: options.scope ?? scope, fetchFn };
    await auth(client, flow);
    const answer = await redirect.answer();
    const authorizationCode = answer.get("code");
    if (authorizationCode === null) throw new Error("it was declined");
    await auth(client, { ...flow, authorizationCode, iss: answer.get("iss") ?? undefined });
    const login = loginOf(gathered, url);
    await changeLogin(place, async () => login);
    return login;
  } catch (cause) {
    if (cause instanceof MastboundError) throw cause;
    throw new MastboundError(
      "integration_down",
      `the sign-in to ${place.name} failed: ${redactText(messageOf(cause), secrets).slice(0, 300)}`,
      "Run it again. If the provider does not register clients itself, register one and give --client-id.",
    );
  } finally {
    redirect.close();
  }
}

/** Forgets a sign-in, and says whether there was one. */
export async function logOut(place: LoginPlace): Promise<boolean> {
  let found = false;
  await changeLogin(place, async (login) => {
    found = login !== undefined;
    return undefined;
  });
  return found;
}

function remoteOf({ name, launch }: Integration) {
  if (launch instanceof MastboundError) throw launch;
  if (launch.kind === "http" && launch.login)
    return { url: launch.url, headers: launch.headers, place: launch.login };
  throw launch.kind === "http"
    ? new MastboundError("bad_input", `${name} has an Authorization header`, "Remove it to sign in instead.")
    : new MastboundError(
        "bad_input",
        `${name} is a command`,
        "Only an integration with a url is signed in to.",
      );
}

/** Sends an unauthenticated request, since a server's refusal says where its metadata is and which scope it wants. */
async function challengeOf(url: string, headers: Readonly<Record<string, string>>) {
  const response = await providerFetch(url)(url, {
    method: "POST",
    headers: {
      ...headers,
      "content-type": "application/json",
      accept: "application/json, text/event-stream",
    },
    body: JSON.stringify({ jsonrpc: "2.0", id: 0, method: "ping" }),
  });
  await response.body?.cancel();
  return extractWWWAuthenticateParams(response);
}

function clientOf(
  gathered: LoginProgress,
  redirectUrl: string,
  state: string,
  redirectToAuthorization: (address: URL) => void,
): OAuthClientProvider {
  const keep = (part: LoginProgress) => void Object.assign(gathered, part);
  return {
    redirectUrl,
    clientMetadata: {
      client_name: "Mastbound",
      redirect_uris: [redirectUrl],
      response_types: ["code"],
      // Many providers give a refresh token only to a client that registered this grant.
      grant_types: ["authorization_code", "refresh_token"],
      token_endpoint_auth_method: "none",
    },
    sdkLogger: {},
    state: () => state,
    redirectToAuthorization,
    clientInformation: () => gathered.client,
    saveClientInformation: (client) => keep({ client }),
    discoveryState: () => gathered.discovery,
    saveDiscoveryState: (discovery) => keep({ discovery }),
    saveResourceUrl: (resource) => keep({ resource }),
    codeVerifier: () => gathered.verifier ?? "",
    saveCodeVerifier: (verifier) => keep({ verifier }),
    tokens: () => undefined,
    saveTokens: (tokens) => keep({ tokens }),
  };
}

function loginOf({ client, discovery, resource, tokens }: LoginProgress, url: string): Login {
  if (!client || !discovery || !tokens) throw new Error("it gave no token");
  return {
    url: sha256(url),
    issuer: discovery.authorizationServerUrl,
    metadata: jsonObject.optional().parse(discovery.authorizationServerMetadata),
    resource,
    client,
    ...tokenFields(tokens, undefined, Date.now()),
  };
}
