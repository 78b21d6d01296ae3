import { once } from "node:events";
import { createServer, request } from "node:http";
import { PassThrough, Readable, Writable } from "node:stream";
import { text } from "node:stream/consumers";
import { setImmediate as nextTurn, setTimeout as sleep } from "node:timers/promises";
import { expect, onTestFinished, test } from "vitest";
import { passOn } from "../../src/cli/exec-main.js";
import { listenerOf } from "../../src/doors/http/listener.js";
import { serveGateway } from "../../src/doors/mcp/stdio.js";
import { BACKLOG_BYTES, lossy } from "../../src/platform/backlog.js";
import { LineTransport } from "../../src/tools/mcp/lines.js";
import { door } from "../models/door.js";
import { eventually, gatewayProject, LABELS } from "../support/gateway.js";
import { all } from "../support/guarded.js";
import { served } from "../support/server.js";

const MB = 1_000_000;
const SERVERS = { loud: { tools: { chatter: { does: "chatter", label: LABELS.untrusted } } } };
const CHATTER = { name: "loud__chatter", arguments: { count: 400, size: 0.1 * MB } };
const HELLO = { protocolVersion: "2025-11-25", capabilities: {}, clientInfo: { name: "raw", version: "1" } };
const rpc = (id, method, params) => ({ jsonrpc: "2.0", id, method, params });

/** Sends a request, and returns its response with the body unread. */
async function unread(url, body, headers = {}) {
  const accept = "application/json, text/event-stream";
  const sent = request(url, {
    method: "POST",
    headers: { "content-type": "application/json", accept, ...headers },
  });
  onTestFinished(() => void sent.destroy());
  const [response] = await once(sent.on("error", () => {}).end(JSON.stringify(body)), "response");
  return response.on("error", () => {});
}

async function listening(listener) {
  const server = createServer(listener);
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => server.close().closeAllConnections());
  return `http://127.0.0.1:${server.address().port}`;
}

/** Waits until a count has begun and then stopped growing, and returns it. */
async function settled(count) {
  for (let last = 0; last === 0 || last !== count(); await sleep(200)) last = count();
  return count();
}

test.each(["2025-11-25", "2026-07-28"])(
  "an MCP client of %s that stops reading over HTTP misses progress, and still gets its result",
  async (revision) => {
    const server = await served(await gatewayProject(SERVERS));
    const { secret } = await server.connection("ann", { agents: ["agent"] }, "editor");
    const post = (body, headers) =>
      unread(`${server.url}/mcp`, body, { authorization: `Bearer ${secret}`, ...headers });
    const _meta = { progressToken: 1 };
    const headers = { "mcp-protocol-version": revision };
    if (revision < "2026") {
      headers["mcp-session-id"] = (await post(rpc(0, "initialize", HELLO))).headers["mcp-session-id"];
    } else {
      Object.assign(headers, { "mcp-method": "tools/call", "mcp-name": CHATTER.name });
      _meta["io.modelcontextprotocol/protocolVersion"] = revision;
      _meta["io.modelcontextprotocol/clientCapabilities"] = {};
    }
    const response = await post(rpc(1, "tools/call", { ...CHATTER, _meta }), headers);
    const { ledger } = server.service;
    await eventually(async () => {
      const [run] = await all(ledger.runs());
      expect((await all(ledger.records(run.id))).at(-1).record.kind).toBe("result");
    });
    const body = await text(response);
    // The system's socket buffers hold some megabytes too.
    expect(body.length).toBeLessThan(20 * MB);
    expect(body.length).toBeGreaterThan(BACKLOG_BYTES);
    expect(body.slice(-500)).toContain('"structuredContent":{"method":"notifications/progress"}');
  },
);

test("a stdio client that stops reading misses progress, and its next requests wait until it reads again", async () => {
  const { machine, config } = await gatewayProject(SERVERS);
  const [input, output, stop] = [new PassThrough(), new PassThrough(), new AbortController()];
  const serving = serveGateway({
    machine,
    config,
    agent: "agent",
    input,
    output,
    log() {},
    signal: stop.signal,
  });
  onTestFinished(() => Promise.all([stop.abort(), serving]));
  const send = (...message) => input.write(`${JSON.stringify(rpc(...message))}\n`);
  send(0, "initialize", HELLO);
  send(1, "tools/call", { ...CHATTER, _meta: { progressToken: 1 } });
  await eventually(() => expect(input.isPaused()).toBe(true));
  send(2, "ping");
  expect(await settled(() => output.writableLength)).toBeLessThan(2 * BACKLOG_BYTES);
  expect(input.readableLength).toBeGreaterThan(0);

  const answered = [];
  output.on("data", (line) => answered.push(...(String(line).match(/"id":\d/g) ?? [])));
  await eventually(() => expect(answered.toSorted()).toEqual(['"id":0', '"id":1', '"id":2']));
});

