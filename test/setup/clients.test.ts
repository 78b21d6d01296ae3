import { once } from "node:events";
import { createServer } from "node:http";
import { join } from "node:path";
import { McpServer } from "@modelcontextprotocol/sdk/server/mcp.js";
import { StreamableHTTPServerTransport } from "@modelcontextprotocol/sdk/server/streamableHttp.js";
import { parse as parseToml } from "smol-toml";
import { describe, expect, it, onTestFinished } from "vitest";
import { knownSections } from "../../src/setup/clients/clients.js";
import { connect, official, setUp } from "./fixtures.js";

const TOOLS = [{ name: "a" }, { name: "b" }];

/** A server on loopback that answers only to this path and token. */
async function guardedServer(path: string, token: string): Promise<string> {
  const http = createServer(async (request, response) => {
    if (request.url !== path || request.headers.authorization !== `Bearer ${token}`) {
      return response.writeHead(401).end();
    }
    const server = new McpServer({ name: "remote", version: "1" });
    server.registerTool("ping", { description: `Served at ${path}` }, () => ({
      content: [{ type: "text", text: "pong" }],
    }));
    const transport = new StreamableHTTPServerTransport({ sessionIdGenerator: undefined });
    await server.connect(transport);
    return transport.handleRequest(request, response);
  }).listen(0, "127.0.0.1");
  onTestFinished(() => void http.close());
  await once(http, "listening");
  return `http://127.0.0.1:${Object(http.address()).port}${path}`;
}

describe("finding clients", () => {
  it("finds all six, in this folder and in a person's own settings", async () => {
    const p = setUp();
    const shell = { cwd: p.folder, home: p.root, platform: process.platform, env: {} };
    const sections = knownSections(shell).filter(({ file }) => !file.endsWith(".claude.json"));
    for (const { file, path } of sections) {
      const text = file.endsWith(".toml")
        ? '[mcp_servers.a]\ncommand = "a"'
        : `{"${path[0]}": {"a": {"command": "a"}}}`;
      p.write(join("..", file.slice(p.root.length)), text);
    }
    const { moved } = await p.json(["init", "--dry-run"]);
    expect(moved).toMatchObject(sections.map(({ client, file }) => ({ client, file, integration: "a" })));
    expect(new Set(sections.map(({ client }) => client)).size).toBe(6);
  });

  it("repoints Claude Code's own and this project's servers, and no other project's", async () => {
    const p = setUp();
    const other = { mcpServers: { theirs: { command: "x" } } };
    const projects = { [p.folder]: { mcpServers: { all: official("everything") } }, "/other": other };
    p.write(
      "../.claude.json",
      JSON.stringify({ numStartups: 3, mcpServers: { memory: official("memory") }, projects }),
    );
    const before = p.read("../.claude.json");
    await p.cli(["init", "--yes"]);
    const gated = { mcpServers: { mastbound: expect.anything() } };
    expect(JSON.parse(p.read("../.claude.json"))).toEqual({
      numStartups: 3,
      ...gated,
      projects: { [p.folder]: gated, "/other": other },
    });
    await p.cli(["init", "--undo"]);
    expect(p.read("../.claude.json")).toBe(before);
  });

  it("goes on past one client's broken file, and names it", async () => {
    const p = setUp();
    p.list({ a: { command: "a" } });
    p.write(".cursor/mcp.json", "{\n oops");
    expect(await p.json(["init", "--dry-run"])).toMatchObject({
      moved: [{ server: "a" }],
      warnings: [expect.stringContaining("mcp.json: line 2")],
    });
  });
});

