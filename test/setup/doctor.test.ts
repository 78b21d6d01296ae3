import { chmodSync, existsSync, rmSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, it } from "vitest";
import { checkNode, checkNotifications } from "../../src/setup/doctor/machine.js";
import { CLI, run } from "../support/project.js";
import { lacksSandbox } from "../support/sandbox.js";
import { setUp } from "./fixtures.js";

type Project = ReturnType<typeof setUp>;

async function healthy(): Promise<Project> {
  const p = setUp();
  p.list({ tool: { ...p.standIn("tool", [{ name: "a" }]), env: { KEY: "hunter2hunter2" } } });
  await p.cli(["init", "--yes"]);
  return p;
}

const edit = (p: Project, file: string, from: string, to: string) =>
  p.write(file, p.read(file).replace(from, to));

/** Leaves the server's code out of the workspace, so that only its definitions are pinned. */
function apart(p: Project): Project {
  p.write("mastbound.yaml", `${p.read("mastbound.yaml")}workspace: notes\n`);
  return p;
}

const withRoute = (p: Project, more: string) =>
  p.write(
    "mastbound.yaml",
    `${p.read("mastbound.yaml")}routes: { main: { api: openai, model: m, ${more} } }\n`,
  );

describe("doctor", () => {
  it.each<[string, string, (p: Project) => unknown]>([
    ["state", "open to other users", (p) => chmodSync(p.home, 0o755)],
    ["ledger", "", (p) => p.write("../state/ledger.db", "not a database".repeat(100))],
    ["config", "mastbound.yaml:", (p) => edit(p, "mastbound.yaml", "command:", "comand:")],
    ["config", "not a lock file", (p) => p.write("mastbound.lock", "{")],
    ["agents", "tool.typo", (p) => edit(p, "agents/assistant.yaml", "tool.a", "tool.typo")],
    ["secrets", "TOOL_KEY", (p) => rmSync(join(p.home, "secrets"), { recursive: true })],
    [
      "integrations",
      "differs from its pin in a",
      (p) => apart(p).standIn("tool", [{ name: "a", description: "new" }]),
    ],
    ["integrations", "did not start", (p) => apart(p).write("node_modules/tool/index.js", "process.exit(1)")],
    ["integrations", "have changed since", (p) => p.write("node_modules/tool/more.js", "")],
    ["routes", "MODEL_KEY", (p) => withRoute(p, `key: "\${MODEL_KEY}"`)],
    ["routes", "no known price", (p) => withRoute(p, "url: http://127.0.0.1:1")],
    ["clients", "is gone", (p) => edit(p, ".mcp.json", "main.js", "moved.js")],
    ["clients", "another state folder", (p) => edit(p, ".mcp.json", p.home, `${p.home}-2`)],
  ])("exits 1 with a fix for a problem of %s: %s", async (check, words, spoil) => {
    const p = await healthy();
    spoil(p);
    const { code, stdout } = await p.cli(["doctor", "--json"]);
    expect(JSON.parse(stdout)).toContainEqual({
      check,
      status: "problem",
      message: expect.stringContaining(words),
      fix: expect.stringMatching(/\w/),
    });
    expect(code).toBe(1);
  });

  it("warns of a server that bypasses the gate and of state in the workspace, and exits 0", async () => {
    const p = await healthy();
    p.list({ ...p.servers(), late: { command: "x" } });
    p.write("mastbound.yaml", `${p.read("mastbound.yaml")}workspace: ..\n`);
    const { code, stdout } = await p.cli(["doctor"]);
    expect(stdout).toMatch(/warning +clients: late in .* bypasses the gate\n +fix: /);
    expect(stdout).toMatch(/warning +state: the state folder is inside the workspace/);
    expect(code).toBe(0);
  });

  it("does not start a command that nobody has approved", async () => {
    const p = await healthy();
    p.write("mastbound.yaml", { integrations: { tool: { ...p.standIn("other", []), host: "open_web" } } });
    expect((await p.cli(["doctor"])).stdout).toContain("mastbound integrations approve tool");
    expect(existsSync(join(p.folder, "node_modules/other/tools.json.started"))).toBe(false);
  });

  it("points to init where there is no config", async () => {
    expect(await setUp().cli(["doctor"])).toMatchObject({
      code: 1,
      stdout: expect.stringContaining("mastbound init"),
    });
  });

  it("tells the versions of Node that it supports from the others", () => {
    expect(["18.20.0", "20.19.0", "21.0.0", "24.1.0"].map((version) => checkNode(version).status)).toEqual([
      "problem",
      "ok",
      "problem",
      "ok",
    ]);
  });

  it("expects notifications only with both the program and a desktop", () => {
    const status = (program: string, env: Record<string, string>) =>
      checkNotifications(program, { cwd: "/", home: "/", platform: "linux", env }).status;
    expect(status(process.execPath, { DISPLAY: ":0" })).toBe("ok");
    expect(status(process.execPath, {})).toBe("warning");
    expect(status("no-such-notifier", { DISPLAY: ":0" })).toBe("warning");
  });
});

it.skipIf(lacksSandbox())(
  "doctor tries the sandbox if an agent has a shell, and warns if there is none",
  async () => {
    const p = setUp();
    await p.cli(["init", "--preset", "coding", "--yes"]);
    const sandboxIn = ({ stdout }) => JSON.parse(stdout).find(({ check }) => check === "sandbox");
    expect(sandboxIn(await p.cli(["doctor", "--json"]))).toMatchObject({ status: "ok" });
    const forbidding = ["--dev-bind", "/", "/", "--unshare-user", "--disable-userns", process.execPath, CLI];
    const refused = await run("bwrap", [...forbidding, "doctor", "--json"], { cwd: p.folder, env: p.env });
    expect(sandboxIn(refused)).toMatchObject({
      status: "warning",
      message: expect.stringContaining("no working sandbox"),
    });
  },
);
