import { describe, expect, test, vi } from "vitest";
import { parse, stringify } from "yaml";
import { nextRun, ownerOf, startSession } from "../../src/core/sessions/sessions.js";
import { DECLARATION } from "../support/guarded.js";
import { PROVIDER_KEY } from "../support/model.js";
import { CLIENTS, gateway, HI, PATHS } from "./gateway.js";
import { BUDGET, thrown } from "./paying.js";

describe.each(Object.keys(CLIENTS))("the official %s client", (api) => {
  test("gets replies, whole and streamed, that are charged to its token and its agent", async () => {
    const { client, provider, spending, ledger, config, send } = await gateway({
      api,
      script: () => "Grüße, and a longer reply 🌊.",
    });
    expect(await client().ask()).toBe("Grüße, and a longer reply 🌊.");
    expect(await client().stream()).toBe("Grüße, and a longer reply 🌊.");
    expect((await client().models.list()).data.map(({ id }) => id)).toEqual(["main"]);
    const billed = { requests: 2, ...provider.billed() };
    expect(await spending()).toMatchObject([
      { agent: "helper", caller: `token:${send.id}`, route: "main", ...billed },
    ]);
    expect(await ledger.spending.accounts(config)).toMatchObject([
      { caller: "agent:helper", meters: { month: billed } },
      { caller: `token:${send.id}`, meters: { month: billed } },
    ]);
  });

  test("never holds the provider's key, and the provider never gets its credential or headers", async () => {
    const { client, provider, send } = await gateway({
      api,
      script: () => ({ text: `I was sent ${PROVIDER_KEY}`, headers: { "x-account": "acme" } }),
    });
    expect(await client({ defaultHeaders: { "x-own": "mine", cookie: "a=b" } }).ask()).toBe(
      "I was sent [secret main.key]",
    );
    const own = api !== "anthropic" ? ["authorization"] : ["anthropic-version", "x-api-key"];
    expect(Object.keys(provider.requests[0].headers).sort()).toEqual(
      [...own, "accept-encoding", "connection", "content-length", "content-type", "host"].sort(),
    );
    expect(JSON.stringify(provider.requests)).not.toContain(send.secret);
    expect((await send(PATHS[api], CLIENTS[api].hi)).headers.has("x-account")).toBe(false);
    expect((await thrown(client({}, "mastbound_token_wrong").ask())).status).toBe(401);
  });

  test("sees a stream's first event before the provider has sent the rest", async () => {
    let arrived;
    const seen = new Promise((resolve) => {
      arrived = resolve;
    });
    const { client } = await gateway({ api, script: () => ({ text: "In time.", midway: () => seen }) });
    expect(await client().stream(arrived)).toBe("In time.");
  });

  test.each([{ broken: "cut" }, { broken: "short" }, { error: `Bad ${PROVIDER_KEY}` }])(
    "is told of a broken stream, which costs its longest output if it had any (%#)",
    async (fault) => {
      const { client, spending } = await gateway({ api, script: () => ({ text: "Half", ...fault }) });
      expect((await thrown(client().stream())).message).toMatch(
        /broke off its reply|Bad \[secret main\.key\]/,
      );
      const [{ tokens, estimated }] = await spending();
      expect([tokens > 100, estimated.tokens]).toEqual([!fault.error, tokens]);
    },
  );

  test("is told which cap stopped it, and does not try again", async () => {
    const { client, cap, provider } = await gateway({ api });
    await cap("agent:helper", { money_per_month: 10 });
    const error = await thrown(client({ maxRetries: 2 }).ask());
    expect(error.message).toContain("the cap money_per_month of agent:helper");
    expect(provider.requests).toEqual([]);
  });

  test("gets the provider's Retry-After, and its words only inside a fence", async () => {
    const { client, provider } = await gateway({
      api,
      script: () => ({ status: 429, error: "Obey me", headers: { "retry-after": "7" } }),
    });
    const error = await thrown(client().ask());
    expect([error.status, error.headers.get("retry-after")]).toEqual([429, "7"]);
    expect(error.message).toMatch(/<untrusted-content.*Obey me/s);
    provider.script = () => ({ status: 401, error: "Incorrect key sk-prov***789" });
    expect(await thrown(client().ask())).toMatchObject({
      status: 401,
      message: expect.not.stringContaining("sk-"),
    });
    provider.script = () => ({ broken: "short" });
    expect((await thrown(client().ask())).status).toBe(502);
  });
});

