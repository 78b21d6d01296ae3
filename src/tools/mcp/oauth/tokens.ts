import {
  OAuthError,
  OAuthErrorCode,
  refreshAuthorization,
  specTypeSchemas,
} from "@modelcontextprotocol/client";
import { type Login, type LoginPlace, loginFor } from "../../../config/secrets/logins.js";
import { sha256 } from "../../../core/base/digest.js";
import { MastboundError } from "../../../core/base/errors.js";
import { providerFetch } from "./provider.js";
import { changeLogin, tokenFields } from "./store.js";

/** The answers after which a refresh token will never work again. */
const FINAL: readonly string[] = [
  OAuthErrorCode.InvalidGrant,
  OAuthErrorCode.InvalidClient,
  OAuthErrorCode.UnauthorizedClient,
  OAuthErrorCode.UnsupportedGrantType,
];

/** The access token for this exact URL, renewed if it is due. It is read each time, since processes share it. */
export async function accessToken(place: LoginPlace, url: string): Promise<string | undefined> {
  const login = loginFor(place, url);
  if (login === undefined) return undefined;
  const due = login.refresh_token !== undefined && Date.now() >= (login.renew_at ?? Number.POSITIVE_INFINITY);
  return due ? tokenAfter(login.access_token, place, url) : login.access_token;
}

/** The token that follows a spent one: another process's, if it came first, and otherwise a new one. */
export async function tokenAfter(spent: string, place: LoginPlace, url: string): Promise<string | undefined> {
  const isOurs = (login: Login | undefined): login is Login => login?.url === sha256(url);
  const login = await changeLogin(place, async (stored) =>
    isOurs(stored) && stored.access_token === spent ? refreshed(stored, url) : stored,
  );
  return isOurs(login) ? login.access_token : undefined;
}

/** The provider's metadata, in the SDK's form. */
function metadataOf({ metadata }: Login) {
  const checked = specTypeSchemas.OAuthMetadata["~standard"].validate(metadata);
  return checked.issues ? undefined : checked.value;
}

async function refreshed(login: Login, url: string): Promise<Login> {
  const { issuer, client, refresh_token, resource, access_token } = login;
  if (refresh_token === undefined) return login;
  try {
    const tokens = await refreshAuthorization(issuer, {
      metadata: metadataOf(login),
      clientInformation: client,
      refreshToken: refresh_token,
      resource,
      fetchFn: providerFetch(url),
    });
    return { ...login, ...tokenFields(tokens, login, Date.now()) };
  } catch (error) {
    if (error instanceof OAuthError && FINAL.includes(error.code))
      return { ...login, ...tokenFields({ access_token, token_type: "Bearer" }, login, Date.now()) };
    // The provider's own words are left out, since they may quote the token.
    throw new MastboundError(
      "integration_down",
      "its provider did not renew the sign-in",
      "Try again later.",
    );
  }
}
