// Mastbound as the authorization server of its own MCP endpoint.
import { createHash } from "node:crypto";
import { once } from "node:events";
import { createServer } from "node:http";
import { Client, StreamableHTTPClientTransport, UnauthorizedError } from "@modelcontextprotocol/client";
import { beforeAll, describe, expect, onTestFinished, test, vi } from "vitest";
import { fetchPublicDocument } from "../../src/doors/http/oauth/clients.js";
import { signInUrl } from "../../src/host/server-address.js";
import { axeFindings, button, inChromium, sees } from "../console/browser.js";
import { onBothDatabases } from "../support/databases.js";
import { decisionOf, gatewayProject, LABELS, textOf } from "../support/gateway.js";
import { lacks } from "../support/programs.js";
import { afterTheseTests } from "../support/project.js";
import { served } from "../support/server.js";

const MAIL = {
  http: true,
  tools: { echo: {}, read: { label: LABELS.private }, send: { label: LABELS.sends } },
};
const REDIRECT = "https://app.example/back?tab=1";
const DOCUMENT = "https://app.example/client.json";
const VERIFIER = "v".repeat(43);
const PING = { jsonrpc: "2.0", id: 1, method: "ping" };
const DOCUMENTS = {
  [DOCUMENT]: {
    client_id: DOCUMENT,
    client_name: "Chat App",
    redirect_uris: [REDIRECT, "http://127.0.0.1/callback"],
    token_endpoint_auth_method: "private_key_jwt",
    token_endpoint_auth_methods_supported: ["none", "private_key_jwt"],
  },
  "https://app.example/copied.json": { client_id: DOCUMENT, client_name: "Copy", redirect_uris: [REDIRECT] },
  "https://app.example/signs.json": {
    client_id: "https://app.example/signs.json",
    client_name: "Signer",
    redirect_uris: [REDIRECT],
    token_endpoint_auth_method: "private_key_jwt",
  },
};
const serving = { fetchDocument: async (address) => JSON.stringify(DOCUMENTS[address]) };

/** Moves this process's clock ahead, until the test ends. */
function later(milliseconds) {
  vi.setSystemTime(Date.now() + milliseconds);
  onTestFinished(() => void vi.useRealTimers());
}

