// Issues codes and tokens for connections. The protocol is the library's; this file keeps what it hands over.
import { randomBytes } from "node:crypto";
import OAuth2Server from "@node-oauth/oauth2-server";
import { type Bearer, type Credentials, isGood } from "../../../auth/credentials.js";
import { sha256 } from "../../../core/base/digest.js";
import type { Ledger } from "../../../store/ledger.js";
import type { Credential } from "../../../store/people.js";
import { LONG_AGO, type OAuthToken } from "../../../store/server/oauth-tokens.js";

const CODE_SECONDS = 120;
const ACCESS_SECONDS = 3600;
/** For how long a used refresh token still works, since a client may refresh twice at once, or miss the answer. */
const REUSE_GRACE = 60_000;
const GRANTS = ["authorization_code", "refresh_token"];

/** The dependencies of the authorization server. */
export interface AuthorizationParts {
  readonly ledger: Ledger;
  readonly credentials: Credentials;
  readonly project: string;
  /** The address of the MCP endpoint, for which alone the tokens are good. */
  readonly resource: string;
  /** Revokes a connection, and records why. */
  readonly revoke: (connection: string, reason: string) => Promise<unknown>;
}

/** An authorization request whose client and redirect have been checked. */
export interface CheckedRequest {
  readonly client_id: string;
  readonly redirect_uri: string;
  readonly code_challenge: string;
}

/** A stored token, and the good connection that it stands for. */
interface Found {
  readonly token: OAuthToken;
  readonly connection: Credential;
}

/** An OAuth 2.1 authorization server. All its state is in the ledger, so any replica can take any step. */
export class AuthorizationServer {
  readonly #parts: AuthorizationParts;

  constructor(parts: AuthorizationParts) {
    this.#parts = parts;
  }

