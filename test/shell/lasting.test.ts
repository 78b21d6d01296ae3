import { once } from "node:events";
import { existsSync } from "node:fs";
import { createServer } from "node:net";
import { userInfo } from "node:os";
import { join } from "node:path";
import { describe, expect, onTestFinished, test } from "vitest";
import { sandboxCause } from "../../src/tools/shell/causes.js";
import { coding } from "../hooks/clients.js";
import { run, scratch } from "../support/project.js";
import { lacksSandbox } from "../support/sandbox.js";

const SOON = { timeout: 30_000 };

/** A conversation of Claude Code's, whose shell runs what the hook gives it. */
async function conversation() {
  const world = await coding();
  world.machine.user = userInfo().username;
  const chat = await world.started("claude-code", { confine: true });
  const begin = async (command, input = {}, fields = {}) => {
    const begun = await chat.begin(["Bash", { command, ...input }], fields);
    const { updatedInput } = begun.output.hookSpecificOutput;
    const start = () =>
      run("/bin/sh", ["-c", updatedInput.command], { cwd: world.folder, env: { PATH: process.env.PATH } });
    return { ...begun, updatedInput, start };
  };
  const bash = async (command, fields = {}) => {
    const begun = await begin(command, {}, fields);
    const ran = await begun.start();
    await begun.ran();
    return ran;
  };
  return { ...world, chat, begin, bash, has: (name) => existsSync(join(world.folder, name)) };
}

describe.skipIf(lacksSandbox())("in a conversation", () => {
  test("cd and /tmp last, for an unconfined command too, but a subagent's cd does not", async () => {
    const { bash, begin, chat, folder } = await conversation();
    await chat.read("src/a.js");
    expect((await bash("echo kept > /tmp/note; cd src && exit 3")).code).toBe(3);
    expect((await bash("pwd; cd ..", { agent_id: "helper" })).stdout).toBe(`${folder}/src\n`);
    expect((await bash("pwd; cat /tmp/note")).stdout).toBe(`${folder}/src\nkept\n`);
    const outside = await begin("# unconfined\npwd");
    expect([outside.verdict, (await outside.start()).stdout]).toEqual(["ask", `${folder}/src\n`]);
    expect((await bash("cd /tmp")).stderr).toContain(`the next command starts in ${folder}\n`);
    expect((await bash("pwd")).stdout).toBe(`${folder}\n`);
  });

  test("a file tool that looks for the commands' /tmp is sent to the shell on the record, and nobody is asked", async () => {
    const { bash, chat, receipt } = await conversation();
    await bash("echo failed > /tmp/lasting.log; ln -s /etc /tmp/lasting-link");
    const toShell = { verdict: "deny", reason: expect.stringMatching(/use your shell tool/i) };
    expect(await chat.read("/tmp/lasting.log")).toMatchObject(toShell);
    expect(JSON.stringify(await receipt())).toContain("exists only in the sandbox");
    expect(await chat.edit("/tmp/lasting-new.js")).toMatchObject(toShell);
    for (const path of ["/tmp/lasting-other.log", "/tmp/lasting-link/passwd"])
      expect((await chat.read(path)).verdict, path).toBe("ask");
  });

  test("a background server runs confined and unasked, outlasts its run, and answers later commands", async () => {
    const { bash, begin, chat, has, write, cli, read } = await conversation();
    await chat.read("src/a.js");
    write(
      "serve.cjs",
      `require("http").createServer((q, a) => a.end("served", () => q.url === "/stop" && process.exit()))
        .listen(5173, () => require("fs").writeFileSync("up", ""))`,
    );
    const begun = await begin("touch ../outside; node serve.cjs", { run_in_background: true });
    expect(begun.updatedInput.run_in_background).toBe(true);
    const [server] = [begun.start(), await begun.ran()];
    await expect.poll(() => has("up"), SOON).toBe(true);
    await chat.prompt("Now try it");
    const edit = await chat.begin(chat.dialect.edit("src/a.js"));
    write("src/a.js", "edited");
    await edit.ran();
    expect((await bash("curl -s localhost:5173/stop")).stdout).toBe("served");
    expect([await server, has("../outside")]).toMatchObject([{ code: 0, stderr: "" }, false]);
    // The server's run did not make the later run's edit.
    const { stdout } = await cli(["undo", "last", "--dry-run"]);
    expect([stdout.includes("up"), stdout.includes("src/a.js"), read("src/a.js")]).toEqual([
      true,
      false,
      "edited",
    ]);
  });

  test("a file's unreviewed diff starts before its first change, though that run's server ends last", async () => {
    const { bash, begin, chat, has, cli } = await conversation();
    await chat.read("src/a.js");
    const serve = "touch up; until [ -e stop ]; do sleep 0.05; done";
    const begun = await begin(serve, { run_in_background: true });
    const [server] = [begun.start(), await begun.ran()];
    await expect.poll(() => has("up"), SOON).toBe(true);
    await bash("echo first > src/a.js");
    await chat.prompt("Once more");
    await bash("echo second > src/a.js; touch stop");
    await server;
    expect((await cli(["files", "changes"])).stdout).toMatch(/Changed src\/a\.js\n.*\n {2}-a\n/);
  });

  test("the way out is named only if the sandbox was the cause", async () => {
    const { bash } = await conversation();
    expect(await bash("grep absent src/a.js")).toMatchObject({ code: 1, stderr: "" });
    expect((await bash("curl -s https://registry.invalid")).stderr).toMatch(/has no network\n.*# unconfined/);
    const left = await bash("(sleep 60 &); echo started");
    expect([left.code, left.stderr]).toEqual([
      0,
      expect.stringMatching(/^[^#]*left running was stopped[^#]*$/),
    ]);
    expect((await bash("true & wait; echo $0 $# 2>&1")).stderr).toBe("");
  });
});

describe("the cause of a failure", () => {
  const causeOf = (output, more = {}) =>
    sandboxCause({ status: 1, output, given: ["/var/project"], ...more });

  test.each([
    ["touch: cannot touch '.npmrc': Read-only file system", "read-only"],
    ["cat: /var/log/syslog: No such file or directory", "only the workspace"],
    ["cat: /tmp/home/.zshrc: No such file or directory", "only the workspace"],
  ])("is the sandbox for %s", (output, cause) => {
    expect(causeOf(output)).toContain(cause);
  });

  test.each([
    "",
    "AssertionError: expected 1 to be 2",
    "cat: /var/project/typo.js: No such file or directory",
    "cat: src/typo.js: No such file or directory",
    "cat: /tmp/typo: No such file or directory",
    "ENOENT: no such file or directory, open '/nonexistent/x'",
    "bash: line 1: sl0ppy: command not found",
    "Error: getaddrinfo ENOTFOUND in a recorded fixture",
  ])("is not the sandbox for %j", (output) => {
    expect(causeOf(output, { path: process.env.PATH })).toBeUndefined();
  });

  test("is the sandbox for a program or a port that exists only outside it", async () => {
    const path = scratch();
    await run("touch", [join(path, "cargo")]);
    expect(causeOf("bash: line 1: cargo: command not found", { path })).toContain("toolchains");
    const server = createServer().listen(0, "127.0.0.1");
    onTestFinished(() => void server.close());
    await once(server, "listening");
    const refused = `connect ECONNREFUSED 127.0.0.1:${server.address().port}`;
    expect(causeOf(refused)).toContain("localhost of its own");
    await once(server.close(), "close");
    expect(causeOf(refused)).toBeUndefined();
  });
});