onBothDatabases((newDatabase) => {
  const cleanUp = afterTheseTests();
  let server;
  let replica;
  let ann;
  beforeAll(async () => {
    const database = await newDatabase();
    const made = await gatewayProject({ mail: MAIL }, { cleanUp, settings: { database } });
    server = await served({ ...made, serving }, cleanUp);
    made.configure({ server: { url: server.url } });
    replica = await served({ ...made, serving }, cleanUp);
    ann = await server.signedIn("ann", "editor");
  });

  const requestOf = (changes) => {
    const code_challenge = createHash("sha256").update(VERIFIER).digest("base64url");
    const usual = { response_type: "code", client_id: DOCUMENT, redirect_uri: REDIRECT, state: "a b&c" };
    const given = {
      ...usual,
      code_challenge,
      code_challenge_method: "S256",
      resource: `${server.url}/mcp`,
      ...changes,
    };
    return String(new URLSearchParams(Object.entries(given).filter(([, value]) => value !== undefined)));
  };
  const consent = (changes, send = ann) =>
    send("/api/console/consent", { request: requestOf(changes), name: "app", agents: ["agent"] });
  const codeFor = async (...given) =>
    new URL((await consent(...given)).body.redirect).searchParams.get("code");
  /** Each form goes to another process than the consent did. */
  const posted = async (path, fields) => {
    const body = new URLSearchParams({ client_id: DOCUMENT, ...fields });
    return (await fetch(replica.local + path, { method: "POST", body })).json();
  };
  const redeem = (code, changes) =>
    posted("/oauth/token", {
      grant_type: "authorization_code",
      code,
      code_verifier: VERIFIER,
      redirect_uri: REDIRECT,
      ...changes,
    });
  const refresh = ({ refresh_token }, changes) =>
    posted("/oauth/token", { grant_type: "refresh_token", refresh_token, ...changes });
  const connected = async (send) => redeem(await codeFor({}, send));
  const getsIn = async ({ access_token }) => (await server.client(access_token)("/mcp", PING)).status !== 401;
  const newest = async () => (await server.credentials.summaries("connection", Date.now()))[0];

  test("a consent makes one connection, whose code works once, at any replica", async () => {
    const back = new URL((await consent()).body.redirect);
    const { code, ...rest } = Object.fromEntries(back.searchParams);
    expect([back.origin, rest]).toEqual([
      "https://app.example",
      { tab: "1", state: "a b&c", iss: server.url },
    ]);
    const answers = await Promise.all([redeem(code), redeem(code), redeem(code)]);
    expect(answers.map(({ error }) => error).sort()).toEqual(["invalid_grant", "invalid_grant", undefined]);
    expect(await getsIn(answers.find(({ error }) => !error))).toBe(true);
    expect(await newest()).toMatchObject({
      person: "ann",
      agents: ["agent"],
      autonomy: "propose",
      status: "good",
    });
  });

  test("a code needs its verifier, client, redirect and resource, and soon expires", async () => {
    for (const [changes, error] of [
      [{ code_verifier: "w".repeat(43) }, "invalid_grant"],
      [{ code_verifier: "" }, "invalid_grant"],
      [{ client_id: "another" }, "invalid_grant"],
      [{ redirect_uri: "https://app.example/other" }, "invalid_request"],
      [{ resource: "https://other.example/mcp" }, "invalid_target"],
      [{ grant_type: "client_credentials", client_secret: "x" }, "unauthorized_client"],
    ])
      expect(await redeem(await codeFor(), changes), JSON.stringify(changes)).toMatchObject({ error });
    const code = await codeFor();
    later(121_000);
    expect(await redeem(code)).toMatchObject({ error: "invalid_grant" });
  });

  test("a request that is unsafe is shown as an error, and makes no connection", async () => {
    const before = await newest();
    for (const changes of [
      { code_challenge: undefined },
      { code_challenge_method: "plain" },
      { response_type: "token" },
      { resource: "https://other.example/mcp" },
      { redirect_uri: "https://app.example/back" },
      { redirect_uri: "https://app.example:8443/back?tab=1" },
      { redirect_uri: "http://127.0.0.1:80@evil.example/callback" },
      { client_id: "unknown" },
      { client_id: "http://app.example/client.json" },
      { client_id: "https://app.example/copied.json" },
      { client_id: "https://app.example/signs.json" },
      {
        client_id: `app_${btoa('{"redirect_uris":["javascript:alert(1)"]}')}`,
        redirect_uri: "javascript:alert(1)",
      },
    ])
      expect((await consent(changes)).body, JSON.stringify(changes)).toEqual({
        error: expect.objectContaining({ message: expect.stringContaining("this app cannot connect") }),
      });
    expect(await newest()).toEqual(before);
    for (const uri of ["http://app.example/", "javascript:1", "https://app.example/#a"])
      expect((await server.anonymous("/oauth/register", { redirect_uris: [uri] })).body.error).toBe(
        "invalid_client_metadata",
      );
  });

  test("an access token lasts an hour, and is good for MCP alone; no other token is one", async () => {
    const code = await codeFor();
    expect(await getsIn({ access_token: code })).toBe(false);
    const tokens = await redeem(code);
    expect(await getsIn({ access_token: tokens.refresh_token })).toBe(false);
    const others = server.routes.filter(({ path, access }) => path !== "/mcp" && access.who !== "anyone");
    for (const { method, path } of others)
      expect(
        (await server.client(tokens.access_token)(path.replace(/:\w+(\{.*\})?/g, "x"), undefined, { method }))
          .status,
        path,
      ).toBe(401);
    later(3_601_000);
    expect([await getsIn(tokens), await getsIn(await refresh(tokens, { scope: "anything" }))]).toEqual([
      false,
      true,
    ]);
  });

  test("refresh tokens rotate; two refreshes at once are honest, and a later reuse revokes the connection", async () => {
    const first = await connected();
    expect(await refresh(first, { client_id: "another" })).toMatchObject({ error: "invalid_grant" });
    const [kept, forked] = await Promise.all([refresh(first), refresh(first)]);
    expect(new Set([first, kept, forked].map(({ refresh_token }) => refresh_token)).size).toBe(3);
    later(3_000_000);
    const third = await refresh(kept);
    later(61_000);
    expect([await getsIn(third), (await refresh(forked)).error]).toEqual([true, "invalid_grant"]);
    expect([await getsIn(third), (await refresh(third)).error]).toEqual([false, "invalid_grant"]);
    expect((await server.service.ledger.history.latest(1))[0]).toMatchObject({
      action: "connection.revoked",
      reason: expect.stringContaining("used again"),
    });
  });

  test("a thief cannot hide the reuse of a refresh token by refreshing very often", async () => {
    const stolen = await connected();
    let thiefs = stolen;
    for (let count = 0; count < 110; count += 1) thiefs = await refresh(thiefs);
    const guessed = { refresh_token: "mastbound_refresh_a.b" };
    expect([(await refresh(guessed)).error, await getsIn(thiefs)]).toEqual(["invalid_grant", true]);
    expect([(await refresh(stolen)).error, await getsIn(thiefs)]).toEqual(["invalid_grant", false]);
  });

  test("an app that connects again keeps its marks, and another person's gets none", async () => {
    const [cat, dan] = [await server.signedIn("cat", "editor"), await server.signedIn("dan", "editor")];
    const connect = async (send) => {
      const tokens = await connected((path, body) => send(path, { ...body, autonomy: "publish" }));
      const client = new Client({ name: "app", version: "1" });
      onTestFinished(() => client.close());
      const requestInit = { headers: { authorization: `Bearer ${tokens.access_token}` } };
      await client.connect(new StreamableHTTPClientTransport(new URL(`${server.url}/mcp`), { requestInit }));
      return { tokens, call: (name) => client.callTool({ name, arguments: { to: "eve" } }) };
    };
    const first = await connect(cat);
    await first.call("mail__read");
    await posted("/oauth/revoke", { token: first.tokens.refresh_token });
    expect(decisionOf(await (await connect(cat)).call("mail__send"))).toMatchObject({ verdict: "ask" });
    expect((await (await connect(dan)).call("mail__send")).isError).toBeFalsy();
  });

  test("its tokens end when the connection is revoked or expires, its person goes, or the app gives them up", async () => {
    const ends = async (tokens) => [await getsIn(tokens), (await refresh(tokens)).error];
    const ENDED = [false, "invalid_grant"];
    const revoked = await connected();
    await ann(`/api/console/tokens/${(await newest()).id}/revoke`, {});
    expect(await ends(revoked)).toEqual(ENDED);
    const bobs = await connected(await server.signedIn("bob", "viewer"));
    await server.directory.remove("bob", Date.now());
    expect(await ends(bobs)).toEqual(ENDED);
    const given = await connected();
    await posted("/oauth/revoke", { token: given.access_token });
    expect([await getsIn(given), (await newest()).status]).toEqual([false, "good"]);
    await posted("/oauth/revoke", { token: given.refresh_token });
    expect((await newest()).status).toBe("revoked");
    const old = await connected();
    later(31 * 24 * 3_600_000);
    expect(await ends(old)).toEqual(ENDED);
  });
});

