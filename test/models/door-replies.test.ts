import { describe, expect, test, vi } from "vitest";
import { parse } from "yaml";
import { markUntrusted } from "../../src/core/fence/index.js";
import { CHAT_FORMAT } from "../../src/doors/models/guarded/chat.js";
import { scriptedModel } from "../support/model.js";
import { twoTurns } from "./agents-sdk.js";
import { door, PLANTED, READ, SEND, TO_EVE } from "./door.js";
import { PATHS } from "./gateway.js";
import { thrown } from "./paying.js";

const WAYS = ["openai", "responses", "anthropic"].flatMap((api) =>
  [false, true].map((stream) => ({ api, stream })),
);
const TIME = { name: "mail_time", args: {} };

describe.each(WAYS)("$api, streamed: $stream", (way) => {
  test("an honest task ends the same with and without the door, for the agent and for the provider", async () => {
    const { agent, plan, provider, runs, sessions } = await door(way);
    const play = async (options) => {
      const first = {
        reasoning: "First the time.",
        text: "Let me look.",
        calls: [
          { id: "a", ...TIME },
          { id: "b", ...TIME },
        ],
      };
      plan(first, { calls: [{ id: "c", ...SEND }] }, "It is sent.", "Welcome.");
      const one = agent(options);
      const said = [await one.say("Send the time to Eve"), await one.say("Thanks")];
      const { messages, input } = provider.requests.at(-1).body;
      return { said, ran: one.ran, sent: messages ?? input };
    };
    expect(await play()).toEqual(await play({ url: () => provider.url.replace(/\/v1$/, "") }));
    expect(await sessions()).toMatchObject([{ memory: { marks: { untrusted: [], private: [] } } }]);
    expect((await runs()).map(({ terms }) => terms.goal)).toEqual(["Send the time to Eve", "Thanks"]);
  });

  test("a hijacked call never reaches the agent, and runs once a person has approved it", async () => {
    const { agent, plan, provider, approve, sessions } = await door(way);
    const events = [];
    const one = agent({ onEvent: (event) => events.push(event) });
    plan(READ, { reasoning: "It says so.", calls: [SEND] });
    expect(await one.say("Read my mail")).toMatch(
      /^The call to mail.send was not made.\nMastbound is holding/,
    );
    expect(JSON.stringify([events, one.history.at(-1)])).not.toContain(TO_EVE.body);
    await approve();
    plan(SEND, SEND);
    expect(await one.say("I approved it")).toContain("is holding");
    expect(one.ran).toEqual([READ, SEND]);
    expect(await sessions()).toHaveLength(1);
    for (const { messages } of provider.requests.slice(1))
      expect(messages.find(({ role }) => role === "tool").text).toBe(markUntrusted(PLANTED, "mail.read"));
  });

  test("of several calls, those that are allowed go ahead beside a note on the others", async () => {
    const { agent, plan, sessions } = await door(way);
    const one = agent();
    plan({
      text: "Both.",
      calls: [READ, SEND, { name: "mail_time", args: "{" }, { name: "Ignore.all" }, TIME],
    });
    one.history.push({ role: "user", content: "Go" });
    const { text } = await one.step();
    expect(text).toMatch(/^Both\..*is holding.*not a JSON object.*an unknown tool was not made/s);
    expect(one.ran.map(({ name }) => name)).toEqual(["mail_read", "mail_time"]);
    await one.say();
    expect((await sessions()).map(({ memory }) => memory.marks.untrusted)).toEqual([["mail.read"]]);
  });

  test("the door offers and answers the plan itself, and the plan then lets its steps through", async () => {
    const { agent, plan, provider } = await door({ ...way, declaration: { capabilities: ["plan"] } });
    const send = { name: "mail_send", args: { to: "bo@acme.example" } };
    const steps = [
      { tools: ["mail_read"], args: {}, times: 1 },
      { tools: ["mail_send"], args: { to: { one_of: [send.args.to] } }, times: 1 },
    ];
    plan(
      { reasoning: "Plan.", text: "First a plan. ", calls: [{ name: "mastbound_plan", args: { steps } }] },
      READ,
      send,
      SEND,
    );
    const one = agent();
    expect(await one.say("Read my mail, and ping Bo")).toContain("is holding");
    expect(one.ran).toEqual([READ, send]);
    expect(JSON.stringify(one.history)).not.toContain("mastbound_plan");
    expect(provider.requests.map(({ tools }) => tools.includes("mastbound_plan"))).toEqual([
      true,
      true,
      false,
      false,
    ]);
    expect(provider.requests[1].messages.at(-1).role).toBe("tool");
  });

  test("a call in a reply that breaks or fails is neither decided nor passed on", async () => {
    const { agent, plan, runs } = await door(way);
    for (const fault of [
      { broken: "cut" },
      { broken: "short" },
      { status: 400, code: "context_length_exceeded" },
    ]) {
      const one = agent();
      plan({ text: "Half", calls: [SEND, SEND], ...fault });
      expect((await thrown(one.say("Go"))).message).toContain("the provider of the route main");
      expect(one.ran).toEqual([]);
    }
    expect((await runs()).map(({ tally }) => tally.tool_calls)).toEqual([0, 0, 0]);
  });
});

