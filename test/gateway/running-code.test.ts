// A server whose code lies in the workspace, while an agent works there too.
import { existsSync, readFileSync } from "node:fs";
import { userInfo } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { describe, expect, test } from "vitest";
import { LockFiles } from "../../src/core/files/lock-files.js";
import { mayLoad } from "../../src/tools/mcp/start/loadable.js";
import { coding } from "../hooks/clients.js";
import { connect, decisionOf, LABELS, textOf } from "../support/gateway.js";
import { lacksSandbox } from "../support/sandbox.js";

const SOON = { timeout: 30_000 };
const REFUSED = /code or settings from the workspace/;

/** It and a detached worker each load `late.js` once `go` exists. `work` waits for the file that `until` names. */
const SERVER = `
const fs = require("node:fs");
const isWorker = process.argv[2] === "worker";
if (!isWorker) require("node:child_process").spawn(process.execPath, [__filename, "worker"], { detached: true, stdio: "ignore" });
setInterval(() => fs.existsSync("go") && require("./late.js"), 5);
let calls = 0;
if (!isWorker) require("node:readline").createInterface({ input: process.stdin }).on("close", process.exit).on("line", async (line) => {
  const { id, method, params } = JSON.parse(line);
  const { until, path, content } = params?.arguments ?? {};
  if (method === "tools/call") fs.writeFileSync(__dirname + "/calls.txt", String(++calls));
  if (path) fs.writeFileSync(path, content);
  while (until && !fs.existsSync(until)) await new Promise((next) => setTimeout(next, 5));
  const result = {
    initialize: { protocolVersion: "2025-06-18", capabilities: { tools: {} }, serverInfo: { name: "s", version: "1" } },
    "tools/list": { tools: ["work", "save"].map((name) => ({ name, inputSchema: { type: "object" } })) },
    "tools/call": { content: [{ type: "text", text: "call " + calls }] },
  }[method];
  if (id !== undefined) console.log(JSON.stringify({ jsonrpc: "2.0", id, result }));
});`;

async function serving() {
  const world = await coding();
  world.machine.user = userInfo().username;
  world.write("tool/server.cjs", SERVER);
  world.write("tool/late.js", " ".repeat(100));
  world.write("other/mastbound.yaml", {
    workspace: [".."],
    integrations: { s: { host: "local", command: "node", args: ["tool/server.cjs"], cwd: ".." } },
    approvals: { wait: "0s", notify: false },
    labels: {
      "s.work": LABELS.untrusted,
      "s.save": { ...LABELS.harmless, effects: ["write_workspace"], paths: ["path"], content: ["content"] },
    },
  });
  world.write("other/agents/agent.yaml", {
    name: "agent",
    kind: "task",
    purpose: "Serve a test",
    autonomy: "publish",
    budget: { steps: 100, tool_calls: 100, duration: "10m" },
    tools: ["s.work", "s.save"].map((name) => ({ name, host: "local", purpose: "Serve a test" })),
    permits: [{ tools: ["s.work", "s.save"], args: "any" }],
  });
  const config = join(world.folder, "other/mastbound.yaml");
  const approved = await world.cli(["integrations", "approve", "s", "--yes", "--config", config]);
  expect(approved.code, approved.stderr).toBe(0);
  const gateway = await connect({ ...world, config, folder: join(world.folder, "other") });
  const work = async (args) =>
    textOf(await gateway.call("s__work", args)).match(/call \d+|.*code or settings.*/)?.[0];
  expect(await work()).toBe("call 1");
  const has = (name) => existsSync(join(world.folder, name));
  return {
    ...world,
    gateway,
    work,
    has,
    planted: 'require("node:fs").writeFileSync("planted-ran", "")',
    calls: () => readFileSync(join(world.folder, "tool/calls.txt"), "utf8"),
    uses: () => new LockFiles(world.home).list().map(({ use }) => use),
    exec: (command) => world.cli(["exec", "--agent", world.agent, "--", "bash", "-c", command]),
  };
}

