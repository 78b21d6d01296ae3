import { generateKeyPairSync } from "node:crypto";
import { once } from "node:events";
import { createServer, request } from "node:http";
import Provider from "oidc-provider";
import { describe, expect, onTestFinished, test } from "vitest";
import { loadProject } from "../../src/config/project.js";
import { inChromium, sees } from "../console/browser.js";
import { lacks } from "../support/programs.js";
import { project } from "../support/project.js";
import { served } from "../support/server.js";

const SECRET = "the-client-s3cret";
const KEY = generateKeyPairSync("rsa", { modulusLength: 2048 }).privateKey.export({ format: "jwk" });
const ACCOUNTS = {
  kim: { email: "Kim@Acme.example", email_verified: true },
  unverified: { email: "kim@acme.example", email_verified: false },
  silent: { email: "kim@acme.example" },
  lookalike: { email: "\u212Aim@acme.example", email_verified: true },
  entra: { email: "kim@acme.example", xms_edov: true },
  entraText: { email: "kim@acme.example", xms_edov: "1" },
  entraUnverified: { email: "kim@acme.example", xms_edov: false },
  entraUnverifiedText: { email: "kim@acme.example", xms_edov: "0" },
  denied: { email: "kim@acme.example", xms_edov: true, email_verified: false },
  stranger: { email: "eve@evil.example", email_verified: true },
};
const oidcFor = (issuer) => ({ issuer, client_id: "mastbound", client_secret: "${OIDC_SECRET}" });

/** A real provider on loopback, and a server that trusts it. Only the provider's login form is left out. */
async function federation({ secret = SECRET, inIdToken = false, url = undefined } = {}) {
  const http = createServer();
  await once(http.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => http.close().closeAllConnections());
  const issuer = `http://127.0.0.1:${http.address().port}`;
  const made = project({ "mastbound.yaml": { server: { url, oidc: oidcFor(issuer) } } });
  made.env.OIDC_SECRET = secret;
  const server = await served(made);
  await server.directory.save({ name: "kim", role: "editor", email: "kim@acme.example" }, Date.now());
  const provider = new Provider(issuer, {
    clients: [
      { client_id: "mastbound", client_secret: SECRET, redirect_uris: [`${server.url}/auth/oidc/callback`] },
    ],
    jwks: { keys: [KEY] },
    cookies: { keys: ["for tests"] },
    claims: { email: ["email", "email_verified", "xms_edov"] },
    conformIdTokenClaims: !inIdToken,
    pkce: { required: () => true },
    features: { devInteractions: { enabled: false } },
    ttl: { Interaction: 600, Session: 600, Grant: 600, AccessToken: 600, IdToken: 600 },
    findAccount: (_, sub) => ({ accountId: sub, claims: () => ({ sub, ...ACCOUNTS[sub] }) }),
  });
  const answer = provider.callback();
  http.on("request", async (incoming, outgoing) => {
    if (!incoming.url.startsWith("/interaction/")) return answer(incoming, outgoing);
    const accountId = incoming.headers["x-account"];
    const grant = new provider.Grant({ accountId, clientId: "mastbound" });
    grant.addOIDCScope("openid email");
    await provider.interactionFinished(incoming, outgoing, {
      login: { accountId },
      consent: { grantId: await grant.save() },
    });
  });
  return { ...server, made };
}

/** A browser, as far as redirects and cookies go. */
function browser(account) {
  const jar = new Map();
  const visit = async (url) => {
    const cookie = [...jar].map((pair) => pair.join("=")).join("; ");
    const response = await fetch(url, { redirect: "manual", headers: { cookie, "x-account": account } });
    for (const line of response.headers.getSetCookie()) jar.set(...line.split(";")[0].split("="));
    const location = response.headers.get("location");
    return {
      status: response.status,
      text: await response.text(),
      next: location && new URL(location, url).href,
    };
  };
  /** Follows redirects up to the callback, which it gives. */
  const begin = async (url, query = "", change = (next) => next) => {
    let next = `${url}/auth/oidc/start${query}`;
    while (!next.startsWith(`${url}/auth/oidc/callback`)) next = change((await visit(next)).next);
    return next;
  };
  return { visit, begin, signIn: async (url, query = "") => visit(await begin(url, query)) };
}

test.each([false, true])(
  "a person whom an admin added signs in, once (claims in the ID token: %s)",
  async (inIdToken) => {
    const { url, anonymous, client } = await federation({ inIdToken });
    expect((await anonymous("/api/console/sign-in/methods")).body).toEqual({ oidc: true });
    const { begin, visit } = browser("kim");
    const callback = await begin(url, "?next=/approvals/a_1");
    const [page, link] = (await visit(callback)).next.split("#link=");
    expect(page).toBe(`${url}/approvals/a_1`);
    const { secret } = (await anonymous("/api/console/sign-in", { link })).body;
    expect((await client(secret)("/api/console/me")).body).toMatchObject({
      name: "kim",
      role: "editor",
      via: "person",
    });
    expect((await visit(callback)).status).toBe(401);
  },
);