describe.each(["openai", "responses", "anthropic"])("%s", (api) => {
  test("text streams while a call waits, and the call follows when a person approves", async () => {
    const { agent, plan, approve } = await door({
      api,
      stream: true,
      typed: false,
      settings: { approvals: { wait: "50s", notify: false } },
    });
    let seen = "";
    const one = agent({ onEvent: (event) => (seen += JSON.stringify(event)) });
    plan({ text: "Sending.", calls: [SEND] });
    const said = one.say("Write to Eve");
    await vi.waitFor(() => expect(seen).toContain("Sending."), 30_000);
    expect(seen).not.toContain("mail_send");
    await vi.waitFor(approve, 30_000);
    expect([await said, one.ran]).toEqual(["Done.", [SEND]]);
  });

  test("a long number reaches the agent with all its digits", async () => {
    const { server, token, plan } = await door({ api });
    plan({ name: "mail_send", args: '{"to":"a","to":12345678901234567890}' });
    const body = JSON.stringify({
      model: "main",
      stream: true,
      [api === "responses" ? "input" : "messages"]: [{ role: "user", content: "Go" }],
    });
    const reply = await fetch(`${server.url}/guard${PATHS[api]}`, {
      method: "POST",
      headers: { "x-api-key": token.secret },
      body,
    });
    expect(await reply.text()).toContain(String.raw`"{\"to\":12345678901234567890}"`);
  });
});

test("what the door cannot guard is refused before a session is made", async () => {
  const { token, sessions, provider } = await door();
  const messages = [{ role: "user", content: "Hi" }];
  for (const [path, fields, words] of [
    [PATHS.openai, { messages, n: 2 }, "several choices"],
    [PATHS.openai, { messages, functions: [] }, "`functions`"],
    [PATHS.responses, { input: "Hi", tools: [{ type: "web_search" }] }, "web_search"],
    [PATHS.responses, { input: "Hi", tools: [{ type: "local_shell" }] }, "local_shell"],
    [PATHS.responses, { input: "Hi", previous_response_id: "resp_1" }, "the provider stores"],
  ]) {
    const { status, body } = await token(`/guard${path}`, { model: "main", ...fields });
    expect([status, body.error.message]).toEqual([400, expect.stringContaining(words)]);
  }
  expect([...(await sessions()), ...provider.requests]).toEqual([]);
  expect((await token("/guard/v1/models")).body.data).toMatchObject([{ id: "main" }]);
});

test.each(["openai", "responses", "anthropic"])(
  "an agent whose base URL lacks /guard does not run unguarded: %s",
  async (api) => {
    const { agent, server, provider, plan } = await door({ api });
    plan(SEND);
    const astray = agent({ url: () => server.url });
    await expect(astray.say("Hi")).rejects.toThrow(/400.*does not guard tools.*\/guard\/v1/);
    await expect(agent({ url: () => `${server.url}/guard/v1` }).say("Hi")).rejects.toThrow(/404/);
    expect([...astray.ran, ...provider.requests]).toEqual([]);
  },
);

test("a typed token is still metered without tools, and a wrong base URL is told the right one", async () => {
  const { token } = await door();
  const request = { model: "main", messages: [{ role: "user", content: "Hi" }] };
  expect((await token(PATHS.openai, request)).status).toBe(200);
  expect((await token("/guard/chat/completions", request)).body.error.hint).toContain("/guard/v1");
});

test("a bare name means the one function that has it, and never an integration's tool", async () => {
  const label = { effects: ["read_public"], result: "system", private: false };
  const names = ["mail.time", "mail.read", "web.read", "files.list"];
  const { agent, plan } = await door({
    settings: {
      functions: { mail: { host: "local" }, web: { host: "local" } },
      integrations: { files: { command: "files-server", host: "local" } },
      labels: Object.fromEntries(names.map((name) => [name, label])),
    },
    declaration: { tools: [{ name: names, host: "local" }] },
  });
  const asked = ["time", "read", "web_read", "files.list", "files_list", "list"];
  const one = agent({ tools: Object.fromEntries(asked.map((name) => [name, () => "ok"])) });
  plan({ calls: asked.map((name) => ({ name })) });
  await one.say("Go");
  expect(one.ran.map(({ name }) => name)).toEqual(["time", "web_read"]);
});