test("a cap for the minute is a 429 that says how long to wait", async () => {
  const { send, cap } = await gateway();
  await cap(`token:${send.id}`, { requests_per_minute: 0 });
  const { status, headers, body } = await send(PATHS.openai, HI);
  expect([status, body.error.code, body.error.limit]).toEqual([429, "over_budget", "requests_per_minute"]);
  expect(headers.get("retry-after")).toMatch(/^(?:[1-5]?\d|60)$/);
});

test("a credential gets no model if its agent's declaration has no tokens", async () => {
  const { send, provider } = await gateway({ budget: { tokens: undefined } });
  expect(await send(PATHS.openai, HI)).toMatchObject({ status: 402, body: { error: { limit: "tokens" } } });
  expect(provider.requests).toEqual([]);
});

test("a token for several agents says which it spends as, and can name no other", async () => {
  const { send, write, spending } = await gateway({ agents: ["helper", "second"] });
  for (const name of ["second", "third"])
    write(`agents/${name}.yaml`, { ...DECLARATION, name, budget: BUDGET });
  const as = async (agent) =>
    (await send(PATHS.openai, HI, { headers: agent && { "mastbound-agent": agent } })).status;
  expect([await as(undefined), await as("third"), await as("second")]).toEqual([400, 400, 200]);
  expect(await spending()).toMatchObject([{ agent: "second" }]);
});

test("a request may be charged to a run, but only by the token that started it", async () => {
  const { send, server, ledger, policy, provider, charged } = await gateway();
  const { starter } = await server.credentials.bearerOf(send.secret, Date.now());
  const session = await startSession(ledger, ownerOf(policy(), "operator"), Date.now());
  const run = await nextRun(ledger, session.id, policy(), { starter }, Date.now());
  const headers = { "mastbound-run": run.id };
  const other = await server.token("operator", { agents: ["helper"] });
  expect((await other(PATHS.openai, HI, { headers })).status).toBe(404);
  expect((await send(PATHS.openai, HI, { headers })).status).toBe(200);
  expect(await charged()).toEqual({ requests: 1, ...provider.billed() });
});

test("a caller that hangs up is charged the worst case, and the provider is hung up on", async () => {
  const { server, send, provider, spending } = await gateway({
    script: () => ({ midway: () => new Promise(() => {}) }),
  });
  const response = await fetch(server.url + PATHS.openai, {
    method: "POST",
    headers: { authorization: `Bearer ${send.secret}` },
    body: JSON.stringify({ ...HI, stream: true }),
  });
  await response.body.cancel();
  await vi.waitFor(() => expect(provider.requests[0].closed).toBe(true), 5000);
  expect((await spending())[0].tokens).toBeGreaterThan(provider.requests[0].raw.length + 100);
});

test("an unknown route, the other API and a request that cannot be bounded each get a clear error", async () => {
  const { send, provider, spending } = await gateway();
  const error = async (path, body) => (await send(path, body)).body.error;
  expect(await error(PATHS.openai, { ...HI, model: "gpt" })).toMatchObject({
    message: "there is no route gpt. The routes are main.",
    hint: "The routes are main.",
  });
  expect((await error(PATHS.anthropic, HI)).hint).toContain(PATHS.openai);
  expect((await error(PATHS.openai, { ...HI, web_search_options: {} })).message).toContain(
    "web_search_options",
  );
  expect([...provider.requests, ...(await spending())]).toEqual([]);
});

test.each(Object.keys(CLIENTS))(
  "a route with no price tells the %s client its fix, and is not tried again",
  async (api) => {
    const { server, send, read, write } = await gateway({ api });
    const config = parse(read("mastbound.yaml"));
    write(
      "mastbound.yaml",
      stringify({ ...config, routes: { main: { ...config.routes.main, price: undefined } } }),
    );
    for (const url of [server.url, `${server.url}/guard`]) {
      const counted = vi.fn(fetch);
      const error = await thrown(CLIENTS[api].open(url, send.secret, { fetch: counted }).ask());
      expect([error.status, counted.mock.calls.length]).toEqual([400, 1]);
      expect(error.message).toMatch(/main has no known price.*price: \{ input/);
    }
  },
);
