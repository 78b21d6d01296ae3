import { existsSync, rmSync } from "node:fs";
import { join } from "node:path";
import { parse as parseJsonc } from "jsonc-parser";
import { parse as parseToml, stringify as toToml } from "smol-toml";
import { describe, expect, it } from "vitest";
import { setUp } from "./fixtures.js";

const hooked = (event, ...matchers) => ({
  hooks: {
    [event]: matchers.map((matcher) => ({ matcher, hooks: [{ type: "command", command: "check" }] })),
  },
});

/** A project in which `init` has moved the server `hub`, with the tools `get` and `merge`, out of `file`. */
async function moved(file, files, entry = {}) {
  const p = setUp();
  const server = { ...p.standIn("hub", [{ name: "get" }, { name: "merge" }]), ...entry };
  const { [file]: more = {}, ...others } = files;
  const isToml = file.endsWith(".toml");
  const texts = Object.entries({
    [file]: isToml
      ? toToml({ mcp_servers: { hub: server }, ...more })
      : { mcpServers: { hub: server }, ...more },
    ...others,
  }).map(([name, data]) => [
    name,
    typeof data === "string" ? data : `// Mine\n${JSON.stringify(data, null, 2)}\n`,
  ]);
  for (const [name, text] of texts) p.write(name, text);
  const { code, stdout, stderr } = await p.cli(["init", "--yes"]);
  expect(code, stderr).toBe(0);
  return {
    ...p,
    said: stdout,
    data: (name) => (name.endsWith(".toml") ? parseToml : parseJsonc)(p.read(name)),
    orphans: async () => (await p.json(["doctor"])).filter(({ check }) => check === "rules"),
    async undoesExactly() {
      await p.cli(["init", "--undo"]);
      expect(texts.map(([name]) => [name, p.read(name)])).toEqual(texts);
    },
  };
}

const matchersOf = (data, event) => data.hooks[event].map(({ matcher }) => matcher);

