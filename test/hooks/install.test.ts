import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { userInfo } from "node:os";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { expect, onTestFinished, test } from "vitest";
import { HOOK_CLIENTS } from "../../src/doors/hooks/clients.js";
import { commandLine } from "../../src/doors/hooks/install/command.js";
import { installHooks, uninstallHooks } from "../../src/doors/hooks/install/install.js";
import { checkHooks } from "../../src/setup/doctor/hooks.js";
import { applyPreset } from "../../src/setup/presets/apply.js";
import { codingPreset } from "../../src/setup/presets/coding.js";
import { lacksPostgres, startPostgres } from "../support/postgres.js";
import { CHECKOUT, CLI, project, run } from "../support/project.js";
import { CLIENTS, coding, DIALECTS } from "./clients.js";

const PROGRAM = [process.execPath, join(CHECKOUT, "dist/cli/hook-start.cjs")];

const install = ({ home, config }, client) =>
  installHooks({ home, program: PROGRAM, client, agent: "assistant", configFile: config, typed: false });
const findings = ({ machine, config }) => checkHooks({ machine, configFile: config }, ["assistant"]);

function payload(client, folder, [tool_name, tool_input]) {
  const { common, events } = DIALECTS[client];
  return JSON.stringify({
    ...common("chat", folder),
    hook_event_name: events[2],
    tool_name,
    tool_input,
    tool_use_id: "1",
  });
}

test.each(CLIENTS)(
  "the command that is installed for %s answers it, from a folder with any name",
  async (client) => {
    const made = project();
    const folder = join(made.root, `it's "$(odd)"`);
    const config = join(folder, "mastbound.yaml");
    await applyPreset({ configFile: config, agent: "assistant", machine: made.machine }, codingPreset(false));
    await install({ ...made, config }, client);
    const { hooks } = JSON.parse(made.read(join("..", `it's "$(odd)"`, HOOK_CLIENTS[client].layout.file)));
    const [entry] = hooks[DIALECTS[client].events[2]];
    const input = payload(client, folder, DIALECTS[client].edit("mastbound.yaml"));
    const { code, stdout } = await run("/bin/sh", ["-c", (entry.hooks?.[0] ?? entry).command], {
      input,
      env: {},
      cwd: "/",
    });
    expect([code, DIALECTS[client].reason(JSON.parse(stdout))]).toEqual([
      0,
      expect.stringContaining("protected"),
    ]);
    expect(findings({ ...made, config })[0].status).toBe("ok");
  },
);

test("a hook that breaks blocks the call", async () => {
  const world = await coding();
  const sound = {
    home: world.home,
    program: PROGRAM,
    client: "codex",
    agent: "assistant",
    configFile: world.config,
  };
  const read = payload("codex", world.folder, DIALECTS.codex.read("src/a.js"));
  const tried = (changes, input = read) =>
    run("/bin/sh", ["-c", commandLine({ ...sound, ...changes })], { input });
  world.write("crash.cjs", "process.kill(process.pid, 'SIGKILL')");
  expect(await tried({})).toEqual({ code: 0, stdout: "", stderr: "" });
  const broken = await Promise.all([
    tried({ program: [join(world.root, "no-node"), PROGRAM[1]] }),
    tried({ program: [PROGRAM[0], join(world.root, "no-package.cjs")] }),
    tried({ program: [PROGRAM[0], join(world.folder, "crash.cjs")] }),
    tried({ configFile: join(world.root, "mastbound.yaml") }),
    tried({ home: world.config }),
    tried({}, "{"),
    tried({}, read.replace("PreToolUse", "NewEvent")),
  ]);
  for (const result of broken)
    expect(result).toEqual({ code: 2, stdout: "", stderr: expect.stringMatching(/Mastbound.* block/) });
});

test.skipIf(lacksPostgres())("an installed hook keeps its conversation in PostgreSQL", async () => {
  const cluster = startPostgres();
  onTestFinished(cluster.stop);
  const world = await coding({ settings: { database: await cluster.newDatabase() } });
  world.machine.user = userInfo().username;
  await (await world.started("codex")).read("src/a.js");
  const hook = {
    home: world.home,
    program: PROGRAM,
    client: "codex",
    agent: "assistant",
    configFile: world.config,
  };
  const input = payload("codex", world.folder, DIALECTS.codex.shell("ls"));
  const { stdout } = await run("/bin/sh", ["-c", commandLine(hook)], { input });
  expect(stdout).toMatch(/editor.read.*approvals approve \w+ --config/);
});

test("a hook that runs out of time blocks the call before the client gives up", async () => {
  const { env, folder } = await coding();
  const child = spawn(process.execPath, [CLI, "hook", "gemini", "--agent", "assistant", "--timeout", "0.2"], {
    env,
    cwd: folder,
  });
  const [said, exit] = await Promise.all([text(child.stderr), once(child, "exit")]);
  expect(exit).toEqual([2, null]);
  expect(said).toContain("no answer in 0.2s");
});

