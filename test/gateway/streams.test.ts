import { getEventListeners, once } from "node:events";
import { createServer } from "node:http";
import { setTimeout as sleep } from "node:timers/promises";
import { setFlagsFromString } from "node:v8";
import { runInNewContext } from "node:vm";
import { expect, onTestFinished, test } from "vitest";
import { httpTransport } from "../../src/tools/mcp/http.js";

setFlagsFromString("--expose-gc");
const collectGarbage = runInNewContext("gc");

/** A transport to a server that opens a stream for each request, and leaves it open. */
async function streaming() {
  const streams = new Set();
  const server = createServer((_, response) => {
    streams.add(response.on("close", () => streams.delete(response)));
    response.writeHead(200, { "content-type": "text/event-stream" }).flushHeaders();
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => server.close().closeAllConnections());
  const launch = { kind: "http", url: `http://127.0.0.1:${server.address().port}/mcp` };
  const transport = httpTransport(launch, { onTooLarge() {}, onStreamEnd() {} });
  await transport.start();
  return { transport, streams };
}

test("requests leave no listeners on the transport's signal, where they would pile up and be warned of", async () => {
  const { transport } = await streaming();
  onTestFinished(() => transport.close());
  for (const id of [1, 2, 3]) await transport.send({ jsonrpc: "2.0", id, method: "ping" });
  expect(getEventListeners(transport._abortController.signal, "abort")).toEqual([]);
});

test("closing the transport ends a stream that has outlived a garbage collection, so that the process can exit", async () => {
  const { transport, streams } = await streaming();
  await transport.send({ jsonrpc: "2.0", id: 1, method: "ping" });
  for (const _ of Array(3)) await sleep(10).then(collectGarbage);
  expect(streams.size).toBe(1);
  await transport.close();
  await expect.poll(() => streams.size, { timeout: 5000 }).toBe(0);
});