describe("a client's own rules and hooks", () => {
  it("cover the new names in Claude Code, in each scope, and no more than they did", async () => {
    const p = await moved(".mcp.json", {
      "../.claude/settings.json": { permissions: { allow: ["mcp__hub", "mcp__hub2__get", "mcp__*"] } },
      ".claude/settings.local.json": { permissions: { deny: ["mcp__hub__m*"], ask: ["mcp__*"] } },
      ".claude/settings.json": {
        permissions: { ask: ["mcp__hub__merge"] },
        ...hooked("PreToolUse", "Bash|mcp__hub__merge", "mcp__hub__g.*", "mcp__.*__merge", "mcp__hub"),
      },
    });
    expect(p.data("../.claude/settings.json").permissions.allow).toEqual([
      "mcp__mastbound__hub__*",
      "mcp__hub",
      "mcp__hub2__get",
      "mcp__*",
    ]);
    expect(p.data(".claude/settings.local.json").permissions).toEqual({
      deny: ["mcp__mastbound__hub__merge", "mcp__hub__m*"],
      ask: ["mcp__*"],
    });
    expect(matchersOf(p.data(".claude/settings.json"), "PreToolUse")).toEqual([
      "Bash|mcp__hub__merge|mcp__mastbound__hub__merge",
      "mcp__hub__g.*|^mcp__mastbound__hub__get$",
      "mcp__.*__merge",
      "mcp__hub",
    ]);
    expect(p.said).toContain("permissions.ask: mcp__hub__merge");
    expect(await p.orphans()).toEqual([]);
    await p.undoesExactly();
  });

  it("are named, by init and by doctor, where they cannot be carried over", async () => {
    const hook = { type: "command", command: "check", if: "mcp__hub__get" };
    const p = await moved(".mcp.json", {
      ".claude/agents/reviewer.md": "---\ndisallowedTools: mcp__hub__merge, mcp__hubris__x\n---\n",
      ".claude/settings.json": { hooks: { PreToolUse: [{ hooks: [hook] }] } },
    });
    expect(p.said).toMatch(
      /warning: mcp__hub__merge in .*reviewer.md .* cover mcp__mastbound__hub__merge too/,
    );
    expect(p.said).toMatch(/warning: mcp__hub__get in .*settings.json/);
    p.write(".claude/settings.local.json", JSON.stringify({ permissions: { deny: ["mcp__hub__get"] } }));
    expect((await p.orphans()).map(({ message }) => message.split(" in ")[0]).sort()).toEqual([
      "mcp__hub__get",
      "mcp__hub__merge",
      "permissions.deny: mcp__hub__get",
    ]);
  });

  it("are taken back out of a file that has changed since, and a deleted file stays deleted", async () => {
    const settings = { permissions: { ask: ["mcp__hub__merge"] }, ...hooked("PreToolUse", "mcp__hub__get") };
    const p = await moved(".mcp.json", {
      ".claude/settings.json": settings,
      "../.claude/settings.json": settings,
    });
    p.write(".claude/settings.json", JSON.stringify({ ...p.data(".claude/settings.json"), model: "mine" }));
    rmSync(join(p.root, ".claude/settings.json"));
    await p.cli(["init", "--undo"]);
    expect(p.data(".claude/settings.json")).toEqual({ ...settings, model: "mine" });
    expect(existsSync(join(p.root, ".claude/settings.json"))).toBe(false);
  });

  it("cover the new names in Codex", async () => {
    const entry = { default_tools_approval_mode: "approve", tools: { merge: { approval_mode: "prompt" } } };
    const files = {
      ".codex/config.toml": hooked("PostToolUse", "mcp__hub__get"),
      "../.codex/hooks.json": hooked("PreToolUse", "^mcp__hub__merge$"),
    };
    const p = await moved(".codex/config.toml", files, entry);
    expect(p.data(".codex/config.toml").mcp_servers.mastbound.tools).toEqual({
      hub__get: { approval_mode: "approve" },
      hub__merge: { approval_mode: "prompt" },
    });
    expect(matchersOf(p.data("../.codex/hooks.json"), "PreToolUse")).toEqual([
      "^mcp__hub__merge$|^mcp__mastbound__hub__merge$",
    ]);
    expect(p.said).toMatch(/warning: hooks.PostToolUse: mcp__hub__get in .*config.toml/);
    await p.undoesExactly();
  });

  it("cover the new names in Gemini CLI, its policies included", async () => {
    const rule = [
      { mcpName: "hub", toolName: "merge", decision: "deny", priority: 500, argsPattern: "main" },
      { toolName: "mcp_hub_*", decision: "ask_user", priority: 100 },
      { mcpName: "other", decision: "allow", priority: 100 },
    ];
    const files = {
      ".gemini/settings.json": {
        tools: { allowed: ["mcp_hub_get"] },
        ...hooked("BeforeTool", "mcp_hub_merge"),
      },
      "../.gemini/policies/mine.toml": toToml({ rule }),
    };
    const p = await moved(".gemini/settings.json", files, { trust: true });
    const settings = p.data(".gemini/settings.json");
    expect(settings.tools.allowed).toEqual(["mcp_mastbound_hub__get", "mcp_hub_get"]);
    expect(matchersOf(settings, "BeforeTool")).toEqual(["mcp_hub_merge|^mcp_mastbound_hub__merge$"]);
    expect(p.data("../.gemini/policies/mine.toml").rule.slice(3)).toEqual([
      { toolName: ["mcp_mastbound_hub__merge"], decision: "deny", priority: 500, argsPattern: "main" },
      {
        toolName: ["mcp_mastbound_hub__get", "mcp_mastbound_hub__merge"],
        decision: "ask_user",
        priority: 100,
      },
    ]);
    expect(p.said).toContain("warning: hub.trust in");
    expect(await p.orphans()).toEqual([]);
    await p.undoesExactly();
  });

  it("cover the new names in Cursor", async () => {
    const p = await moved(".cursor/mcp.json", {
      ".cursor/cli.json": { permissions: { deny: ["Mcp(*:merge)"] } },
      "../.cursor/permissions.json": { mcpAllowlist: ["Hub:get"] },
      ".cursor/hooks.json": {
        version: 1,
        hooks: { preToolUse: [{ command: "check", matcher: "MCP:merge" }] },
      },
    });
    expect(p.data(".cursor/cli.json").permissions.deny).toEqual([
      "Mcp(mastbound:hub__merge)",
      "Mcp(*:merge)",
    ]);
    expect(p.data("../.cursor/permissions.json").mcpAllowlist).toEqual(["mastbound:hub__get", "Hub:get"]);
    expect(matchersOf(p.data(".cursor/hooks.json"), "preToolUse")).toEqual(["MCP:merge|^MCP:hub__merge$"]);
    expect(await p.orphans()).toEqual([]);
    await p.undoesExactly();
  });
});
