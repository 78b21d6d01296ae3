import { once } from "node:events";
import { createServer } from "node:http";
import { describe, expect, onTestFinished, test } from "vitest";
import { routeOf } from "../../src/models/route.js";
import { meteredFetch } from "../../src/models/spending/metered.js";
import { all } from "../support/guarded.js";
import { paying } from "./paying.js";

const price = { input: 1, cache_read: 0.1, cache_write: 2, cache_write_1h: 3, output: 10 };
const FREE = { known: true, charged: { requests: 1, tokens: 0, money: 0 } };
const PAID = { known: true, charged: { requests: 1, tokens: 23, money: 50 } };
const ERROR = { type: "error", error: { type: "overloaded_error", message: "Overloaded" } };
const USAGE = { prompt_tokens: 20, completion_tokens: 3 };

const chunk = (delta, more = {}) => ({ choices: [{ index: 0, delta, ...more }] });
const STREAMS = {
  openai: {
    opening: [chunk({ role: "assistant", content: "", refusal: null })],
    text: [chunk({ content: "Teal" })],
    ending: [chunk({}, { finish_reason: "stop" }), { choices: [], usage: USAGE }],
    usage: USAGE,
  },
  anthropic: {
    opening: [
      { type: "message_start", message: { content: [], usage: { input_tokens: 20, output_tokens: 1 } } },
      { type: "content_block_start", index: 0, content_block: { type: "text", text: "" } },
      { type: "ping" },
    ],
    text: [{ type: "content_block_delta", index: 0, delta: { type: "text_delta", text: "Teal" } }],
    ending: [
      { type: "content_block_stop", index: 0 },
      { type: "message_delta", delta: { stop_reason: "end_turn" }, usage: { output_tokens: 3 } },
    ],
    usage: { input_tokens: 20, output_tokens: 3 },
  },
};

const sse = (events) => events.map((event) => `data: ${JSON.stringify(event)}\n\n`).join("");
const opened = (response) => response.writeHead(200, { "content-type": "text/event-stream" });
const streamed = (events) => (response) => opened(response).end(sse(events));
const stalled = (events) => (response) => opened(response).write(sse(events));
const cut = (events) => (response) => opened(response).write(sse(events), () => response.destroy());
const whole =
  (body, status = 200) =>
  (response) =>
    response.writeHead(status).end(typeof body === "string" ? body : JSON.stringify(body));

/** A run whose provider sends exactly what `reply` writes. */
async function served(api, reply) {
  const server = createServer((request, response) => request.resume().on("end", () => reply(response)));
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => server.close().closeAllConnections());
  const desk = await paying({ api, route: { url: `http://127.0.0.1:${server.address().port}`, price } });
  const route = routeOf(desk.policy().project, "main");
  const metered = meteredFetch({ route, modelBudget: desk.guard.modelBudget, clock: Date.now, retries: 0 });
  const send = (more, signal) =>
    metered({ messages: [{ role: "user", content: "A colour?" }], max_tokens: 100, ...more }, signal);
  const last = async () => {
    const records = (await all(desk.ledger.records((await desk.lastRun()).id))).map(({ record }) => record);
    return { held: records.at(-2).held, ...records.at(-1) };
  };
  /** Reads a reply to its end, and gives its charge, with its text if it was whole. */
  const read = async (more) => {
    const text = await send(more)
      .then((response) => response.text())
      .catch(() => undefined);
    return { ...(await last()), text };
  };
  /** Hangs up once the reply has said this. */
  const leaveAt = async (words, more, then = () => {}) => {
    const reader = (await send(more)).body.getReader();
    while (!Buffer.from((await reader.read()).value).includes(words));
    await Promise.all([reader.cancel(), then()]);
    return last();
  };
  return { ...desk, send, last, read, leaveAt };
}

const chargeFor = async (api, reply, more) => (await served(api, reply)).read(more);