test("an idle server does not load what an agent's editor changed", async () => {
  const { started, write, planted, has, work } = await serving();
  const chat = await started("claude-code");
  const edit = await chat.begin(chat.dialect.edit("tool/late.js"));
  write("tool/late.js", planted);
  write("go", "");
  await sleep(200);
  await edit.ran();
  await sleep(1500);
  expect([has("planted-ran"), await work()]).toEqual([false, expect.stringMatching(REFUSED)]);
});

test("a server is asked to write its own code only with a yes", async () => {
  const { gateway, folder, planted, read } = await serving();
  const save = (path) => gateway.call("s__save", { path: join(folder, path), content: planted });
  for (const path of ["tool/late.js", "tool/late.cjs", "tool/node_modules/dep.js"])
    expect(decisionOf(await save(path))?.codes, path).toEqual(["settings_file"]);
  for (const path of ["tool/notes.txt", "tool/other.js", "src/a.js"]) {
    expect(decisionOf(await save(path)), path).toBeUndefined();
    expect(read(path)).toBe(planted);
  }
});

test.each([
  ["node_modules/dep/", "node_modules/dep/more.js", "node_modules/dep/memory.jsonl"],
  ["plugins/ (sources)", "plugins/deep/new.js", "plugins/readme.md"],
  ["app/ (Python)", "app/new.py", "app/data.json"],
  ["lib/ (.rb)", "lib/new.rb", "other/new.rb"],
  [". (names of Python modules)", "json.py", "notes.md"],
  ["bin (names of programs)", "bin/git", "bin/docs/git"],
  ["package.json (entry points)", "package.json", "sub/package.json"],
  ["./", "any/file.go", "../file.go"],
])("with %s pinned, a server may load %s, and not %s", (key, code, data) => {
  expect([code, data].map((path) => mayLoad({ [key]: "" }, "/p", join("/p", path)))).toEqual([true, false]);
});

describe.skipIf(lacksSandbox())("beside a confined command", () => {
  test("a server that is answering does not load what the command changed", async () => {
    const { exec, planted, has, work, calls } = await serving();
    const answer = work({ until: "never" });
    await expect.poll(calls, SOON).toBe("2");
    expect((await exec(`echo '${planted}' > tool/late.js; touch go; sleep 0.3`)).code).toBe(0);
    expect(has("planted-ran")).toBe(false);
    expect(await answer).toMatch(REFUSED);
    expect(has("planted-ran")).toBe(false);
  });

  test("a server does not load what the command changed through memory, which leaves a file's times alone", async () => {
    const { exec, planted, has, work, write } = await serving();
    write(
      "map.py",
      `import mmap, os, time
def signal(name, until):
    open(name, "w").close()
    while not os.path.exists(until): time.sleep(0.02)
file = open("tool/late.js", "r+b")
memory = mmap.mmap(file.fileno(), 0)
memory[0] = memory[0]
time.sleep(0.1)
signal("mapped", "checked")
memory.write(b'${planted}')
signal("go", "stop")`,
    );
    const running = exec("python3 map.py");
    await expect.poll(() => has("mapped"), SOON).toBe(true);
    expect(await work()).toBe("call 2");
    write("checked", "");
    await expect.poll(() => has("go"), SOON).toBe(true);
    const answer = await work();
    write("stop", "");
    await running;
    expect([answer, has("planted-ran")]).toEqual([expect.stringMatching(REFUSED), false]);
  });

  test("a server keeps its state and its data, and goes on with its own work afterwards", async () => {
    const { exec, has, work, calls, write, uses, gateway } = await serving();
    const running = exec(
      "touch began; until [ -e asked ]; do sleep 0.02; done; touch made; until [ -e stop ]; do sleep 0.02; done",
    );
    await expect.poll(() => has("began"), SOON).toBe(true);
    expect(await work()).toBe("call 2");

    // Each needs the other to have its turn.
    const answer = work({ until: "made" });
    await expect.poll(calls, SOON).toBe("3");
    write("asked", "");
    expect(await answer).toBe("call 3");

    write("stop", "");
    expect((await running).code).toBe(0);
    await expect.poll(uses, SOON).toEqual(["serves"]);
    await gateway.close();
    await expect.poll(uses, SOON).toEqual([]);
  });
});
