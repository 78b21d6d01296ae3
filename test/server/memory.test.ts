import { once } from "node:events";
import { createServer } from "node:http";
import { connect } from "node:net";
import { expect, onTestFinished, test } from "vitest";
import { RequestMemory, releaseWhenSent } from "../../src/doors/http/memory.js";

test("one person's requests leave memory for another's, and give theirs back", () => {
  const memory = new RequestMemory(100);
  const first = memory.claim("ann");
  first.grow(20);
  first.grow(30);
  expect(() => memory.claim("ann").grow(1)).toThrow("no memory left");
  memory.claim("bob").grow(40);
  expect(() => memory.claim("cy").grow(11)).toThrow("no memory left");
  first.release();
  first.release();
  expect(() => memory.claim("ann").grow(61)).toThrow("no memory left");
  memory.claim("ann").grow(60);
});

test("a connection that is cut gives back the memory of each request that waited on it", async () => {
  let [claimed, released] = [0, 0];
  const server = createServer((request, reply) => {
    claimed += 1;
    releaseWhenSent({ release: () => (released += 1) }, reply, request.socket);
  }).listen(0, "127.0.0.1");
  onTestFinished(() => void server.close());
  await once(server, "listening");
  const client = connect(server.address().port, "127.0.0.1");
  client.write("GET / HTTP/1.1\r\nHost: here\r\n\r\n".repeat(3));
  await expect.poll(() => claimed).toBe(3);
  expect(released).toBe(0);
  client.destroy();
  await expect.poll(() => released).toBe(3);
});
