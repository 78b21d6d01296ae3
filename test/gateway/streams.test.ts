import { once } from "node:events";
import { createServer } from "node:http";
import { setTimeout as sleep } from "node:timers/promises";
import { setFlagsFromString } from "node:v8";
import { runInNewContext } from "node:vm";
import { expect, onTestFinished, test } from "vitest";
import { httpTransport } from "../../src/tools/mcp/http.js";

setFlagsFromString("--expose-gc");
const collectGarbage = runInNewContext("gc");

test("closing the transport ends a stream that has outlived a garbage collection, so that the process can exit", async () => {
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
  await transport.send({ jsonrpc: "2.0", id: 1, method: "ping" });
  for (const _ of Array(3)) await sleep(10).then(collectGarbage);
  expect(streams.size).toBe(1);
  await transport.close();
  await expect.poll(() => streams.size, { timeout: 5000 }).toBe(0);
});