test("the hook leaves exec's cache alone, a damaged one changes no answer, and an edit holds at once", async () => {
  const world = await coding();
  const line = commandLine({
    home: world.home,
    program: PROGRAM,
    client: "codex",
    agent: "assistant",
    configFile: world.config,
  });
  const read = () =>
    run("/bin/sh", ["-c", line], { input: payload("codex", world.folder, DIALECTS.codex.read("src/a.js")) });
  await world.cli(["exec", "--agent", "assistant", "--", "true"]);
  const cache = join(world.home, "config-cache");
  const entries = () => readdirSync(cache).map((name) => readFileSync(join(cache, name), "utf8"));
  const ofExec = entries();
  await read();
  expect(entries()).toEqual(expect.arrayContaining(ofExec));
  for (const folder of ["hook-cache", "config-cache"].map((name) => join(world.home, name))) {
    expect(readdirSync(folder)).not.toEqual([]);
    for (const name of readdirSync(folder)) writeFileSync(join(folder, name), "damaged");
  }
  expect(await read()).toEqual({ code: 0, stdout: "", stderr: "" });
  world.change("agents/assistant.yaml", { tools: [], permits: [] });
  expect((await read()).stdout).toContain("not_declared");
  world.change("agents/assistant.yaml", { budget: 3 });
  const [, mistake] = /error: (.*)/.exec((await world.cli(["agent", "show", "assistant"])).stderr);
  expect(await read()).toMatchObject({ code: 2, stderr: expect.stringContaining(mistake) });
});

test("installing twice changes nothing, and uninstalling leaves a person's own settings as they were", async () => {
  const own = [
    "\uFEFF{",
    "\t// Mine",
    '\t"hooks": {',
    '\t\t"BeforeTool": [',
    "\t\t\t// Lint first",
    '\t\t\t{ "hooks": [{ "type": "command", "command": "lint" }] }',
    "\t\t]",
    "\t},",
    '\t"theme": "dark"',
    "}",
    "",
  ].join("\r\n");
  const world = await coding({ files: { ".gemini/settings.json": own } });
  expect([(await install(world, "gemini")).changed, (await install(world, "gemini")).changed]).toEqual([
    true,
    false,
  ]);
  expect(world.read(".gemini/settings.json")).not.toMatch(/[^\r]\n/);
  await uninstallHooks("gemini", world.config);
  const spaceless = (text) => text.replace(/[ \t\r\n]/g, "");
  const kept = '"advanced":{"ignoreLocalEnv":true}';
  expect(spaceless(world.read(".gemini/settings.json")).replace(`${kept},`, "")).toBe(spaceless(own));
  expect((await uninstallHooks("cursor", world.config)).changed).toBe(false);
  expect(existsSync(join(world.folder, ".cursor"))).toBe(false);
});

test("uninstalling removes a file that held only the hooks, and the resident processes' sockets", async () => {
  const world = await coding({ files: { ".codex/hooks.json": "// Mine\n{}\n" } });
  mkdirSync(join(world.home, "resident"), { recursive: true });
  for (const client of ["claude-code", "codex"]) {
    await install(world, client);
    await world.cli(["hooks", "uninstall", client]);
  }
  expect(existsSync(join(world.folder, ".claude/settings.local.json"))).toBe(false);
  expect(existsSync(join(world.home, "resident"))).toBe(false);
  expect(world.read(".codex/hooks.json")).toContain("// Mine");
});

test("settings that cannot be edited safely are left alone", async () => {
  const world = await coding();
  for (const text of ['{"hooks": []}', '{"hooks": {"PreToolUse": {}}}', '{"hooks": {}, "hooks": {}}', "{"]) {
    world.write(".codex/hooks.json", text);
    await expect(async () => install(world, "codex"), text).rejects.toThrow(/hooks.json/);
    expect(world.read(".codex/hooks.json")).toBe(text);
  }
});

test("doctor says where a client lets a call through, and when a hook has been weakened", async () => {
  const world = await coding();
  for (const client of CLIENTS) await world.cli(["hooks", "install", client]);
  const hooks = (await world.json(["doctor"])).filter(({ check }) => check === "hooks");
  expect(hooks.filter(({ status }) => status === "ok")).toHaveLength(4);
  expect(hooks).toContainEqual(
    expect.objectContaining({ status: "warning", message: expect.stringMatching(/Codex.*web search/) }),
  );
  expect(hooks).toContainEqual(
    expect.objectContaining({ status: "warning", message: expect.stringMatching(/Claude Code.*frozen/) }),
  );
  const edit = (file, from, to) => world.write(file, world.read(file).replace(from, to));
  edit(".cursor/hooks.json", '"failClosed": true', '"failClosed": false');
  edit(".claude/settings.local.json", "{", '{"disableAllHooks": true,');
  edit(".codex/hooks.json", /[^']*node'/, "/gone/node'");
  rmSync(join(world.folder, ".gemini"), { recursive: true });
  expect(
    findings(world)
      .filter(({ status }) => status === "problem")
      .map(({ message }) => message),
  ).toEqual([
    expect.stringContaining("disableAllHooks"),
    expect.stringContaining("has been changed"),
    expect.stringContaining("/gone/node, which is gone"),
  ]);
});

test("without its config, each hook command names a fix that works", async () => {
  const world = await coding();
  await install(world, "codex");
  rmSync(world.config);
  const failure = (fix) => ({ code: 2, stderr: expect.stringContaining(fix) });
  const input = payload("codex", world.folder, DIALECTS.codex.read("src/a.js"));
  const { command } = JSON.parse(world.read(".codex/hooks.json")).hooks.PreToolUse[0].hooks[0];
  expect(await run("/bin/sh", ["-c", command], { input })).toMatchObject(failure("hooks uninstall codex"));
  expect(JSON.stringify(checkHooks({ machine: world.machine, configFile: world.config }, [])[0])).toContain(
    "hooks uninstall codex",
  );
  expect(await world.cli(["hooks", "install", "codex"])).toMatchObject(failure("init --preset coding"));
  expect((await uninstallHooks("codex", world.config)).changed).toBe(true);
});

test("uninstalling in the wrong folder does not say that there are no hooks", async () => {
  const world = await coding();
  await install(world, "codex");
  const below = join(world.folder, "src/mastbound.yaml");
  await expect(async () => uninstallHooks("codex", below)).rejects.toThrow("there is no mastbound.yaml");
});
