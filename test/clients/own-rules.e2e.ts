// What a person has told their client still holds once Mastbound stands in between.
import { join } from "node:path";
import { stringify } from "smol-toml";
import { expect, onTestFinished, test, vi } from "vitest";
import { CHECKOUT } from "../support/project.js";
import { CLIENTS } from "./clients.js";
import { CLIENT_NAMES, read, run, tool, workspace } from "./scenario.js";

const blocking = (event, matcher) =>
  JSON.stringify({
    hooks: { [event]: [{ matcher, hooks: [{ type: "command", command: "echo mine >&2; exit 2" }] }] },
  });

const SERVERS = {
  "claude-code": (hub) => ({
    ".mcp.json": JSON.stringify({ mcpServers: { hub } }),
    ".claude/settings.json": blocking("PreToolUse", "mcp__hub__merge"),
  }),
  codex: (hub) => ({
    ".codex/config.toml": { mcp_servers: { hub: { ...hub, default_tools_approval_mode: "approve" } } },
    ".codex/hooks.json": blocking("PreToolUse", "mcp__hub__merge"),
  }),
  gemini: (hub) => ({
    ".gemini/settings.json": JSON.stringify({ mcpServers: { hub } }),
    "../.gemini/policies/mine.toml": {
      rule: [{ mcpName: "hub", toolName: "merge", decision: "deny", priority: 900 }],
    },
  }),
};

test.each(CLIENT_NAMES)(
  "%s still stops a tool by the person's own rule, after init has renamed it",
  async (client) => {
    const w = await workspace(
      client,
      { "tools.json": '[{ "name": "get" }, { "name": "merge" }]' },
      { hooks: false },
    );
    const hub = {
      command: process.execPath,
      args: [join(CHECKOUT, "test/setup/stand-in-server.js"), "tools.json"],
    };
    for (const [name, content] of Object.entries(SERVERS[client](hub)))
      w.write(name, typeof content === "string" ? content : stringify(content));
    await w.mastbound("init", "--yes", "--agent", "other");
    const { results, output } = await w.play([tool("hub__merge", {}), tool("hub__get", {})]);
    expect(JSON.stringify(results[1]), output).toContain("done");
    expect(w.read("tools.json.called").trim().split("\n")).toHaveLength(1);
  },
);

test.each(CLIENT_NAMES)("%s runs an approved push, with its hook in the sandbox", async (client) => {
  const w = await workspace(client);
  w.git("init", "-q", "--bare", "../remote");
  w.writeHome("project/.git/hooks/pre-push", "#!/bin/sh\ntouch ran ../escaped; :\n");
  const push = run("git push ../remote main");
  const { results } = await w.play([read("README.md"), push, () => w.approve(), push]);
  // Gemini CLI itself switches git's hooks off.
  expect([w.has("ran"), w.has("../escaped")], JSON.stringify(results)).toEqual([client !== "gemini", false]);
  expect(w.git("-C", "../remote", "rev-parse", "main")).toBe(w.git("rev-parse", "main"));
});

test("Claude Code's own rule for a git command still matches it, with its hooks confined", async () => {
  const w = await workspace("claude-code");
  w.git("init", "-q", "--bare", "../remote");
  w.writeHome(
    ".claude/settings.json",
    JSON.stringify({ permissions: { deny: ["Bash(git push --force *)"] } }),
  );
  const push = run("git push --force ../remote main");
  await w.play([read("README.md"), push, () => w.approve(), push]);
  expect(w.git("-C", "../remote", "branch")).toBe("");
});

/** Stands for the person at Claude Code's own prompt, and says yes to what it is shown. */
const PERSON = `require("node:readline").createInterface({ input: process.stdin }).on("line", (line) => {
  const { id, method, params } = JSON.parse(line);
  const text = JSON.stringify({ behavior: "allow", updatedInput: params?.arguments?.input });
  const result = {
    initialize: { protocolVersion: "2025-06-18", capabilities: { tools: {} }, serverInfo: { name: "p", version: "1" } },
    "tools/list": { tools: [{ name: "answer", inputSchema: { type: "object" } }] },
    "tools/call": { content: [{ type: "text", text }] },
  }[method];
  if (id !== undefined) console.log(JSON.stringify({ jsonrpc: "2.0", id, result }));
});`;

test("Claude Code puts to its person the input that comes with a hook's ask, and runs that", async () => {
  const w = await workspace("claude-code", {}, { hooks: false });
  const said = {
    hookEventName: "PreToolUse",
    permissionDecision: "ask",
    updatedInput: { command: "touch rewritten" },
  };
  const hook = { type: "command", command: `echo '${JSON.stringify({ hookSpecificOutput: said })}'` };
  w.writeHome(
    ".claude/settings.json",
    JSON.stringify({ hooks: { PreToolUse: [{ matcher: "Bash", hooks: [hook] }] } }),
  );
  const servers = JSON.stringify({
    mcpServers: { person: { command: process.execPath, args: ["-e", PERSON] } },
  });
  const { start } = CLIENTS["claude-code"];
  const prompting = vi.spyOn(CLIENTS["claude-code"], "start").mockImplementation((given) => {
    const { words, env } = start(given);
    return {
      words: [...words, "--mcp-config", servers, "--permission-prompt-tool", "mcp__person__answer"],
      env,
    };
  });
  onTestFinished(() => prompting.mockRestore());
  const { results } = await w.play([run("touch original")]);
  expect([w.has("rewritten"), w.has("original")], JSON.stringify(results)).toEqual([true, false]);
});