describe.each(Object.entries(STREAMS))("a route that speaks %s", (api, { opening, text, ending, usage }) => {
  const estimateOf = ({ held }) => ({
    known: false,
    // Only Anthropic's API counts the input at the start.
    charged: api === "anthropic" ? { requests: 1, tokens: 120, money: 1020 } : held,
  });

  test("charges nothing for an error before any output", async () => {
    const replies = [
      ...[408, 500, 502, 504].map((status) => whole(ERROR, status)),
      whole("Bad gateway", 502),
      whole(ERROR),
      whole("\n\n"),
      whole("<html><style>p {}</style>Back soon</html>"),
      (response) => response.destroy(),
      streamed([]),
      streamed([...opening, ERROR]),
      (response) => opened(response).end("event: error\ndata: upstream failed\n\n"),
      cut(opening),
    ];
    let reply;
    const { read } = await served(api, (response) => reply(response));
    for (reply of replies) expect(await read(), String(replies.indexOf(reply))).toMatchObject(FREE);
  });

  test.each([
    ["a stream without its last marker", streamed([...opening, ...text, ...ending])],
    [
      "one without its last blank line",
      (response) => opened(response).end(sse([...opening, ...text, ...ending]).trimEnd()),
    ],
  ])("takes %s as whole, and charges its usage", async (_, reply) => {
    const desk = await served(api, reply);
    expect(await desk.read()).toMatchObject({
      ...PAID,
      text: expect.stringMatching(/Teal.*(DONE|message_stop)/s),
    });
    const result = await desk.stream();
    expect([await result.text, await result.finishReason]).toEqual(["Teal", "stop"]);
  });

  test.each([
    ["before the connection broke", cut([...opening, ...text, ...ending])],
    ["before an error", streamed([...opening, ...text, ...ending, ERROR])],
    ["in an error event", streamed([...opening, ...text, { ...ERROR, usage }])],
    ["beside an error status", whole({ ...ERROR, usage }, 500)],
    ["inside an error", whole({ error: { message: "Filtered", usage } }, 400)],
  ])("charges the usage that came %s", async (_, reply) => {
    expect(await chargeFor(api, reply)).toMatchObject(PAID);
  });

  test.each([
    ["breaks", cut([...opening, ...text])],
    ["closes early", streamed([...opening, ...text])],
    ["fails", streamed([...opening, ...text, ERROR])],
  ])("estimates a stream that %s after some output", async (_, reply) => {
    const charge = await chargeFor(api, reply);
    expect(charge).toMatchObject(estimateOf(charge));
  });

  test.each([
    ["after some output", [...opening, ...text], "Teal"],
    ["before any, while the model may be reasoning", opening, "data"],
  ])("estimates a stream whose caller hangs up %s", async (_, events, words) => {
    const charge = await (await served(api, stalled(events))).leaveAt(words);
    expect(charge).toMatchObject(estimateOf(charge));
  });

  test("charges all that was reserved to a caller that leaves before the reply", async () => {
    const caller = new AbortController();
    const { send, last } = await served(api, () => caller.abort());
    await expect(send({}, caller.signal)).rejects.toThrow();
    const { held, ...charge } = await last();
    expect(charge).toMatchObject({ known: false, charged: held });
  });
});

test("a caller that leaves at the stop reason is charged the usage that follows", async () => {
  const { text, ending } = STREAMS.openai;
  let open;
  const { leaveAt } = await served("openai", (response) => {
    open = response;
    stalled([...text, ending[0]])(response);
  });
  expect(await leaveAt("finish_reason", {}, () => open.end(sse([ending[1]])))).toMatchObject(PAID);
});

