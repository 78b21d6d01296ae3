import { describe, expect, test } from "vitest";
import { twoTurns } from "./agents-sdk.js";
import { CLIENTS, gateway, HI, PATHS } from "./gateway.js";
import { thrown } from "./paying.js";

const INPUT = CLIENTS.responses.hi;

test.each([
  [
    "openai",
    {
      messages: [
        { role: "assistant", content: [{ type: "text", role: "assistant", text: "Hi" }], extra_content: {} },
      ],
      prompt_cache_key: "a",
      prompt_cache_retention: "24h",
      prompt_cache_options: { mode: "explicit" },
      service_tier: "flex",
    },
  ],
  [
    "responses",
    {
      input: [
        { role: "user", content: [{ type: "input_text", text: "Hi" }] },
        { type: "reasoning", id: "rs_1", summary: [], encrypted_content: "AAAA" },
      ],
      tools: [
        { type: "custom", name: "patch" },
        { type: "tool_search", execution: "client" },
      ],
      include: ["reasoning.encrypted_content"],
      store: false,
    },
  ],
  [
    "anthropic",
    {
      messages: [...HI.messages, { role: "system", content: "Be brief", output_config: { effort: "low" } }],
      context_management: { edits: [{ type: "clear_thinking_20251015", keep: "all" }] },
      tools: [
        { type: "bash_20250124", name: "bash" },
        { type: "text_editor_20250728", name: "str_replace_based_edit_tool" },
        { type: "memory_20250818", name: "memory" },
      ],
    },
  ],
])("what today's clients send reaches the provider as it was sent (%s)", async (api, fields) => {
  const { send, provider } = await gateway({ api });
  const { status, headers } = await send(PATHS[api], { ...CLIENTS[api].hi, ...fields });
  expect([status, headers.get("mastbound-dropped")]).toEqual([200, null]);
  expect(provider.requests[0].body).toMatchObject(fields);
});

describe.each(Object.keys(CLIENTS))("%s", (api) => {
  test("an unknown field is dropped and named, unless the route passes it", async () => {
    const { send, provider, server } = await gateway({ api, route: { pass: ["top_a"] } });
    const { headers } = await send(PATHS[api], { ...CLIENTS[api].hi, n_predict: -1, top_a: 1, "a\nb": 1 });
    expect(headers.get("mastbound-dropped")).toBe("n_predict, a?b");
    expect(server.logged).toEqual([expect.stringContaining("n_predict, a?b")]);
    expect(provider.requests[0].body).toMatchObject({ top_a: 1 });
    expect(provider.requests[0].body).not.toHaveProperty("n_predict");
  });

  test("a client sees the same error with and without the gateway", async () => {
    const id = { "x-request-id": "req_1", "request-id": "req_1" };
    const script = () => ({
      status: 400,
      code: "context_length_exceeded",
      error: "prompt is too long",
      headers: id,
    });
    const { client, provider } = await gateway({ api, script });
    const direct = CLIENTS[api].open(provider.url.replace(/\/v1$/, ""), "key", { maxRetries: 0 });
    const seen = async (through) => {
      const { status, requestID, error, message } = await thrown(through.ask());
      const { type, code } = error.error ?? error;
      return { status, requestID, type, code, says: message.includes("prompt is too long") };
    };
    expect(await seen(client())).toEqual(await seen(direct));
  });

  test("a client retries a provider's failure only if the provider lets it", async () => {
    const script = () => ({ status: 500, headers: { "x-should-retry": "false" } });
    const { client, provider } = await gateway({ api, script });
    expect((await thrown(client({ maxRetries: 2 }).ask())).status).toBe(500);
    expect(provider.requests).toHaveLength(1);
  });

  test("a route is found by its model's own name too", async () => {
    const { client } = await gateway({ api });
    expect(await client().ask({ ...CLIENTS[api].hi, model: "scripted" })).toBe("Hello.");
    expect((await client().models.retrieve("main")).id).toBe("main");
    expect((await thrown(client().models.retrieve("other"))).status).toBe(404);
  });
});

test("betas are sent on, but for one that raises the price", async () => {
  const { send, provider } = await gateway({ api: "anthropic" });
  const headers = { "anthropic-beta": "effort-2025-11-24, context-1m-2025-08-07" };
  const reply = await send(PATHS.anthropic, HI, { headers });
  expect(reply.headers.get("mastbound-dropped")).toBe("context-1m-2025-08-07");
  expect(provider.requests[0].headers["anthropic-beta"]).toBe("effort-2025-11-24");
});

test("counting tokens costs a request, and nothing else", async () => {
  const { model, messages } = HI;
  const claude = await gateway({ api: "anthropic" });
  expect(await claude.client().messages.countTokens({ model, messages, novel: 1 })).toEqual({
    input_tokens: 7,
  });
  expect(claude.provider.requests[0].body).toEqual({ model: "scripted", messages });
  expect(await claude.spending()).toMatchObject([{ requests: 1, tokens: 0, money: 0 }]);
  const { client } = await gateway({ api: "responses" });
  expect(await client().responses.inputTokens.count({ model, input: "Hi" })).toEqual({ input_tokens: 7 });
});

test("a request to Responses that could run a tool or cost more is never sent, and says why", async () => {
  const { send, provider } = await gateway({ api: "responses" });
  const says = async (fields) => (await send(PATHS.responses, { ...INPUT, ...fields })).body.error.message;
  expect(await says({ tools: [{ type: "web_search" }] })).toContain("(web_search)");
  for (const fields of [
    { tools: [{ type: "tool_search" }] },
    { tools: [{ type: "shell", environment: { type: "container_auto" } }] },
    { input: [{ type: "additional_tools", tools: [{ type: "mcp" }] }] },
    {
      input: [
        { role: "user", content: [{ type: "input_image", image_url: "https://images.example/a.png" }] },
      ],
    },
    { input: [{ type: "item_reference", id: "msg_1" }] },
    { input: [{ type: "reasoning", id: "rs_1", summary: [] }] },
    { input: [{ type: "reasoning", id: "rs_1", summary: [], content: [] }] },
    { previous_response_id: "resp_1" },
    { prompt: { id: "pmpt_1" } },
    { background: true },
    { reasoning: { mode: "pro" } },
  ])
    expect(await says(fields)).toContain("cannot be bounded");
  expect(provider.requests).toEqual([]);
});

test.each([true, false])("the OpenAI Agents SDK takes two turns (Responses: %s)", async (useResponses) => {
  const script = ({ messages }) =>
    messages.at(-1).role === "tool"
      ? `It is ${messages.at(-1).text}.`
      : { reasoning: "Look.", calls: [{ name: "time" }] };
  const { server, send } = await gateway({ script });
  const provider = { baseURL: `${server.url}/v1`, apiKey: send.secret, useResponses };
  expect(await twoTurns(provider)).toEqual(["It is noon.", "It is noon."]);
});
