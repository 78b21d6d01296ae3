import { appendFileSync, existsSync, symlinkSync } from "node:fs";
import { userInfo } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { describe, expect, onTestFinished, test } from "vitest";
import { LockFiles } from "../../src/core/files/lock-files.js";
import { openLedger } from "../../src/store/ledger.js";
import { coding } from "../hooks/clients.js";
import { connect, gatewayProject } from "../support/gateway.js";
import { ADMIN, guarded } from "../support/guarded.js";
import { lacksPostgres, startPostgres } from "../support/postgres.js";
import { lacks } from "../support/programs.js";
import { run, scratch } from "../support/project.js";
import { lacksSandbox } from "../support/sandbox.js";
import { withShell } from "./world.js";

const SOON = { timeout: 30_000 };

async function shared(options = {}) {
  const world = await coding(options);
  world.machine.user = userInfo().username;
  const locks = new LockFiles(world.home);
  return {
    ...world,
    uses: () =>
      locks
        .list()
        .map(({ use }) => use)
        .sort(),
    has: (name) => existsSync(join(world.folder, name)),
    exec: (command) => world.cli(["exec", "--agent", world.agent, "--", "bash", "-c", command]),
  };
}

describe.skipIf(lacksSandbox())("among all sessions in a workspace", () => {
  test("a command does not start while a client's edit is between its check and its act", async () => {
    const { started, exec, uses, has } = await shared();
    const chat = await started("claude-code");
    const edit = await chat.begin(chat.dialect.edit("src/a.js"));
    const running = exec("mv src moved");
    await expect.poll(uses, SOON).toEqual(["suspended", "writes"]);
    expect(has("moved")).toBe(false);
    await edit.ran();
    expect([(await running).code, has("moved"), uses()]).toEqual([0, true, []]);
  });

  test("a read does not wait for another session's command, which stands still until the read is over", async () => {
    const { started, exec, has, read, write } = await shared();
    const wakers = "for n in 1 2; do (while :; do kill -CONT -1; sleep 0.01; done) & done";
    const running = exec(`${wakers}; until [ -e stop ]; do echo >> ticks; done`);
    await expect.poll(() => has("ticks"), SOON).toBe(true);
    const chat = await started("claude-code");
    const begun = await chat.begin(chat.dialect.read("src/a.js"));
    const ticks = read("ticks").length;
    write("stop", "");
    await sleep(200);
    expect([begun.verdict, read("ticks").length]).toEqual(["pass", ticks]);
    await begun.ran();
    expect((await running).code).toBe(0);
  });

  test.skipIf(lacks("perl"))(
    "a command that could have the kernel wake it does not count as suspended",
    async () => {
      const { started, exec, has, write } = await shared();
      const timerCreate = { x64: 222, arm64: 107 }[process.arch];
      write(
        "waking.pl",
        `print "no F_SETSIG" unless fcntl(STDIN, 10, 18);
      my ($event, $id) = (pack("Qiix48", 0, 18, 0), "    ");
      syscall(${timerCreate}, 1, $event, $id) == 0 or die $!;
      mkdir "ready"; select(undef, undef, undef, 0.02) until -e "go"; symlink "../outside", "link";`,
      );
      const running = exec("perl waking.pl");
      await expect.poll(() => has("ready"), SOON).toBe(true);
      const edit = (await started("claude-code")).edit("link");
      setTimeout(write, 1000, "go", "");
      expect((await edit).reason).toContain("outside the workspace");
      expect((await running).stdout).toBe("no F_SETSIG");
    },
  );

  test("a running command cannot change what a yes runs: it stands still from the ask to the outcome", async () => {
    const { started, exec, has, read, write, cli } = await shared();
    const running = exec("until [ -e stop ]; do echo >> ticks; sleep 0.01; done");
    await expect.poll(() => has("ticks"), SOON).toBe(true);
    const chat = await started("claude-code");
    await chat.read("src/a.js");
    const asked = await chat.begin(chat.dialect.shell("npm publish"));
    const ticks = read("ticks").length;
    write("stop", "");
    expect((await cli(["files", "changes"])).stdout).toContain("ticks");
    // As the hook of an approved git command must.
    expect((await exec("true")).code).toBe(0);
    expect([asked.verdict, read("ticks").length]).toEqual(["ask", ticks]);
    await asked.ran();
    expect((await running).code).toBe(0);
  });

  test("a read does not wait for a command of its own session in the same process", async () => {
    const { shell, call, results, folder, write, read } = await withShell({}, { "a.txt": "a" });
    const running = shell("until [ -e stop ]; do echo >> ticks; done");
    await expect.poll(() => existsSync(join(folder, "ticks")), SOON).toBe(true);
    let moved: number | undefined;
    results["files.read"] = async () => {
      const ticks = read("ticks").length;
      await sleep(100);
      moved = read("ticks").length - ticks;
    };
    expect([(await call("files.read", { path: "a.txt" })).kind, moved]).toEqual(["done", 0]);
    write("stop", "");
    expect((await running).text).toContain("exit status 0");
  });

  test.skipIf(lacksPostgres())(
    "nor on PostgreSQL, though another machine reads, or runs a second command",
    async () => {
      const cluster = startPostgres();
      onTestFinished(cluster.stop);
      const url = await cluster.newDatabase();
      const declaration = { capabilities: ["shell"], permits: [{ tools: ["shell"], args: "any" }] };
      const here = await guarded({ declaration, url, files: { "a.txt": "a" } });
      const { results, folder, write, read } = here;
      // It shares the ledger, but not the state folder with its locks.
      const [home, ledger] = [scratch(), await openLedger({ home: here.home, url })];
      onTestFinished(() => ledger.close());
      const there = here.seat({ starter: { ...ADMIN, via: "connection" } }, { home, ledger });
      const running = here.call("shell", {
        command: "until [ -e stop ]; do echo >> ticks; sleep 0.01; done",
      });
      await expect.poll(() => existsSync(join(folder, "ticks")), SOON).toBe(true);
      const moved = [];
      results["files.read"] = async () => {
        const ticks = read("ticks").length;
        await sleep(200);
        moved.push(read("ticks").length - ticks);
      };
      for (const machine of [there, here]) await machine.call("files.read", { path: "a.txt" });
      expect(moved).toEqual([0, 0]);
      const watching = await there.call("shell", {
        command: "rm ticks; until [ -e ticks ]; do sleep 0.01; done",
      });
      expect(watching.outcome.result.isError).toBeFalsy();
      write("stop", "");
      expect((await running).outcome.result.isError).toBeFalsy();
      expect(await cluster.query(url, "select * from file_turns")).toEqual([]);
    },
  );

  test("a command in another workspace does not wait", async () => {
    const [here, there] = [await shared(), await shared()];
    const chat = await here.started("claude-code");
    await chat.begin(chat.dialect.edit("src/a.js"));
    expect((await there.cli(["exec", "--agent", "assistant", "--", "true"], { env: here.env })).code).toBe(0);
    expect(here.uses()).toEqual(["writes"]);
  });

  test("a command is not held up for good by a read of its own conversation that was never reported", async () => {
    const { started, folder, env, uses } = await shared();
    const chat = await started("codex", { confine: true });
    await chat.begin(chat.dialect.read("missing.png"));
    const { command } = (await chat.begin(chat.dialect.shell("true"))).output.hookSpecificOutput.updatedInput;
    expect([(await run("/bin/sh", ["-c", command], { cwd: folder, env })).code, uses()]).toEqual([0, []]);
  });
});