describe("each client's own settings", () => {
  it("follows Claude Code's variables, refused servers and denied tools", async () => {
    const p = setUp();
    const env = { A: "${TOKEN}", B: "${PASSWORD:-hunter2hunter2}", C: "$BARE" };
    p.list({ tool: { ...p.standIn("tool", TOOLS), env }, refused: { command: "x" } });
    const choices = { disabledMcpjsonServers: ["refused"], permissions: { deny: ["mcp__tool__b"] } };
    p.write(".claude/settings.local.json", JSON.stringify(choices));
    expect(await p.json(["init", "--yes"])).toMatchObject({
      tools: ["tool.a"],
      stayed: [{ server: "refused", bypasses: false }],
    });
    const entry = p.servers().mastbound;
    expect(entry.env).toMatchObject({ TOKEN: "${TOKEN}", PASSWORD: "${PASSWORD:-}" });
    expect(p.read("mastbound.yaml")).not.toContain("hunter2");
    const client = await connect({ ...entry, env: { ...entry.env, TOKEN: "from-client", PASSWORD: "" } });
    await client.callTool({ name: "tool__a" });
    expect(p.seenBy("tool").env).toMatchObject({ A: "from-client", B: "hunter2hunter2", C: "$BARE" });
  });

  it("hands on VS Code's inputs, and reads its folders and envFile", async () => {
    const p = setUp();
    const tool = {
      ...p.standIn("tool", TOOLS, "${workspaceFolder}/notes"),
      env: { KEY: "${input:api-key}", WHO: "${env:WHO}" },
      envFile: "${workspaceFolder}/.env",
      cwd: "${workspaceFolder}/notes",
    };
    const inputs = [{ id: "api-key", type: "promptString" }];
    p.write(".env", 'DB_PASSWORD="from the file"\n');
    p.write(".vscode/mcp.json", JSON.stringify({ inputs, servers: { tool } }));
    await p.cli(["init", "--yes"]);
    const settings = JSON.parse(p.read(".vscode/mcp.json"));
    const env = { INPUT_API_KEY: "${input:api-key}", WHO: "${env:WHO}" };
    expect(settings).toMatchObject({ inputs, servers: { mastbound: { type: "stdio", env } } });
    const entry = settings.servers.mastbound;
    await (await connect({ ...entry, env: { ...entry.env, INPUT_API_KEY: "typed", WHO: "me" } })).callTool({
      name: "tool__a",
    });
    const notes = join(p.folder, "notes");
    expect(p.seenBy("tool")).toMatchObject({
      args: [notes],
      cwd: notes,
      env: { KEY: "typed", DB_PASSWORD: "from the file" },
    });
    expect(await p.json(["doctor"])).toContainEqual(
      expect.objectContaining({ check: "secrets", status: "warning" }),
    );
  });

  it("follows Codex's forwarded variables, bearer token and tool lists", async () => {
    const p = setUp();
    const { command, args } = p.standIn("tool", TOOLS);
    const url = await guardedServer("/mcp", "from-the-shell");
    p.write(
      "../.codex/config.toml",
      `# mine\n[mcp_servers.tool]\ncommand = "${command}"\nargs = ${JSON.stringify(args)}\nenv_vars = ["WHO"]\n` +
        `disabled_tools = ["a"]\n[mcp_servers.remote]\nurl = "${url}"\nbearer_token_env_var = "TOKEN"\n`,
    );
    const unset = await p.json(["init", "--yes"]);
    expect(unset).toMatchObject({
      tools: ["tool.b"],
      stayed: [{ reason: expect.stringContaining("set TOKEN") }],
    });
    expect((await p.json(["init", "--yes"], { env: { ...p.env, TOKEN: "from-the-shell" } })).tools).toEqual([
      "remote.ping",
    ]);
    expect(parseToml(p.read("../.codex/config.toml")).mcp_servers).toEqual({
      mastbound: expect.objectContaining({ env_vars: expect.arrayContaining(["WHO", "TOKEN"]) }),
    });
  });

  it("keeps the secrets in Gemini CLI's URL and headers out of every file, and still connects", async () => {
    const p = setUp();
    const httpUrl = await guardedServer("/s/pathsecret/mcp?key=querysecret", "headersecret");
    const tool = { ...p.standIn("tool", TOOLS), env: { A: "$WHO" }, includeTools: ["b"] };
    p.list(
      { remote: { httpUrl, headers: { Authorization: "Bearer headersecret" } }, tool },
      ".gemini/settings.json",
    );
    const { stdout, stderr } = await p.cli(["init", "--yes", "--json"]);
    const files = ["mastbound.yaml", "mastbound.lock", "agents/assistant.yaml", ".gemini/settings.json"].map(
      p.read,
    );
    expect([stdout, stderr, ...files].join()).not.toMatch(/(path|query|header)secret/);
    expect(JSON.parse(stdout).tools).toEqual(["remote.ping", "tool.b"]);
    const entry = p.servers(".gemini/settings.json").mastbound;
    expect(entry.env.WHO).toBe("${WHO}");
    expect(JSON.stringify(await (await connect(entry)).callTool({ name: "remote__ping" }))).toContain("pong");
  });

  it("keeps a project's .env from the gateway that Gemini CLI starts, and doctor says if that is undone", async () => {
    const p = setUp();
    p.list({ tool: p.standIn("tool", TOOLS) }, ".gemini/settings.json");
    expect((await p.cli(["init", "--yes"])).stdout).toContain("ignoreLocalEnv");
    const entry = p.servers(".gemini/settings.json").mastbound;
    const gateway = await connect({
      ...entry,
      env: { ...entry.env, NODE_OPTIONS: "--require ./absent.cjs" },
    });
    expect((await gateway.callTool({ name: "tool__a" })).isError).toBeFalsy();
    expect((await p.cli(["doctor"])).stdout).not.toContain("ignoreLocalEnv");
    p.write(".gemini/settings.json", p.read(".gemini/settings.json").replace("true", "false"));
    expect((await p.cli(["doctor"])).stdout).toContain("Set advanced.ignoreLocalEnv to true");
  });

  it("moves nothing where Gemini CLI would not start the gateway", async () => {
    const p = setUp();
    p.write(
      ".gemini/settings.json",
      JSON.stringify({ mcp: { allowed: ["a"] }, mcpServers: { a: { command: "a" } } }),
    );
    expect(await p.json(["init", "--dry-run"])).toMatchObject({
      moved: [],
      stayed: [{ server: "a", bypasses: true }],
    });
  });

  it("takes a database's host from its connection string, and hides the rest", async () => {
    const p = setUp();
    p.list({
      db: {
        command: "npx",
        args: ["-y", "@modelcontextprotocol/server-postgres@0.6.2", "postgres://u:pw@db.example/x"],
      },
    });
    expect((await p.json(["init", "--dry-run"])).moved).toMatchObject([
      {
        catalog: "postgres",
        host: "db.example",
        source: "npx -y @modelcontextprotocol/server-postgres@0.6.2 ${DB_ARG_3}",
      },
    ]);
  });
});
