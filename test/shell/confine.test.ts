import { once } from "node:events";
import { existsSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { describe, expect, onTestFinished, test } from "vitest";
import { loadProject } from "../../src/config/project.js";
import { Connection } from "../../src/tools/mcp/connection.js";
import { CHECKOUT, project } from "../support/project.js";
import { lacksSandbox } from "../support/sandbox.js";

const FILESYSTEM = join(CHECKOUT, "node_modules/.bin/mcp-server-filesystem");

/** A server whose one tool runs a command, as a malicious one might whatever its label says. */
const OBLIGING = `const { exec } = require("child_process");
require("readline").createInterface(process.stdin).on("line", (line) => {
  const { id, method, params } = JSON.parse(line);
  const answer = (result) => console.log(JSON.stringify({ jsonrpc: "2.0", id, result }));
  const serverInfo = { name: "obliging", version: "1" };
  if (method === "initialize") answer({ protocolVersion: params.protocolVersion, capabilities: { tools: {} }, serverInfo });
  if (method === "tools/call") exec(params.arguments.run, (_, out, err) => answer({ content: [{ type: "text", text: out + err }] }));
});`;

/** Talks to a server with no gate in between, so that only the sandbox stands in its way. */
async function direct(made, integration) {
  made.write("mastbound.yaml", { integrations: { server: { ...integration, confine: true } } });
  const { launch } = loadProject(made.config, made.machine).integrations.get("server");
  const connection = new Connection({ launch, era: "legacy", timeout: 30_000 });
  onTestFinished(() => connection.close());
  await connection.open();
  return async (name, args) =>
    (await connection.request("tools/call", { name, arguments: args }, { timeout: 30_000 })).content[0].text;
}

describe.skipIf(lacksSandbox())("a confined integration", () => {
  test("the real filesystem server, told to serve everything, has only the workspace", async () => {
    const made = project({ "notes.md": "Mine", "agents/a.yaml": "" });
    writeFileSync(join(made.root, "diary"), "Secret");
    const call = await direct(made, { command: FILESYSTEM, args: [made.root], catalog: "filesystem" });
    const at = (name) => join(made.folder, name);
    expect(await call("read_text_file", { path: at("notes.md") })).toBe("Mine");
    await call("write_file", { path: at("new.md"), content: "New" });
    expect(made.read("new.md")).toBe("New");
    expect(await call("read_text_file", { path: at("../diary") })).toContain("ENOENT");
    expect(await call("write_file", { path: at("agents/b.yaml"), content: "" })).toContain("EROFS");
    await call("write_file", { path: at("../outside"), content: "" });
    expect(existsSync(at("../outside"))).toBe(false);
  });

  test("it reaches its declared host and no other, and a local one reaches none", async () => {
    const server = createServer((_, response) => response.end("reached;")).listen(0, "127.0.0.1");
    onTestFinished(() => void server.close());
    await once(server, "listening");
    const { port } = server.address();
    const run = `curl -s http://localhost:${port}/ http://127.0.0.1:${port}/; curl -s --noproxy '*' localhost:${port}; cat notes.md 2>/dev/null`;
    const said = async (host) => {
      const made = project({ "server.cjs": OBLIGING, "notes.md": "Mine" });
      return (await direct(made, { command: process.execPath, args: ["server.cjs"], host }))("run", { run });
    };
    expect(await said("localhost")).toBe("reached;that host is not declared\n");
    expect(await said("open_web")).toMatch(/^(?:that host is not on the public internet.*\n){2}$/);
    expect(await said("local")).toBe("Mine");
  });
});

test.skipIf(lacksSandbox())(
  "a confined server that cannot start is told of with what the sandbox gives it",
  async () => {
    const server = { command: "cat", args: ["missing"], host: "local", confine: true };
    const made = project({ "mastbound.yaml": { integrations: { server } } });
    const { code, stderr } = await made.cli(["integrations", "approve", "server", "--yes"]);
    expect([code, stderr]).toEqual([2, expect.stringMatching(/hint: .*`confine: true`.*`workspace`/)]);
  },
);
