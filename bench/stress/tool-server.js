// An MCP server that logs each call as it arrives. `node tool-server.js LOG JOURNAL [http]`.
// It starts again after every kill, so it loads no SDK.
import { appendFileSync, mkdirSync, rmSync, statSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { createInterface } from "node:readline";

const [log, journal, transport] = process.argv.slice(2);
const TOOLS = ["look", "fail", "read", "send", "pay", "write"];
const METHOD_NOT_FOUND = -32601;

const METHODS = {
  initialize: ({ protocolVersion }) => ({
    protocolVersion,
    capabilities: { tools: {} },
    serverInfo: { name: "witness", version: "1.0.0" },
  }),
  "tools/list": () => ({ tools: TOOLS.map((name) => ({ name, inputSchema: { type: "object" } })) }),
  async "tools/call"({ name: tool, arguments: args }) {
    if (tool === "write") write(args);
    appendFileSync(log, `${JSON.stringify({ tool, args, at: statSync(journal).size, time: Date.now() })}\n`);
    if (args.hangs) await new Promise(() => {});
    return { content: [{ type: "text", text: `result of ${args.id}` }], isError: tool === "fail" };
  },
};

/** Replaces what is at a path with a file, a folder that holds one, or nothing. */
function write({ id, path, form }) {
  rmSync(path, { recursive: true, force: true });
  if (form === "nothing") return;
  const file = form === "folder" ? join(path, "inner") : path;
  mkdirSync(dirname(file), { recursive: true });
  writeFileSync(file, `written by ${id}`);
}

/** Returns the reply to a request, or nothing for a notification. */
async function answer(text) {
  const { id, method, params } = JSON.parse(text);
  if (id === undefined) return undefined;
  const outcome = METHODS[method]
    ? { result: await METHODS[method](params) }
    : { error: { code: METHOD_NOT_FOUND, message: "Method not found" } };
  return `${JSON.stringify({ jsonrpc: "2.0", id, ...outcome })}\n`;
}

if (transport === "http") {
  const [{ createServer }, { text }] = [await import("node:http"), await import("node:stream/consumers")];
  const server = createServer(async (request, response) => {
    if (request.method !== "POST") return response.writeHead(405).end();
    // A request that a kill cut short is dropped.
    const body = await text(request).catch(() => undefined);
    const reply = body && (await answer(body));
    response.writeHead(reply ? 200 : 202, { "content-type": "application/json" }).end(reply);
  });
  server.listen(0, "127.0.0.1", () => process.send(`http://127.0.0.1:${server.address().port}/mcp`));
  process.on("disconnect", () => process.exit());
} else {
  createInterface(process.stdin).on("line", async (line) => process.stdout.write((await answer(line)) ?? ""));
}