  /** Issues the code by which an app takes up a connection that a person has just made for it. */
  async codeFor(
    connection: Credential,
    { client_id, redirect_uri, code_challenge }: CheckedRequest,
  ): Promise<string> {
    const query = { response_type: "code", client_id, redirect_uri, code_challenge };
    const request = new OAuth2Server.Request({ method: "GET", headers: {}, query });
    const { authorizationCode } = await this.#library(connection, redirect_uri).authorize(
      request,
      new OAuth2Server.Response(),
      {
        authenticateHandler: { handle: () => connection },
        allowEmptyState: true,
      },
    );
    return authorizationCode;
  }

  /** Answers a request to the token endpoint. It throws only if the ledger fails. */
  async exchange(
    headers: Headers,
    { scope: _, ...body }: Record<string, string>,
  ): Promise<{ status: number; body: unknown }> {
    // A scope is left out above: what a connection may do is the person's choice, and no client's.
    const request = new OAuth2Server.Request({
      method: "POST",
      headers: Object.fromEntries(headers),
      query: {},
      body,
    });
    const response = new OAuth2Server.Response();
    try {
      await this.#library().token(request, response);
      return { status: 200, body: response.body };
    } catch (error) {
      if (!(error instanceof OAuth2Server.OAuthError)) throw error;
      if (error instanceof OAuth2Server.ServerError) throw error.inner ?? error;
      return { status: error.code, body: { error: error.name, error_description: error.message } };
    }
  }

  /** Authenticates an access token as its connection; undefined for any other secret. */
  async bearerOf(secret: string): Promise<Bearer | undefined> {
    const credential = (await this.#find("access", secret))?.connection;
    const starter = credential && (await this.#parts.credentials.principalOf(credential));
    return starter && { starter, credential };
  }

  /** Revokes a token (RFC 7009). Giving up the current refresh token ends the whole connection. */
  async giveUp(secret: string): Promise<void> {
    const access = await this.#find("access", secret);
    if (access) return this.#parts.ledger.oauthTokens.remove(access.token.digest);
    const refresh = await this.#find("refresh", secret);
    if (refresh?.token.used_at === null)
      await this.#parts.revoke(refresh.connection.id, "the app disconnected");
  }

  async #find(kind: OAuthToken["kind"], secret: string): Promise<Found | undefined> {
    const { ledger, project, resource } = this.#parts;
    if (!secret.startsWith(prefixOf(kind))) return undefined;
    const token = await ledger.oauthTokens.find(sha256(secret));
    if (token?.kind !== kind || token.resource !== resource || Date.now() >= token.expires_at)
      return undefined;
    const connection = await ledger.people.credential("id", token.credential);
    return connection?.project === project && isGood(connection, Date.now())
      ? { token, connection }
      : undefined;
  }

  /** The library, for one request. `consented` and `redirect` are given when it is to issue a code. */
  #library(consented?: Credential, redirect?: string): OAuth2Server {
    const { ledger, credentials, resource, revoke } = this.#parts;
    let found: Found | undefined;
    // A connection's refresh tokens all begin alike, so that one is known as reused however old it is.
    let family = newSecret("refresh");
    const present = async (kind: OAuthToken["kind"], secret: string) => {
      if (kind === "refresh") family = familyOf(secret);
      found = (await this.#find(kind, secret)) ?? (await this.#find(kind, family));
      if (found === undefined || (await credentials.principalOf(found.connection)) === undefined)
        return undefined;
      return { ...found.token, client: { id: found.token.client, grants: GRANTS }, user: found.connection };
    };
    const row = (kind: OAuthToken["kind"], secret: string, client: string, expires?: Date): OAuthToken => {
      const connection = consented ?? found?.connection;
      if (connection === undefined) throw new Error("a token needs a connection");
      const expires_at = expires?.getTime() ?? connection.expires_at;
      const unused = { created_at: Date.now(), used_at: null, redirect_uri: null, challenge: null };
      return {
        ...unused,
        digest: sha256(secret),
        kind,
        credential: connection.id,
        client,
        resource,
        expires_at,
      };
    };
    const model: OAuth2Server.AuthorizationCodeModel & OAuth2Server.RefreshTokenModel = {
      // The token endpoint needs no metadata: a code or token is bound to the id that it was issued to.
      getClient: async (id) => ({ id: sha256(id), grants: GRANTS, redirectUris: redirect ? [redirect] : [] }),
      generateAuthorizationCode: async () => newSecret("code"),
      generateAccessToken: async () => newSecret("access"),
      generateRefreshToken: async () => `${family}.${randomText()}`,
      async saveAuthorizationCode(code, client, user) {
        const bound = { redirect_uri: code.redirectUri, challenge: code.codeChallenge ?? null };
        await ledger.oauthTokens.add([
          { ...row("code", code.authorizationCode, client.id, code.expiresAt), ...bound },
        ]);
        return { ...code, client, user };
      },
      async getAuthorizationCode(authorizationCode) {
        const code = await present("code", authorizationCode);
        const [redirectUri, codeChallenge] = [code?.redirect_uri ?? "", code?.challenge ?? undefined];
        return (
          code && {
            ...code,
            authorizationCode,
            redirectUri,
            codeChallenge,
            expiresAt: new Date(code.expires_at),
          }
        );
      },
      revokeAuthorizationCode: async () =>
        found !== undefined && ledger.oauthTokens.use(found.token, Date.now()),
      async getRefreshToken(refreshToken) {
        const token = await present("refresh", refreshToken);
        return token && { ...token, refreshToken };
      },
      async revokeToken() {
        if (found === undefined) return false;
        const { token, connection } = found;
        if (token.used_at === null) await ledger.oauthTokens.use(token, Date.now());
        if (token.used_at === null || Date.now() - token.used_at <= REUSE_GRACE) return true;
        await revoke(connection.id, "a refresh token was used again, so it may have been stolen");
        return false;
      },
      async saveToken({ accessToken, accessTokenExpiresAt, refreshToken }, client, user) {
        const access = row("access", accessToken, client.id, accessTokenExpiresAt);
        const older = { ...row("refresh", family, client.id), used_at: LONG_AGO };
        await ledger.oauthTokens.add([
          access,
          row("refresh", refreshToken, client.id),
          ...(found?.token.kind === "code" ? [older] : []),
        ]);
        return { accessToken, accessTokenExpiresAt, refreshToken, client, user };
      },
      // `bearerOf` checks access tokens, in the server's one place for credentials.
      getAccessToken: async () => undefined,
    };
    return new OAuth2Server({
      model,
      requirePKCE: true,
      requireClientAuthentication: { authorization_code: false, refresh_token: false },
      authorizationCodeLifetime: CODE_SECONDS,
      accessTokenLifetime: ACCESS_SECONDS,
    });
  }
}

function prefixOf(kind: OAuthToken["kind"]): string {
  return `mastbound_${kind}_`;
}

function newSecret(kind: OAuthToken["kind"]): string {
  return prefixOf(kind) + randomText();
}

function randomText(): string {
  return randomBytes(32).toString("base64url");
}

function familyOf(refreshToken: string): string {
  return refreshToken.replace(/\..*/s, "");
}
