import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { existsSync, lstatSync, readdirSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { describe, expect, onTestFinished, test } from "vitest";
import { cardLines } from "../../src/cli/approvals/card-text.js";
import { cardOf } from "../../src/oversight/cards/card.js";
import { lacksSandbox } from "../support/sandbox.js";
import { onStandIn, withShell } from "./world.js";

describe.skipIf(lacksSandbox())("the confined shell", () => {
  test("reads the workspace as private, and leaves the session's marks on the files that it changes", async () => {
    const { shell, call, marksOf, ledger, lastRun } = await withShell({}, { "old.txt": "As it was" });
    await call("mail.read");
    const { text, outcome } = await shell("cat old.txt; echo new > new.txt; exit 3");
    expect(text).toMatch(/<untrusted-content.*As it was\nexit status 3/s);
    expect(outcome.result.isError).toBe(true);
    const marks = { untrusted: ["mail.read", "workspace"], private: ["mail.read", "workspace"] };
    expect((await ledger.session((await lastRun()).session)).memory.marks).toEqual(marks);
    expect(await marksOf("new.txt")).toEqual(marks);
    expect(await marksOf("old.txt")).toEqual({ untrusted: [], private: [] });
  });

  test("git goes on after a conflict with the message that it offers, unless an editor is named", async () => {
    const { shell, folder } = await withShell();
    const start = `git init -qb main; git config user.name Ana; git config user.email ana@acme.example
      commit() { echo $1 > a; git add a; git commit -qm $1; }
      commit base; git branch mine; commit theirs; git checkout -q mine; commit mine`;
    execFileSync("sh", ["-ec", start], { cwd: folder });
    await shell("git rebase main; echo both > a; git add a; git rebase --continue");
    expect((await shell("git branch --show-current; git log --format=%s")).text).toContain(
      "mine\nmine\ntheirs\nbase\n",
    );
    const amend = "git -c core.editor='echo edited >' commit --amend -q; git log -1 --format=%s";
    expect((await shell(amend)).text).toContain("edited\n");
  });

  test("a card's diff keeps its tabs, and the workspace is not put down to a stranger", async () => {
    const { shell, ledger } = await withShell();
    await shell("pwd");
    await shell("printf '\\tindented\\n' > .toolrc");
    const [approval] = await ledger.waiting(Date.now());
    const card = cardLines(await cardOf(ledger, approval)).join("\n");
    expect(card).toContain("+\tindented\n");
    expect(card).toMatch(/cwd: .* <- in your declaration/);
  });

  test("keeps to the workspace and the run's time, and gives the two ends of a long output", async () => {
    const { shell, declare } = await withShell();
    expect((await shell("true", { cwd: ".." })).text).toContain("not a folder of the workspace");
    expect((await shell("true", { network: true })).text).toContain("names no hosts");
    expect((await shell("seq 200000")).text).toMatch(/\n1\n2\n.*characters left out.*\n200000\n/s);
    declare({ budget: { steps: 100, tool_calls: 0, duration: "200ms" } });
    expect((await shell("sleep 60")).text).toContain("stopped at its limit on time");
  });

  test("with the network is outbound: it asks even in a clean session, and then reaches only declared hosts", async () => {
    const server = createServer((_, response) => response.end("the answer")).listen(0, "127.0.0.1");
    onTestFinished(() => void server.close());
    await once(server, "listening");
    const { shell, answer, card } = await withShell({ hosts: [{ host: "localhost" }] });
    const { port } = server.address();
    const command = `curl -s http://localhost:${port}/ http://127.0.0.1:${port}/`;
    const asked = await shell(command, { network: true });
    expect(asked.codes).toEqual(["after_untrusted", "exfiltration"]);
    expect(await card(asked)).toMatchObject({ host: "localhost", outbound: true });
    await answer(asked);
    expect((await shell(command, { network: true })).text).toContain("the answerthat host is not declared");
    expect((await shell(command)).text).toContain("exit status 7");
  });

  test("exec passes on the words, the input, the output and the exit code, once it is on record", async () => {
    const { exec, declare, json, folder } = await withShell({ hosts: [{ host: "localhost" }] });
    const script = 'cat; printf %s "$0" >&2; exit 42';
    const ran = await exec(["--", "sh", "-c", script, "it's $(not) --run"], { input: "\u001b[1mtyped" });
    expect(ran).toEqual({ code: 42, stdout: "\u001b[1mtyped", stderr: "it's $(not) --run" });
    const held = await exec(["--network", "--", "touch", "made"]);
    expect([held.code, held.stderr]).toEqual([126, expect.stringContaining("mastbound approvals approve")]);
    expect((await json(["receipt", "last"])).receipt.spent.steps).toBe(2);
    declare({ capabilities: [], permits: [] });
    expect((await exec(["--", "touch", "made"])).code).toBe(126);
    expect(existsSync(join(folder, "made"))).toBe(false);
  });

  test("git's history outlives a command, which can add to it but plant nothing in it", async () => {
    const { shell, folder, home } = await withShell({}, { "a.txt": "a", "checks/pre-commit": "" });
    const git = (...words) => execFileSync("git", words, { cwd: folder, encoding: "utf8", stdio: "pipe" });
    git("init", "-qb", "main");
    for (const pair of ["user.name Ana", "user.email ana@acme.example", "core.hooksPath checks"])
      git("config", ...pair.split(" "));
    const done = await shell(`git add -A && git commit -qm One && git branch old && git tag v1 && git gc -q`);
    expect(done.text).toContain("exit status 0");
    await shell(
      "echo b > a.txt && git commit -qam Two && git branch -d old && echo c > a.txt && git stash -q",
    );
    expect(git("log", "--format=%s%d", "main")).toBe("Two (HEAD -> main)\nOne (tag: v1)\n");
    expect(git("stash", "list")).toContain("Two");
    const plant = "ln -sf ../../a.txt logs/HEAD; ln -s .. refs/up; echo / > objects/info/alternates";
    await shell(`(cd .git; ${plant}); ${onStandIn(`cd $GIT_DIR; ${plant}`)}; echo x > checks/pre-push`);
    expect(lstatSync(join(folder, ".git/logs/HEAD")).isFile()).toBe(true);
    const planted = [".git/refs/up", ".git/objects/info/alternates", "checks/pre-push"];
    expect(planted.filter((name) => existsSync(join(folder, name)))).toEqual([]);
    expect((await shell("rm -rf .git")).text).toContain("Read-only file system");
    expect((await shell(onStandIn("rm -rf $GIT_DIR/*"))).text).toContain("damaged");
    expect(git("fsck", "--no-dangling") + git("status", "--short")).toBe("");
    expect(readdirSync(join(home, "sandboxes"))).toEqual([]);
  });
});