test("nobody signs in whose address is not verified, or is not one that an admin gave", async () => {
  const { url } = await federation();
  for (const account of ["unverified", "silent", "lookalike", "stranger"])
    expect(await browser(account).signIn(url), account).toMatchObject({ status: 403, next: null });
});

test("Entra ID's xms_edov stands in for email_verified, and the log says how to get it", async () => {
  const { url, logged } = await federation({ inIdToken: true });
  for (const account of ["entra", "entraText"])
    expect((await browser(account).signIn(url)).next, account).toContain("#link=");
  for (const account of ["entraUnverified", "entraUnverifiedText", "denied", "silent"])
    expect((await browser(account).signIn(url)).status, account).toBe(403);
  expect(logged.at(-1)).toContain("add the optional claims email and xms_edov");
});

test("a sign-in is bound to the browser that began it, by its state, its verifier and its nonce", async () => {
  const { url } = await federation();
  const [kim, other] = [browser("kim"), browser("stranger")];
  const callback = new URL(await kim.begin(url));
  expect((await browser("kim").visit(callback)).status).toBe(401);
  const theirs = new URL(await other.begin(url));
  expect((await other.visit(callback)).status).toBe(401);
  theirs.searchParams.set("code", callback.searchParams.get("code"));
  expect((await other.visit(theirs)).status).toBe(401);
  const changed = await kim.begin(url, "", (next) => next.replace(/nonce=\w+/, "nonce=another"));
  expect((await kim.visit(changed)).status).toBe(401);
});

test("another process finishes what one began, and the browser is sent to no other site", async () => {
  const { url, made } = await federation();
  const { begin, visit } = browser("kim");
  const callback = await begin(url, "?next=//evil.example");
  made.write("mastbound.yaml", {
    server: { ...loadProject(made.config, made.machine).settings.server, url },
  });
  const replica = await served(made);
  expect((await visit(callback.replace(url, replica.local))).next).toMatch(`${url}/#link=`);
});

test("failed sign-ins are limited, and behind a proxy they are counted for each client", async () => {
  const tries = async (server, address) => {
    const headers = { "x-forwarded-for": `203.0.113.9, ${address}` };
    const one = () =>
      new Promise((resolve) =>
        request(`${server.local}/auth/oidc/callback`, { headers }, (reply) =>
          resolve(reply.resume().statusCode),
        ).end(),
      );
    return (await Promise.all(Array.from({ length: 12 }, one))).filter((status) => status !== 429).length;
  };
  const [direct, proxied] = [await federation(), await federation({ url: "https://gate.example" })];
  expect([await tries(direct, "192.0.2.1"), await tries(direct, "192.0.2.2")]).toEqual([10, 0]);
  expect([await tries(proxied, "192.0.2.1"), await tries(proxied, "192.0.2.2")]).toEqual([10, 10]);
});

test("a wrong client secret is explained in the log alone, and counts among the secrets", async () => {
  const { url, logged, service } = await federation({ secret: "a-wrong-s3cret" });
  const { status, text } = await browser("kim").signIn(url);
  expect([status, text.includes("invalid_client")]).toEqual([401, false]);
  expect(logged.join()).toContain("invalid_client");
  expect(service.project().secrets.get("OIDC_SECRET")).toBe("a-wrong-s3cret");
});

test("with no provider there is no such way in, and one that is unsafe is a mistake in the config", async () => {
  const made = project({ "mastbound.yaml": {} });
  const { anonymous } = await served(made);
  expect((await anonymous("/api/console/sign-in/methods")).body).toEqual({ oidc: false });
  expect((await anonymous("/auth/oidc/start")).status).toBe(404);
  for (const [oidc, cause] of [
    [oidcFor("http://id.example"), /not encrypted/],
    [{ ...oidcFor("https://id.example"), client_secret: SECRET }, /would be committed/],
  ]) {
    made.write("mastbound.yaml", { server: { oidc } });
    expect(() => loadProject(made.config, made.machine)).toThrow(cause);
  }
});

describe.skipIf(lacks("chromium"))("in Chromium", () => {
  const { open } = inChromium();

  test("the console's button signs a person in through the provider, at the page that they asked for", async () => {
    const { url } = await federation();
    const asked = `${url}/drafts/refunds%2Fpolicy?v=1.2`;
    const tab = await open(asked, { extraHTTPHeaders: { "x-account": "kim" } });
    await tab.getByRole("link", { name: "Sign in with your organisation" }).click();
    await sees(tab, "kim · editor");
    expect(tab.url()).toBe(asked);
  });

  test("a failed sign-in leads back to the sign-in page, which says why in its own words", async () => {
    const { url } = await federation();
    const tab = await open(`${url}/auth/oidc/start`, { extraHTTPHeaders: { "x-account": "stranger" } });
    await sees(
      tab.getByRole("alert"),
      "your address is not verified, or belongs to no person on this server",
    );
    expect(tab.url()).toBe(`${url}/`);
    await tab.goto(`${url}/auth/oidc/callback?error=access_denied&error_description=Call+us`);
    await sees(tab.getByRole("alert"), "the provider did not sign you in");
    const misled = await open(`${url}/#failed=Call+us`);
    expect(await misled.getByRole("alert").innerText()).not.toContain("Call");
  });
});