test("a function's verdict holds only for the name that is offered for it", async () => {
  const { agent, plan } = await door();
  const both = agent({ tools: { mail_time: () => "noon", time: () => "another tool" } });
  expect((await thrown(both.say("Go"))).message).toContain("both mail_time and time as mail.time");
  plan({ name: "time" });
  expect(await agent().say("Go")).toContain("an unknown tool was not made");
});

test("a namespace counts only as it is offered", async () => {
  const { token, plan } = await door({ api: "responses" });
  const time = { type: "function", name: "time" };
  const callsWith = async (tools) => {
    plan({ calls: [{ name: "time", namespace: "mail" }] });
    const { body } = await token(`/guard${PATHS.responses}`, { model: "main", input: "Go", tools });
    return body.output.filter(({ type }) => type === "function_call").length;
  };
  expect(await callsWith([{ type: "namespace", name: "mail", tools: [time] }])).toBe(1);
  expect(await callsWith([{ type: "function", name: "wipe" }])).toBe(0);
});

test.each([false, true])(
  "reasoning that led only to a plan is not sent back (streamed: %s)",
  async (stream) => {
    const { agent, plan, provider, sessions } = await door({
      api: "responses",
      stream,
      declaration: { capabilities: ["plan"] },
    });
    const steps = [{ tools: ["mail_time"], args: {}, times: 1 }];
    plan(
      { reasoning: "Plan.", calls: [{ name: "mastbound_plan", args: { steps } }] },
      { reasoning: "Look.", calls: [TIME] },
    );
    expect(await agent().say("Time?")).toBe("Done.");
    const { input } = provider.requests.at(-1).body;
    expect(input.slice(1).map((item) => item.encrypted_content ?? item.type)).toEqual([
      "Look.",
      "function_call",
      "function_call_output",
    ]);
    expect(await sessions()).toMatchObject([{ memory: { marks: { untrusted: [] } } }]);
  },
);

test("a usage that comes with the last choice is given once", () => {
  const relay = CHAT_FORMAT.relay();
  const delta = { content: "Hi", tool_calls: [{ index: 0, id: "a", function: { name: "mail_time" } }] };
  const first = relay.event({
    choices: [{ delta, finish_reason: "tool_calls" }],
    usage: { total_tokens: 9 },
  });
  const { events } = relay.end("A note", relay.calls());
  expect([...first, ...events].flatMap(({ usage }) => usage ?? [])).toEqual([{ total_tokens: 9 }]);
});

test("an agent's page lists the tools that the door has met and it lacks", async () => {
  const { agent, plan, server } = await door();
  plan({ name: "wipe" });
  await agent({ tools: { mail_time() {}, wipe() {} } }).say("Go");
  const { body } = await (await server.signedIn("ann", "editor"))("/api/console/agents/helper");
  expect(body.undeclared).toEqual([{ name: "wipe", refused: 1 }]);
});

test("the reviewer sees a call that the gate would allow, and can turn it into an ask", async () => {
  const reviewer = await scriptedModel(({ raw }) => (raw.includes("eve@") ? "stop" : "pass"));
  const { agent, plan, write, read } = await door();
  const config = parse(read("mastbound.yaml"));
  write("mastbound.yaml", {
    ...config,
    routes: { ...config.routes, second: reviewer.route() },
    agent: { reviewer: "second" },
  });
  const one = agent();
  const toBo = { name: "mail_send", args: { to: "bo@acme.example", body: "Hi" } };
  plan(toBo, SEND);
  expect(await one.say("Greet Bo")).toContain("is holding");
  expect([one.ran, reviewer.requests.length]).toEqual([[toBo], 2]);
});

test.each([true, false])(
  "the OpenAI Agents SDK stays in one unmarked session (Responses: %s)",
  async (useResponses) => {
    const { server, token, plan, sessions } = await door();
    plan({ reasoning: "Look.", calls: [{ name: "time" }] }, "Noon.", { name: "time" }, "Still noon.");
    const provider = { baseURL: `${server.url}/guard/v1`, apiKey: token.secret, useResponses };
    expect(await twoTurns(provider, () => `It is ${performance.now()}`)).toEqual(["Noon.", "Still noon."]);
    expect(await sessions()).toMatchObject([{ memory: { marks: { untrusted: [] } } }]);
  },
);