test("a changed list is announced once while its reader is away, and again after it has read that", async () => {
  const [written, waiting] = [[], []];
  const output = new Writable({ write: (line, _, done) => void (written.push(line) && waiting.push(done)) });
  const transport = new LineTransport(new PassThrough(), output, "client");
  const announce = () => transport.send({ jsonrpc: "2.0", method: "notifications/tools/list_changed" });
  for (const _ of Array(100)) await announce();
  expect(output.writableLength).toBe(written[0].length);
  waiting.pop()();
  await nextTurn();
  await announce();
  expect(written).toHaveLength(2);
});

test("messages to a server that does not read its input fail, and do not pile up", async () => {
  const output = new Writable({ write() {} });
  output.write(Buffer.allocUnsafe(100 * MB));
  const transport = new LineTransport(new PassThrough(), output);
  const send = () => transport.send(rpc(1, "ping", { text: "x".repeat(5 * MB) }));
  await send();
  await expect(send()).rejects.toThrow("it has stopped reading its input");
});

test.each(["/v1", "/guard/v1"])(
  "a caller of %s that stops reading holds up the provider's stream",
  async (path) => {
    const chunk = { choices: [{ index: 0, delta: { content: "x".repeat(0.1 * MB) } }] };
    let sent = 0;
    const url = await listening((_, response) => {
      const events = function* () {
        for (; sent < 100 * MB; sent += 0.1 * MB) yield `data: ${JSON.stringify(chunk)}\n\n`;
      };
      Readable.from(events()).pipe(response.writeHead(200, { "content-type": "text/event-stream" }));
    });
    const main = { api: "openai", url, model: "scripted", price: { input: 1, output: 2 } };
    const { server, token } = await door({ settings: { routes: { main } } });
    const body = { model: "main", stream: true, messages: [{ role: "user", content: "Hi" }] };
    const response = await unread(`${server.url}${path}/chat/completions`, body, {
      authorization: `Bearer ${token.secret}`,
    });
    expect(response.statusCode).toBe(200);
    const held = await settled(() => sent);
    expect(held).toBeLessThan(40 * MB);
    response.resume();
    await eventually(() => expect(sent).toBeGreaterThan(held));
  },
);

test("a connection whose reader takes nothing is closed, and one that only waits for its reply is not", async () => {
  const app = {
    fetch: async ({ url }) =>
      new Response(url.endsWith("held") ? await sleep(300, "at last") : Buffer.alloc(30 * MB)),
  };
  const listener = listenerOf(app, 50);
  const replies = [];
  const url = await listening((incoming, response) => replies.push(response) && listener(incoming, response));
  const stalled = await unread(url, {});
  await eventually(() => expect(replies[0].destroyed).toBe(true));
  await expect(text(stalled)).rejects.toThrow("aborted");
  expect(await text(await unread(`${url}/held`, {}))).toBe("at last");
});

test.each([false, true])("a command's output waits for its reader (a terminal: %s)", async (isTTY) => {
  const to = Object.assign(new PassThrough(), { isTTY });
  passOn(Readable.from(Array(100).fill(Buffer.alloc(0.1 * MB, "x"))), to, () => {});
  await sleep(20);
  expect(to.writableLength + to.readableLength).toBeLessThan(MB);
  let read = 0;
  to.on("data", ({ length }) => {
    read += length;
  });
  await eventually(() => expect(read).toBe(10 * MB));
});

test("a log that is not read leaves lines out, and says how many once it is", async () => {
  const [stream, lost] = [new PassThrough(), []];
  const log = lossy(stream, (lines) => lost.push(lines));
  for (const _ of Array(100)) log.write("x".repeat(0.1 * MB));
  expect(stream.writableLength).toBeLessThan(2 * BACKLOG_BYTES);
  let read = 0;
  stream.on("data", ({ length }) => {
    read += length / (0.1 * MB);
  });
  await eventually(() => expect(lost).toEqual([100 - read]));
});
