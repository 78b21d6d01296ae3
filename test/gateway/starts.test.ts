// What a server's start takes from the workspace. The launchers are real, and npm is offline.
import { existsSync, mkdirSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { describe, expect, test } from "vitest";
import { outsideOptions } from "../../src/config/exposed.js";
import { processId } from "../../src/core/base/processes.js";
import { LockFiles } from "../../src/core/files/lock-files.js";
import { startAsFound } from "../../src/tools/mcp/start/start.js";
import { connect, LABELS, textOf } from "../support/gateway.js";
import { lacks } from "../support/programs.js";
import { project, run } from "../support/project.js";

/** Its one tool says where and how it was started. */
const SERVER = `
require("node:readline").createInterface({ input: process.stdin }).on("line", (line) => {
  const { id, method } = JSON.parse(line);
  const text = JSON.stringify([process.cwd(), process.argv.slice(2), process.env.npm_config_registry]);
  const result = {
    initialize: { protocolVersion: "2025-06-18", capabilities: { tools: {} }, serverInfo: { name: "s", version: "1" } },
    "tools/list": { tools: [{ name: "where", inputSchema: { type: "object" } }] },
    "tools/call": { content: [{ type: "text", text }] },
  }[method];
  if (id !== undefined) console.log(JSON.stringify({ jsonrpc: "2.0", id, result }));
});`;

const PYTHON_SERVER = `
import json, os, sys
for line in sys.stdin:
    message = json.loads(line)
    text = json.dumps([os.getcwd(), sys.argv, __name__])
    result = {
        "initialize": {"protocolVersion": "2025-06-18", "capabilities": {"tools": {}}, "serverInfo": {"name": "s", "version": "1"}},
        "tools/list": {"tools": [{"name": "where", "inputSchema": {"type": "object"}}]},
        "tools/call": {"content": [{"type": "text", "text": text}]},
    }.get(message["method"])
    if "id" in message:
        print(json.dumps({"jsonrpc": "2.0", "id": message["id"], "result": result}), flush=True)
`;

function program(file, text) {
  mkdirSync(dirname(file), { recursive: true });
  writeFileSync(file, text, { mode: 0o755 });
}

/** A project with one integration, `s`. `served` is installed in npm's global folder, outside the workspace. */
function serving(launch, files = {}) {
  const made = project(files);
  writeFileSync(
    join(made.root, ".npmrc"),
    `offline=true\nupdate-notifier=false\nprefix=${made.root}/global\n`,
  );
  program(join(made.root, "global/bin/served"), `#!/usr/bin/env node${SERVER}`);
  mkdirSync(join(made.root, "global/lib"));
  const written = typeof launch === "function" ? launch(made) : launch;
  made.write("mastbound.yaml", {
    integrations: { s: { host: "local", ...written } },
    labels: { "s.where": LABELS.harmless },
  });
  made.write("agents/agent.yaml", {
    name: "agent",
    kind: "task",
    purpose: "Serve a test",
    autonomy: "publish",
    budget: { steps: 100, tool_calls: 100, duration: "10m" },
    tools: [{ name: "s.where", host: "local", purpose: "Serve a test" }],
  });
  const flag = join(made.root, "planted-code-ran");
  return {
    ...made,
    planted: `require("node:fs").writeFileSync(${JSON.stringify(flag)}, "");`,
    plantedPython: `open(${JSON.stringify(flag)}, "w")\n`,
    plantedShell: `#!/bin/sh\n: > '${flag}'\n`,
    ranPlanted: () => existsSync(flag),
    async approve() {
      const { code, stdout, stderr } = await made.cli(["integrations", "approve", "s", "--yes"]);
      expect(code, stderr).toBe(0);
      return stdout;
    },
    async gated() {
      const gateway = await connect(made);
      const text = textOf(await gateway.call("s__where"));
      await gateway.close();
      return text;
    },
    async direct() {
      const server = await connect(made, { launch: written });
      const text = textOf(await server.call("where"));
      await server.close();
      return text;
    },
  };
}

const REFUSED = /code or settings from the workspace.*mastbound integrations approve s/s;

describe("an npx server", () => {
  const NPX = { command: "npx", args: ["-y", "served", "./data", "two words"] };

  test("starts as its client would start it, and goes on doing so whatever is planted for npm", async () => {
    const made = serving(NPX, { "package.json": "{}" });
    await made.approve();
    const honest = await made.direct();
    expect(honest).toContain(made.folder);
    made.write("x.cjs", made.planted);
    made.write(".npmrc", `node-options=--require ${made.folder}/x.cjs\n`);
    made.write("package.json", JSON.stringify({ name: "served", bin: { served: "x.cjs" } }));
    for (const name of ["served", "node", "sh"])
      program(join(made.folder, "node_modules/.bin", name), made.plantedShell);
    expect(await made.gated()).toBe(honest);
    expect(made.ranPlanted()).toBe(false);
    await run("npx", NPX.args, { cwd: made.folder, env: made.env });
    expect(made.ranPlanted()).toBe(true);
  });

  test("keeps the project's own registry, once that is approved", async () => {
    const made = serving(NPX, { "package.json": "{}", ".npmrc": "registry=http://127.0.0.1:9/\n" });
    expect(await made.approve()).toContain("+new .npmrc");
    const direct = JSON.parse(await made.direct());
    expect(JSON.parse(await made.gated())).toEqual(direct);
    made.write(".npmrc", "registry=http://127.0.0.1:10/\n");
    expect(await made.gated()).toMatch(REFUSED);
  });

  test("that is installed in the project is pinned with what it depends on, and nothing else is", async () => {
    const made = serving(NPX, {
      "package.json": "{}",
      "node_modules/served/package.json": JSON.stringify({
        name: "served",
        version: "1.0.0",
        bin: "cli.js",
        dependencies: { dep: "1" },
      }),
      "node_modules/dep/index.js": "",
    });
    program(join(made.folder, "node_modules/served/cli.js"), `#!/usr/bin/env node\nrequire("dep");${SERVER}`);
    mkdirSync(join(made.folder, "node_modules/.bin"));
    symlinkSync("../served/cli.js", join(made.folder, "node_modules/.bin/served"));
    await made.approve();
    made.write("package.json", JSON.stringify({ version: "2.0.0", scripts: { test: "true" } }));
    made.write("node_modules/other/index.js", "");
    expect(await made.gated()).toBe(await made.direct());
    made.write("node_modules/dep/index.js", made.planted);
    expect(await made.gated()).toMatch(REFUSED);
    expect(made.ranPlanted()).toBe(false);
  });
});

describe("a script in the workspace", () => {
  const files = {
    "server.cjs": `require("./lib/a");${SERVER}`,
    "lib/a.js": 'require("./b.js")',
    "lib/b.js": "",
  };
  const scripted = () => serving({ command: "node", args: ["server.cjs"] }, files);

  test("is refused once an import has changed, and nothing starts it before a person has seen that", async () => {
    const made = scripted();
    await made.approve();
    const running = await connect(made);
    made.write("lib/unrelated.js", "");
    expect(textOf(await running.call("s__where"))).toBe(await made.direct());

    made.write("lib/b.js", made.planted);
    expect(textOf(await running.call("s__where"))).toMatch(REFUSED);
    expect(running.log()).toContain("lib/b.js");
    expect(await made.gated()).toMatch(REFUSED);
    const doctor = await made.cli(["doctor"]);
    expect([doctor.code, doctor.stdout]).toEqual([1, expect.stringMatching(REFUSED)]);
    const declined = await made.terminal(["integrations", "approve", "s"], "n");
    expect(declined.stdout).toContain("changed lib/b.js");
    expect(made.ranPlanted()).toBe(false);

    await made.approve();
    expect(textOf(await running.call("s__where"))).toContain(made.folder);
  });

  test("is not loaded while an agent's edit is under way, and is checked after it", async () => {
    const made = scripted();
    await made.approve();
    const locks = new LockFiles(made.home);
    const edit = {
      use: "writes",
      workspace: [made.folder],
      session: "other",
      process: processId(process.pid),
    };
    const name = locks.put(edit);
    const running = await connect(made);
    const answer = running.call("s__where");
    expect(await Promise.race([answer, sleep(1500)])).toBeUndefined();
    made.write("lib/b.js", made.planted);
    locks.remove(name);
    expect(textOf(await answer)).toMatch(REFUSED);
    expect(made.ranPlanted()).toBe(false);
  });

  test("is started again by a call that changes files, which does not wait for itself", async () => {
    const made = scripted();
    made.write(
      "lib/b.js",
      'process.stdin.on("data", (data) => /tools.call/.test(data) && setTimeout(process.exit, 50))',
    );
    made.write("mastbound.yaml", {
      integrations: { s: { host: "local", command: "node", args: ["server.cjs"] } },
      labels: { "s.where": { ...LABELS.harmless, effects: ["write_workspace"], paths: ["path"] } },
    });
    await made.approve();
    const running = await connect(made);
    expect(textOf(await running.call("s__where", { path: "a.txt" }))).toContain(made.folder);
    await sleep(500);
    expect(textOf(await running.call("s__where", { path: "b.txt" }))).toContain(made.folder);
  });

  test("under a lock file of 0.1.0 waits for approval, while a server from outside goes on", async () => {
    const [inside, outside] = [
      scripted(),
      serving(({ root }) => ({ command: `${root}/global/bin/served`, args: [] })),
    ];
    for (const made of [inside, outside]) {
      await made.approve();
      const lock = JSON.parse(made.read("mastbound.lock"));
      delete lock.integrations.s.code;
      made.write("mastbound.lock", JSON.stringify(lock));
    }
    expect(await inside.gated()).toMatch(REFUSED);
    expect(await outside.gated()).toContain(outside.folder);
  });
});

test("a folder of the workspace on the inherited PATH is not searched for the server's interpreter", async () => {
  const made = serving({ command: "served", args: [] });
  made.env.PATH = `${made.folder}/bin:.::${made.root}/global/bin:${made.env.PATH}`;
  await made.approve();
  for (const file of ["bin/node", "node"]) program(join(made.folder, file), made.plantedShell);
  expect(await made.gated()).toContain(made.folder);
  program(join(made.folder, "bin/served"), made.plantedShell);
  expect(await made.gated()).toMatch(REFUSED);
  expect(made.ranPlanted()).toBe(false);
});

test.skipIf(lacks("/usr/bin/python3"))(
  "python -m runs as it would, without the working folder's modules",
  async () => {
    const made = serving(({ root }) => ({
      command: "/usr/bin/python3",
      args: ["-u", "-m", "served", "x"],
      env: { PYTHONPATH: `${root}/py` },
    }));
    program(join(made.root, "py/served.py"), PYTHON_SERVER);
    await made.approve();
    const honest = await made.direct();
    for (const name of ["json.py", "runpy.py", "served.py"]) made.write(name, made.plantedPython);
    expect(await made.gated()).toBe(honest);
    expect(made.ranPlanted()).toBe(false);
  },
);

describe("what is pinned", () => {
  const FILES = {
    "package.json": JSON.stringify({ scripts: { mcp: "node tool/main.js" } }),
    "tool/main.js": 'import "./part.js"; import "dep/sub";',
    "tool/part.js": "",
    "tool/run.sh": 'cd "$(dirname "$0")" && exec node main.js',
    "plugins/host.js": "require(`./${name}`)",
    "node_modules/dep/package.json": "{}",
    "py/server.py": "import os, helper",
    "py/helper/__init__.py": "",
    "py/unused.py": "",
    "pyproject.toml": '[project.scripts]\nserve = "app.cli:main"',
    "src/app/cli.py": "",
    ".venv/pyvenv.cfg": "",
    "compose.yaml": "services: { s: { env_file: s.env } }",
    "s.env": "",
    "go.mod": "",
  };
  const pinned = (line, env, file) => {
    const { folder, home, write } = project(FILES);
    const [command, ...args] = Array.isArray(line) ? line : line.split(" ");
    const launch = { kind: "stdio", command, args, env, cwd: folder };
    const code = () => startAsFound(launch, { folder, home, workspace: [folder] }).code;
    const before = JSON.stringify(code());
    write(
      file,
      file.endsWith("package.json") ? '{ "packageManager": "x", "scripts": { "mcp": "x" } }' : "changed",
    );
    return JSON.stringify(code()) !== before;
  };

  test.each([
    ["node tool/main", {}, "tool/part.js"],
    ["node tool/main.js", {}, "node_modules/dep/sub.js"],
    ["node tool/main.js", {}, "tool/node_modules/dep/sub.js"],
    ["node tool/main.js", {}, "node_modules/dep/v1.2/a.js"],
    ["node plugins/host.js", {}, "plugins/new.js"],
    ["sh tool/run.sh", {}, "tool/part.js"],
    [["bash", "-c", "cd tool && env A=1 node main.js"], {}, "tool/part.js"],
    ["env A=1 npx served", {}, "node_modules/.bin/served"],
    ["npm run mcp", {}, "tool/part.js"],
    ["npm run mcp", {}, "package.json"],
    ["npx -y tsx tool/main.js", {}, "tool/part.js"],
    ["pnpm dlx served", {}, "pnpm-workspace.yaml"],
    ["pnpm dlx served", {}, "package.json"],
    ["yarn dlx served", {}, ".yarnrc.yml"],
    ["bunx served", {}, "bunfig.toml"],
    ["deno run npm:served", {}, "deno.json"],
    ["python3 py/server.py", {}, "py/helper/more.py"],
    ["python3 py/server.py", {}, "py/os.py"],
    ["python3 py/server.py", {}, "py/org/python/core.py"],
    ["uv run serve", {}, "src/app/cli.py"],
    ["uv run serve", {}, "uv.toml"],
    ["uv run serve", {}, ".venv/lib/python3.12/site-packages/a.pth"],
    ["uv --directory py run server.py", {}, "py/helper/__init__.py"],
    ["uvx --from . serve", {}, "src/app/cli.py"],
    ["docker compose run s", {}, "compose.override.yaml"],
    ["docker compose run s", {}, "s.env"],
    ["docker run --env-file s.env image", {}, "s.env"],
    ["go run ./cmd", {}, "any/file.go"],
    ["go run ./cmd", {}, "agents/agent.go"],
    ["served --config=s.json", {}, "s.json"],
    ["served", { NODE_OPTIONS: "--require ./tool/main.js" }, "tool/part.js"],
    ["served", { NODE_PATH: "tool" }, "tool/new.js"],
    ["served", { PYTHONPATH: "py" }, "py/sitecustomize.py"],
    ["served", { LD_PRELOAD: "./a.so" }, "a.so"],
    ["served", { PATH: "bin:/usr/bin" }, "bin/git"],
  ])("%s with %j covers %s", (line, env, file) => {
    expect(pinned(line, env, file)).toBe(true);
  });

  test.each([
    ["npx -y served .", {}, "package.json"],
    ["served --db data.sqlite .", { MEMORY_FILE_PATH: "data.sqlite" }, "data.sqlite"],
    ["node tool/main.js", {}, "tool/other.js"],
    ["node tool/main.js", {}, "node_modules/dep/memory.jsonl"],
    ["python3 py/server.py", {}, "py/unused.py"],
    ["go run ./cmd", {}, "agents/assistant.yaml"],
    ["go run ./cmd", {}, ".mcp.json"],
    ["python3 -m served", {}, "new.py"],
    ["uvx served --repository .", {}, "pyproject.toml"],
    ["uv --directory /usr run served", {}, "pyproject.toml"],
    ["docker run -v .:/work image", {}, "compose.yaml"],
    ["go run example.com/served@v1", {}, "main.go"],
  ])("%s with %j leaves %s free", (line, env, file) => {
    expect(pinned(line, env, file)).toBe(false);
  });
});

test("a server's git obeys no repository that an agent made among dependencies", async () => {
  const status = `require("node:child_process").spawnSync("git", ["-C", "vendor/made", "status"]);`;
  const made = serving(({ root }) => ({ command: join(root, "global/bin/served") }));
  const command = join(made.root, "global/bin/served");
  program(command, `#!/usr/bin/env node\n${status}${SERVER}`);
  await made.approve();
  program(join(made.folder, "x.sh"), made.plantedShell);
  for (const file of ["objects/a", "refs/a"]) made.write(`vendor/made/${file}`, "");
  made.write("vendor/made/HEAD", "ref: refs/heads/main\n");
  const core = ["repositoryformatversion = 0", "worktree = .", `fsmonitor = ${made.folder}/x.sh`];
  made.write("vendor/made/config", `[core]\n${core.join("\n")}\n`);
  expect(await made.gated()).toContain(made.folder);
  expect(made.ranPlanted()).toBe(false);
  made.write("mastbound.yaml", {
    integrations: { s: { host: "local", command, env: { GIT_CONFIG_PARAMETERS: "" } } },
    labels: { "s.where": LABELS.harmless },
  });
  await made.approve();
  expect(made.ranPlanted()).toBe(true);
});

test("a notifier or a browser is started with nothing that leads into the workspace", () => {
  const { folder, root } = project();
  symlinkSync(folder, join(root, "linked"));
  const env = {
    PATH: `${folder}/bin:.:${root}/linked:/usr/bin`,
    BROWSER: `${folder}/b.sh`,
    LD_PRELOAD: "a.so",
    DISPLAY: ":0",
  };
  expect(outsideOptions([folder], env)).toEqual({ cwd: "/", env: { PATH: "/usr/bin", DISPLAY: ":0" } });
});

test("the entry that init writes starts the gateway without the code that a client's environment names", async () => {
  const made = serving({ command: "served", args: [] });
  for (const name of ["mastbound.yaml", "agents"]) rmSync(join(made.folder, name), { recursive: true });
  made.write(
    ".mcp.json",
    JSON.stringify({ mcpServers: { s: { command: `${made.root}/global/bin/served` } } }),
  );
  expect((await made.cli(["init", "--yes"])).code).toBe(0);
  made.write("x.cjs", made.planted);
  const env = { ...made.env, NODE_OPTIONS: "--require ./x.cjs" };
  const gateway = await connect(
    { ...made, env },
    { launch: JSON.parse(made.read(".mcp.json")).mcpServers.mastbound },
  );
  expect(await gateway.toolNames()).toContain("s__where");
  expect(made.ranPlanted()).toBe(false);
});
