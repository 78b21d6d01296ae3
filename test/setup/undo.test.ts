import { readdirSync, readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, it } from "vitest";
import { official, setUp } from "./fixtures.js";

describe("init --undo", () => {
  it("restores the file byte for byte, from a backup that only its owner can read", async () => {
    const p = setUp();
    const text = `\uFEFF{ // mine\r\n\t"mcpServers" : {"memory":${JSON.stringify(official("memory"))},}}`;
    p.write(".mcp.json", text);
    const [{ backup }] = (await p.json(["init", "--yes"])).repointed;
    expect([backup.startsWith(p.home), statSync(backup).mode & 0o777]).toEqual([true, 0o600]);
    expect(readdirSync(p.folder).filter((name) => name.includes("mcp"))).toEqual([".mcp.json"]);
    await p.cli(["init", "--undo", "--dry-run"]);
    expect(p.read(".mcp.json")).toContain("mastbound");
    expect(await p.json(["init", "--undo"])).toMatchObject([{ exact: true, servers: ["memory"] }]);
    expect(readFileSync(join(p.folder, ".mcp.json"))).toEqual(Buffer.from(text));
    expect(await p.cli(["init", "--undo"])).toMatchObject({ code: 2 });
  });

  it("keeps what changed since, and loses neither of two servers with one name", async () => {
    const p = setUp();
    const memory = { ...official("memory"), env: { TOKEN: "hunter2hunter2" } };
    p.list({ memory });
    await p.cli(["init", "--yes"]);
    p.write(
      ".mcp.json",
      JSON.stringify({ theme: "dark", mcpServers: { ...p.servers(), memory: { command: "new" } } }),
    );
    expect(await p.json(["init", "--undo"])).toMatchObject([{ exact: false }]);
    expect(JSON.parse(p.read(".mcp.json"))).toEqual({
      theme: "dark",
      mcpServers: { memory: { command: "new" }, "memory-restored": memory },
    });
  });

  it("takes back several inits, and a further init reuses what was written", async () => {
    const p = setUp();
    p.list({ memory: official("memory") });
    await p.cli(["init", "--yes"]);
    p.list({ ...p.servers(), all: official("everything") });
    await p.cli(["init", "--yes"]);
    await p.cli(["init", "--undo"]);
    expect(p.servers()).toEqual({ memory: official("memory"), all: official("everything") });
    const config = p.read("mastbound.yaml");
    await p.cli(["init", "--yes"]);
    expect([Object.keys(p.servers()), p.read("mastbound.yaml")]).toEqual([["mastbound"], config]);
  });

  it("restores only the file that --from names", async () => {
    const p = setUp();
    const before = p.list({ memory: official("memory") });
    p.list({ memory: official("memory") }, ".cursor/mcp.json");
    await p.cli(["init", "--yes"]);
    await p.cli(["init", "--undo", "--from", ".mcp.json"]);
    expect([p.read(".mcp.json"), Object.keys(p.servers(".cursor/mcp.json"))]).toEqual([
      before,
      ["mastbound"],
    ]);
  });
});