test.each([
  ["that it names", ["from", "to"]],
  ["without naming them", []],
])("an MCP tool that changes files %s waits for a client's file tool", async (_, paths) => {
  const label = { effects: ["write_workspace"], paths };
  const agent = { permits: [{ tools: ["files.move"], args: "any" }] };
  const made = await gatewayProject({ files: { tools: { move: { label } } } }, { agent });
  const world = await shared({ made, agent: "agent" });
  const [gateway, chat] = [await connect(world), await world.started("claude-code")];
  const args = { from: join(world.folder, "a"), to: join(world.folder, "b") };
  const move = () => gateway.request("tools/call", { name: "files__move", arguments: args });
  await move();
  const read = await chat.begin(chat.dialect.edit("src/a.js"));
  const moving = move();
  await sleep(300);
  expect(world.servers.files.calls("move")).toHaveLength(1);
  await read.ran();
  await moving;
  expect(world.uses()).toEqual([]);
});

describe("an edit whose outcome never comes", () => {
  test.each([
    ["the agent's next call", (chat) => chat.use(["TodoWrite", {}])],
    ["the next prompt", (chat) => chat.prompt("No")],
    ["the conversation's end", (chat) => chat.send("SessionEnd", {})],
    ["its result in the transcript", (_, file) => appendFileSync(file, '{"tool_use_id":"chat-1"}\n')],
  ])("holds the lock until %s", async (_, end) => {
    const { started, uses, root } = await shared();
    const [chat, transcript_path] = [await started("claude-code"), join(root, "transcript")];
    await chat.begin(chat.dialect.edit("src/a.js"), { transcript_path });
    appendFileSync(transcript_path, JSON.stringify({ text: '"tool_use_id":"chat-1"' }));
    await chat.use(["TodoWrite", {}], { agent_id: "another" });
    await (await started("claude-code", { id: "another" })).read("src/a.js");
    expect(uses()).toEqual(["writes"]);
    await end(chat, transcript_path);
    expect(uses()).toEqual([]);
  });

  test("outlasts the next call if that may be another subagent's", async () => {
    const { started, uses } = await shared();
    const chat = await started("gemini");
    const subagent = await chat.begin(["invoke_agent", {}]);
    await chat.begin(chat.dialect.edit("src/a.js"));
    await chat.use(["write_todos", {}]);
    expect(uses()).toContain("writes");
    await subagent.ran();
    await chat.use(["write_todos", {}]);
    expect(uses()).toEqual([]);
  });

  test("holds nothing if it was refused", async () => {
    const { started, uses, folder } = await shared();
    symlinkSync("..", join(folder, "out"));
    expect([(await (await started("claude-code")).edit("out/a")).verdict, uses()]).toEqual(["deny", []]);
  });
});
