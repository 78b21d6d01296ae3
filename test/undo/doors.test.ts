import { execFileSync } from "node:child_process";
import { existsSync, mkdirSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { loadProject } from "../../src/config/project.js";
import { marksOfFiles } from "../../src/core/files/file-marks.js";
import { closeSession } from "../../src/core/sessions/sessions.js";
import { openGuard } from "../../src/index.js";
import { applyUndo, previewUndo } from "../../src/sandbox/undo/review/undo.js";
import { approveIntegration, reviewIntegration } from "../../src/tools/mcp/integrations.js";
import { coding } from "../hooks/clients.js";
import { programmed } from "../program/stage.js";
import { withShell } from "../shell/world.js";
import { connect, gatewayProject } from "../support/gateway.js";
import { guarded } from "../support/guarded.js";
import { lacks } from "../support/programs.js";
import { CHECKOUT, project as newProject } from "../support/project.js";
import { lacksSandbox } from "../support/sandbox.js";
import { OPERATOR } from "./world.js";

const WRITES = { permits: [{ tools: ["files.write"], args: "any" }] };
const MINE = "A note that the person wrote";

async function undoLast({ ledger, home }) {
  const request = { ledger, home, run: "last", all: false };
  return applyUndo(request, (await previewUndo(request)).seal, OPERATOR);
}

describe.skipIf(lacks("script"))("mastbound undo", () => {
  test("shows the diff of an editor's change, and puts it back only on a yes at a terminal", async () => {
    const world = await coding({ files: { "src/a.js": "mine\n" } });
    const { cli, json, terminal, read, write } = world;
    expect(await cli(["undo", "last"])).toMatchObject({
      code: 2,
      stderr: expect.stringContaining("no run has a checkpoint"),
    });
    const chat = await world.started("claude-code");
    const edit = await chat.begin(chat.dialect.edit("src/a.js"));
    write("src/a.js", "planted \u001b[2J\n");
    await edit.ran();

    const { run, changes } = await json(["undo", "last", "--dry-run"]);
    expect(changes).toMatchObject([
      { path: "src/a.js", action: "revert", lines: expect.arrayContaining(["+mine"]) },
    ]);
    expect((await cli(["undo", run], { input: "y\n" })).code).toBe(2);
    const refused = await terminal(["undo", run], "");
    expect([refused.code, refused.stdout.includes("\u001b[2J"), read("src/a.js")]).toEqual([
      1,
      false,
      "planted \u001b[2J\n",
    ]);
    expect(refused.stdout).toMatch(
      /Change back src\/a\.js.*Left out +Dependency and build folders, and files larger than 10 MiB/s,
    );
    const done = await terminal(["undo", run]);
    expect([done.code, read("src/a.js")]).toEqual([0, "mine\n"]);
    expect((await cli(["audit", "history"])).stdout).toContain(`undid the changes of ${run}`);
    write("src/a.js", "mine, edited\n");
    const [, id] = /mastbound undo (u_\w+)/.exec(done.stdout);
    expect(await cli(["undo", id])).toMatchObject({
      code: 1,
      stdout: expect.stringContaining("someone has changed it since"),
    });
  });

  test("puts back what the real filesystem server wrote and moved", async () => {
    const project = await gatewayProject({});
    const script = join(CHECKOUT, "node_modules/@modelcontextprotocol/server-filesystem/dist/index.js");
    const tools = ["files.write_file", "files.move_file"];
    for (const name of ["a", "b"]) project.write(`notes/${name}`, MINE);
    project.configure({
      integrations: { files: { command: process.execPath, args: [script, "notes"], catalog: "filesystem" } },
    });
    project.declare({ tools: [{ name: tools, host: "local" }], permits: [{ tools, args: "any" }] });
    const loaded = loadProject(project.config, project.machine);
    await approveIntegration(loaded, await reviewIntegration(loaded, loaded.integrations.get("files")));
    const gateway = await connect(project);
    const at = (name) => join(project.folder, "notes", name);
    await gateway.call("files__write_file", { path: at("a"), content: "" });
    await gateway.call("files__move_file", { source: at("b"), destination: at("c") });
    expect([project.read("notes/a"), project.read("notes/c")]).toEqual(["", MINE]);
    expect((await project.terminal(["undo", "last"])).code).toBe(0);
    expect([project.read("notes/a"), project.read("notes/b"), existsSync(at("c"))]).toEqual([
      MINE,
      MINE,
      false,
    ]);
  });

  test.skipIf(lacksSandbox())("puts back what a program removed", async () => {
    const made = await programmed(
      { command: ["sh", "-c", "rm notes.txt"], workspace: "write" },
      { files: { "notes.txt": MINE } },
    );
    await made.run("Go");
    expect(existsSync(join(made.folder, "notes.txt"))).toBe(false);
    await made.terminal(["undo", "last"]);
    expect(made.read("notes.txt")).toBe(MINE);
  });
});

test("a command that the client's own prompt let through is undone too", async () => {
  const world = await coding();
  const chat = await world.started("claude-code");
  await chat.read("src/a.js");
  const begun = await chat.begin(chat.dialect.shell("rm src/a.js"));
  expect(begun.verdict).toBe("ask");
  rmSync(join(world.folder, "src/a.js"));
  await begun.ran();
  await undoLast(world);
  expect(world.read("src/a.js")).toBe("a");
});

test("a function of the caller's own is undone, with the marks that its files had", async () => {
  const world = await guarded({ declaration: WRITES, files: { "mine.txt": MINE } });
  const { call, ledger, folder, read } = world;
  const perform = async ({ path, body }) => {
    writeFileSync(path, body);
    return { kind: "result", result: {} };
  };
  world.results["files.write"] = ({ path, body }) => writeFileSync(path, body);
  const marksOf = (name) => marksOfFiles(ledger.fileMarks, [{ places: [join(folder, name)] }]);
  await call("web.news");
  await call("files.write", { path: "news.txt", body: "short" }, { perform });
  await closeSession(ledger, (await world.lastRun()).session, "operator", Date.now());
  await call("mail.read");
  for (const path of ["mine.txt", "news.txt"])
    await call("files.write", { path, body: "What a stranger's mail said" }, { perform });
  const changed = [await marksOf("mine.txt"), await marksOf("news.txt")];
  await undoLast(world);
  expect([read("mine.txt"), await marksOf("mine.txt")]).toEqual([MINE, { untrusted: [], private: [] }]);
  expect([read("news.txt"), await marksOf("news.txt")]).toEqual([
    "short",
    { untrusted: ["web.news"], private: [] },
  ]);
  await undoLast(world);
  expect(await marksOf("news.txt")).toEqual(changed[1]);
  expect((await marksOf("mine.txt")).private).toEqual(["mail.read"]);
});

test.skipIf(lacksSandbox())("a confined command is undone, with the marks that its files had", async () => {
  const world = await withShell({}, { "mine.txt": MINE, "moved.txt": `${MINE} too` });
  const { shell, marksOf, ledger, read } = world;
  await shell("echo old > marked.txt");
  await closeSession(ledger, (await world.lastRun()).session, "operator", Date.now());
  await sleep(50);
  await shell("rm marked.txt; echo more >> mine.txt; mv moved.txt elsewhere.txt");
  await undoLast(world);
  expect(["marked.txt", "mine.txt"].map(read)).toEqual(["old\n", MINE]);
  expect((await marksOf("marked.txt")).untrusted).toEqual(["workspace"]);
  for (const name of ["mine.txt", "moved.txt"])
    expect(await marksOf(name), name).toEqual({ untrusted: [], private: [] });
});

test.each([true, false])(
  "a library's function is undone, unless its store is in memory (%s)",
  async (inMemory) => {
    const { folder, home, read, json } = newProject({ "a.txt": MINE });
    vi.stubEnv("MASTBOUND_HOME", home);
    onTestFinished(() => vi.unstubAllEnvs());
    const agent = {
      name: "writer",
      kind: "task",
      purpose: "Write",
      autonomy: "draft",
      budget: { steps: 5, tool_calls: 5, duration: "1m" },
    };
    const guard = await openGuard({
      agent,
      config: { workspace: folder },
      store: inMemory ? "memory" : { home },
    });
    const label = {
      host: "local",
      effects: ["write_workspace"],
      result: "system",
      private: false,
      paths: ["path"],
    };
    const clear = guard.wrap({ ...label, name: "files.clear" }, ({ path }) => writeFileSync(path, ""));
    await clear(await guard.start({ owner: "ana", history: "empty" }), { path: join(folder, "a.txt") });
    await guard.close();
    expect([read("a.txt"), existsSync(home)]).toEqual(["", !inMemory]);
    expect(existsSync(join(home, "locks"))).toBe(!inMemory);
    if (!inMemory) expect((await json(["undo", "last", "--dry-run"])).changes[0].lines).toContain(`+${MINE}`);
  },
);

test.skipIf(lacksSandbox())("what confined git did is undone, after the person's git gc", async () => {
  const world = await withShell({}, { a: "1\n" });
  const git = "git -c user.name=Ann -c user.email=ann@example.com";
  const sh = (script) =>
    execFileSync("bash", ["-ec", script], { cwd: world.folder, env: world.env, encoding: "utf8" });
  sh(`git init -qb main; git add .; ${git} commit -qm one; git checkout -qb side; echo 2 > a; ${git} commit -qam side
    git checkout -q main; echo 3 > a; ${git} stash -q; echo 4 > a`);
  const state = () => sh("git for-each-ref; git log --all -p; git stash list; git status -sb; cat a");
  const before = state();
  const { text } = await world.shell(
    `git branch -D side && git stash drop && git checkout -b new && ${git} commit -am more`,
  );
  expect(text).toContain("\nexit status 0\n");
  sh("git reflog expire --expire=now --all; git gc -q --prune=now");
  await undoLast(world);
  expect(state()).toBe(before);
});

test("a call does not act if its checkpoint cannot be kept, and one that changes nothing needs none", async () => {
  const { call, acts, home } = await guarded({ declaration: WRITES });
  mkdirSync(join(home, "undo.db"));
  expect(await call("files.write", { path: "a.txt", body: "new" })).toMatchObject({
    kind: "failed",
    reason: expect.stringContaining("no checkpoint could be kept"),
  });
  await call("files.read", { path: "a.txt" });
  expect(acts.map(({ tool }) => tool)).toEqual(["files.read"]);
  const hooked = await coding();
  mkdirSync(join(hooked.home, "undo.db"));
  expect((await (await hooked.started("claude-code")).edit("src/a.js")).verdict).toBe("deny");
});