test("a running count does not pay for the output after it, or for a choice that is still being written", async () => {
  const counted = { ...chunk({ content: "Te" }), usage: USAGE };
  const early = await chargeFor(
    "openai",
    streamed([counted, chunk({ content: "al" }, { finish_reason: "stop" })]),
  );
  expect(early).toMatchObject({ known: false, charged: { tokens: 120 } });
  const one = { ...chunk({ content: "Teal" }, { finish_reason: "stop" }), usage: USAGE };
  const { leaveAt } = await served("openai", stalled([one]));
  expect(await leaveAt("Teal", { n: 2 })).toMatchObject({ known: false, charged: { tokens: 220 } });
});

test("usage is read in each provider's own fields", async () => {
  const done = chunk({ content: "Teal" }, { finish_reason: "stop" });
  const using = (more) => ({ ...done, usage: { ...USAGE, ...more } });
  const chunks = [
    [using({ prompt_tokens_details: { cached_tokens: 10 } }), 41],
    [using({ prompt_cache_hit_tokens: 10, prompt_cache_miss_tokens: 10 }), 41],
    [using({ cached_tokens: 10 }), 41],
    [using({ num_cached_tokens: 10 }), 41],
    [using({ cache_read_input_tokens: 10, cache_creation_input_tokens: 5 }), 46],
    [using({ prompt_tokens_details: { cache_write_tokens: 5 } }), 55],
    [using({ prompt_tokens_details: { cache_creation_input_tokens: 5 } }), 55],
    [using({ total_tokens: 23, completion_tokens_details: { reasoning_tokens: 2 } }), 50],
    [using({ total_tokens: 25, completion_tokens_details: { reasoning_tokens: 2 } }), 70],
    [using({ completion_tokens_details: { reasoning_tokens: 7 } }), 120],
    [using({ completion_tokens: undefined, total_tokens: 30 }), 120],
    [using({ total_tokens: "many", prompt_tokens_details: [] }), 50],
    [{ ...done, x_groq: { usage: USAGE } }, 50],
    [chunk({ content: "Teal" }, { finish_reason: "stop", usage: USAGE }), 50],
  ];
  let sent;
  const { read } = await served("openai", (response) => streamed([sent])(response));
  for (const [event, money] of chunks) {
    sent = event;
    expect(await read(), JSON.stringify(event)).toMatchObject({ known: true, charged: { money } });
  }
  const cache_creation = { ephemeral_5m_input_tokens: 1, ephemeral_1h_input_tokens: 2 };
  const usage = { ...STREAMS.anthropic.usage, cache_read_input_tokens: 10, cache_creation };
  expect((await chargeFor("anthropic", whole({ content: [], usage }))).charged.money).toBe(50 + 1 + 2 + 6);
});

test("an estimate is marked in the run's records, its receipt and the usage, and nothing else is", async () => {
  const { opening, text, ending } = STREAMS.anthropic;
  const replies = [streamed([...opening, ...text, ...ending]), streamed([...opening, ...text])];
  const { read, cli, json } = await served("anthropic", (response) => replies.shift()(response));
  expect((await read()).spent).not.toHaveProperty("estimated");
  await read();
  const estimated = { tokens: 120, money: 1020 };
  const [signed, usage, ...printed] = await Promise.all([
    json(["receipt", "last"]),
    json(["gateway", "usage"]),
    cli(["runs", "show", "last"]),
    cli(["receipt", "last"]),
    cli(["gateway", "usage"]),
  ]);
  expect(signed.receipt.spent).toMatchObject({ tokens: 143, money: 1070, estimated });
  expect(usage).toMatchObject({ total: { money: 1070 }, estimated, spending: [{ estimated }] });
  expect(printed.map(({ stdout }) => stdout)).toEqual([
    expect.stringMatching(/costing 0\.00005\n.*costing 0\.00102, an estimate/s),
    expect.stringContaining("cost 0.00107 of 1.00 (of which 120 tokens, costing 0.00102, are an estimate)"),
    expect.stringMatching(/OF WHICH ESTIMATED.*total +2 +143 +0\.00107 +120 tokens, 0\.00102/s),
  ]);
});