test("a metadata document is fetched only from the public internet", async () => {
  let connections = 0;
  const own = createServer().on("connection", () => {
    connections += 1;
  });
  await once(own.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void own.close());
  await expect(fetchPublicDocument(`https://127.0.0.1:${own.address().port}/client.json`)).rejects.toThrow(
    "not on the public internet",
  );
  expect(connections).toBe(0);
});

describe.skipIf(lacks("chromium"))("the official SDK's OAuth client, in Chromium", () => {
  const { open, signIn } = inChromium();

  /** An app that has been turned away by `/mcp`, and has the address to which it would send a person. */
  async function turnedAway(clientMetadataUrl = undefined) {
    const made = await gatewayProject({ mail: MAIL });
    const server = await served({ ...made, serving });
    const callback = createServer((_, response) => response.end("Back in the app"));
    await once(callback.listen(0, "127.0.0.1"), "listening");
    onTestFinished(() => void callback.close().closeAllConnections());
    const redirectUrl = `http://127.0.0.1:${callback.address().port}/callback`;
    const kept = {};
    const authProvider = {
      redirectUrl,
      clientMetadataUrl,
      clientMetadata: {
        client_name: "Note <b>App",
        redirect_uris: [redirectUrl],
        token_endpoint_auth_method: "client_secret_post",
      },
      redirectToAuthorization: ({ href }) => Object.assign(kept, { address: href }),
    };
    for (const name of ["ClientInformation", "Tokens", "CodeVerifier", "DiscoveryState"]) {
      const key = name[0].toLowerCase() + name.slice(1);
      authProvider[key] = () => kept[key];
      authProvider[`save${name}`] = (value) => void Object.assign(kept, { [key]: value });
    }
    const transport = () => new StreamableHTTPClientTransport(new URL(`${server.url}/mcp`), { authProvider });
    const connect = async () => {
      const client = new Client({ name: "app", version: "1" });
      onTestFinished(() => client.close());
      await client.connect(transport());
      return (name, args = {}) => client.callTool({ name, arguments: args });
    };
    await expect(connect()).rejects.toBeInstanceOf(UnauthorizedError);
    const finish = async (tab) => {
      await sees(tab, "Back in the app");
      await transport().finishAuth(new URL(tab.url()).searchParams);
      return connect();
    };
    return { ...made, server, kept, finish };
  }

  test("registers, is let in by a person who signs in meanwhile, keeps its marks through a refresh, and is revoked", async () => {
    const { server, kept, finish, json } = await turnedAway();
    const tab = await open(kept.address);
    await sees(tab, "Then come back to this tab");
    await (await tab.context().newPage()).goto(
      signInUrl(server.url, await server.credentials.link("operator", Date.now())),
    );
    await sees(tab, "Note <b>App");
    await tab.bringToFront();
    await sees(tab, "That address is your own computer");
    await tab.getByLabel("Autonomy").selectOption("publish");
    expect(await axeFindings(tab)).toEqual([]);
    if (process.env.SCREENSHOTS) await tab.screenshot({ path: `${process.env.SCREENSHOTS}/connect.png` });
    await button(tab, "Connect").click();
    const call = await finish(tab);
    expect(textOf(await call("mail__echo", { n: 1 }))).toBe('{"n":1}');
    await call("mail__read");
    const { refresh_token } = kept.tokens;
    kept.tokens = { ...kept.tokens, access_token: "expired" };
    expect(decisionOf(await call("mail__send", { to: "eve" }))).toMatchObject({ verdict: "ask" });
    expect(kept.tokens.refresh_token).not.toBe(refresh_token);
    expect(await json(["apps", "list"])).toMatchObject([
      { name: "note-b-app", autonomy: "publish", status: "good" },
    ]);
    await json(["apps", "revoke", "note-b-app"]);
    await expect(call("mail__echo")).rejects.toThrow();
  });

  test("with a metadata document is shown with its publisher, and can be declined or let in", async () => {
    const { server, kept, finish } = await turnedAway(DOCUMENT);
    const tab = await signIn(server, kept.address.slice(server.url.length));
    await sees(tab, "in a document that app.example publishes");
    await tab.getByRole("link", { name: "Decline" }).click();
    await sees(tab, "Back in the app");
    expect([
      new URL(tab.url()).searchParams.get("error"),
      await server.credentials.list("connection"),
    ]).toEqual(["access_denied", []]);
    // As after a sign-in at a provider, which sends back only the path.
    await tab.goto(`${server.url}/connect`);
    await button(tab, "Connect").click();
    const call = await finish(tab);
    expect(textOf(await call("mail__echo"))).toBe("{}");
    expect(decisionOf(await call("mail__send", { to: "eve" }))).toMatchObject({ verdict: "refuse" });
  });
});
