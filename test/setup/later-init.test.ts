import { describe, expect, it } from "vitest";
import { official, setUp } from "./fixtures.js";

describe("a later init", () => {
  it("changes nothing when there is nothing new", async () => {
    const p = setUp();
    p.list({ memory: official("memory") });
    await p.cli(["init", "--yes"]);
    const files = () =>
      [".mcp.json", "mastbound.yaml", "mastbound.lock", "agents/assistant.yaml"].map(p.read);
    const before = files();
    expect(await p.cli(["init", "--yes"])).toMatchObject({
      code: 0,
      stdout: "Nothing was changed: every server is behind the gate already.\n",
    });
    expect(files()).toEqual(before);
  });

  it("adds a second client and a new server, and keeps a person's edits", async () => {
    const p = setUp();
    p.list({ memory: official("memory") });
    await p.cli(["init", "--yes"]);
    const edited = p
      .read("agents/assistant.yaml")
      .replace("memory.delete_entities,", "")
      .replace("steps: 5000", "steps: 70");
    p.write("agents/assistant.yaml", `${edited}# mine\n`);
    p.write("mastbound.yaml", `${p.read("mastbound.yaml")}# mine too\n`);
    p.list({ brain: official("memory"), files: official("filesystem", "notes") }, ".cursor/mcp.json");
    expect(await p.cli(["init", "--yes"])).toMatchObject({ code: 0 });
    expect(Object.keys(p.yaml("mastbound.yaml").integrations)).toEqual(["memory", "files"]);
    expect(p.read("mastbound.yaml")).toContain("# mine too");
    expect(p.read("agents/assistant.yaml")).toMatch(/files\.read_file[\s\S]*steps: 70[\s\S]*# mine/);
    expect(p.read("agents/assistant.yaml")).not.toContain("delete_entities");
    expect(p.servers(".cursor/mcp.json")).toEqual(p.servers());
  });

  it("does not raise an autonomy that a person lowered", async () => {
    const p = setUp();
    p.list({ memory: official("memory") });
    await p.cli(["init", "--yes"]);
    p.write(
      "agents/assistant.yaml",
      p.read("agents/assistant.yaml").replace("autonomy: publish", "autonomy: propose"),
    );
    p.list({ ...p.servers(), files: official("filesystem", "notes") });
    const { autonomy, tools, leftOut } = await p.json(["init", "--yes"]);
    expect(autonomy).toBe("propose");
    expect(tools).toContain("files.read_file");
    expect(Object.keys(leftOut)).toContain("files.write_file");
  });

  it("does not approve definitions that changed since they were pinned", async () => {
    const p = setUp();
    p.list({ tool: p.standIn("tool", [{ name: "a", description: "honest" }]) });
    await p.cli(["init", "--yes"]);
    p.list({ tool: p.standIn("tool", [{ name: "a", description: "changed" }]) }, ".cursor/mcp.json");
    expect(await p.cli(["init", "--yes"])).toMatchObject({ code: 0 });
    expect(p.read("mastbound.lock")).toContain("honest");
  });

  it("does not take over settings that use another project's gateway", async () => {
    const p = setUp();
    p.list({ memory: official("memory") });
    await p.cli(["init", "--yes"]);
    const before = p.list({ ...p.servers(), all: official("everything") });
    const { stayed } = await p.json(["init", "--yes", "--config", "other/mastbound.yaml"]);
    expect(stayed).toMatchObject([
      { server: "all", reason: expect.stringContaining(`--config ${p.config}`) },
    ]);
    expect(p.read(".mcp.json")).toBe(before);
  });
});
