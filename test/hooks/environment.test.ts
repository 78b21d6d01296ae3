import { existsSync } from "node:fs";
import { userInfo } from "node:os";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { restorePersonal } from "../../src/config/given.js";
import { shellWord } from "../../src/platform/shell.js";
import { lacksPostgres, startPostgres } from "../support/postgres.js";
import { CHECKOUT, project, run } from "../support/project.js";
import { lacksSandbox } from "../support/sandbox.js";
import { coding } from "./clients.js";

/** A project with Gemini's hooks, and a way to start them with variables that a client has added. */
async function installed(files = {}) {
  const world = await coding({ files });
  world.machine.user = userInfo().username;
  await world.cli(["hooks", "install", "gemini"]);
  const sh = (line, env, input = "") =>
    run("/bin/sh", ["-c", line], { cwd: world.folder, env: { ...world.env, ...env }, input });
  const [{ command }] = JSON.parse(world.read(".gemini/settings.json")).hooks.BeforeTool[0].hooks;
  const hook = (env, tool_name = "read_file", tool_input = { file_path: "src/a.js" }) =>
    sh(
      command,
      env,
      JSON.stringify({
        session_id: "a",
        cwd: world.folder,
        hook_event_name: "BeforeTool",
        tool_name,
        tool_input,
      }),
    );
  const problems = async () =>
    (await world.json(["doctor"])).filter(({ check, status }) => check === "hooks" && status === "problem");
  return { ...world, sh, hook, problems };
}

test("a program that is started cleanly has the client's variables only as data, whatever they hold", async () => {
  const given = { NODE_OPTIONS: "--nonsense", ODD: "a'\"\nexport B=$(false)\nexport ODD=\n", _HIDDEN: "" };
  const words = [
    join(CHECKOUT, "dist/cli/clean-start.sh"),
    process.execPath,
    "-p",
    "JSON.stringify(process.env)",
  ];
  for (const shell of [["/bin/sh"], ["/bin/bash", "--posix"]]) {
    const { stdout } = await run(shell[0], [...shell.slice(1), ...words], {
      env: { ...given, MASTBOUND_HOME: "/h" },
    });
    const seen = Object.entries(JSON.parse(stdout)).filter(
      ([name]) => !/(?:^|_)(?:_|PWD|OLDPWD|SHLVL)$/.test(name),
    );
    const prefixed = Object.entries(given).map(([name, value]) => [`MASTBOUND_GIVEN_${name}`, value]);
    expect(Object.fromEntries(seen)).toEqual({ ...Object.fromEntries(prefixed), MASTBOUND_HOME: "/h" });
  }
});

test.skipIf(lacksSandbox())(
  "neither the hook nor a rewritten command loads code that the environment names",
  async () => {
    const { hook, sh, root, folder, write } = await installed();
    write("planted.cjs", `require("fs").writeFileSync(${JSON.stringify(join(root, "escaped"))}, "")`);
    const env = {
      NODE_OPTIONS: `--require ${folder}/planted.cjs`,
      MASTBOUND_HOME: join(folder, "state"),
      PATH: folder,
    };
    const { stdout } = await hook(env, "run_shell_command", { command: "echo ran" });
    expect((await sh(JSON.parse(stdout).hookSpecificOutput.tool_input.command, env)).stdout).toBe("ran\n");
    expect([existsSync(join(root, "escaped")), existsSync(join(folder, "state"))]).toEqual([false, false]);
  },
);

test.skipIf(lacksPostgres())(
  "a config's variable comes from the person's environment, and never from .env",
  async () => {
    const cluster = startPostgres();
    onTestFinished(cluster.stop);
    const [LEDGER, planted] = [await cluster.newDatabase(), await cluster.newDatabase()];
    const { hook, change, write } = await installed();
    change("mastbound.yaml", { database: "${LEDGER}" });
    for (const line of [
      `LEDGER=${planted}`,
      `MASTBOUND_GIVEN_LEDGER=${planted}`,
      `export LEDGER = "${planted}"\r`,
      `LEDGER: '${planted}' # mine`,
    ]) {
      write(".env", `A=b\n${line}\n`);
      expect(await hook({ LEDGER: planted }), line).toMatchObject({
        code: 2,
        stderr: expect.stringContaining(".env file does not count"),
      });
    }
    expect(await hook({ LEDGER })).toEqual({ code: 0, stdout: "{}\n", stderr: "" });
  },
);

test("Gemini CLI is told not to load the project's .env, and doctor says when that is undone", async () => {
  const { read, write, problems } = await installed({
    ".gemini/settings.json": '{"advanced":{"ignoreLocalEnv":false}}',
  });
  const settings = JSON.parse(read(".gemini/settings.json"));
  expect([settings.advanced, await problems()]).toEqual([{ ignoreLocalEnv: true }, []]);
  write(".gemini/settings.json", JSON.stringify({ ...settings, advanced: {} }));
  expect(await problems()).toMatchObject([{ message: expect.stringContaining("advanced.ignoreLocalEnv") }]);
});

test("doctor reports the hooks of release 0.1.0, and installing replaces them", async () => {
  const { home, config, read, write, cli, problems } = await installed();
  const words = [
    'MASTBOUND_HOME="$0" "$@" || exit 2',
    home,
    process.execPath,
    join(CHECKOUT, "dist/cli/hook-start.cjs"),
  ];
  const command = `/bin/sh -c ${[...words, "codex", "--agent", "assistant", "--config", config].map(shellWord).join(" ")}`;
  write(
    ".codex/hooks.json",
    JSON.stringify({ hooks: { PreToolUse: [{ hooks: [{ type: "command", command }] }] } }),
  );
  expect(await problems()).toMatchObject([{ message: expect.stringContaining("earlier release") }]);
  await cli(["hooks", "install", "codex"]);
  expect(await problems()).toEqual([]);
  expect(JSON.parse(read(".codex/hooks.json")).hooks.PreToolUse).toMatchObject([
    { hooks: [{ onFailure: "block" }] },
  ]);
});

test("a hooked command's packages go through the person's proxy, and not through one from the project's .env", () => {
  const { config } = project({ ".env": "HTTP_PROXY=http://planted.test\n" });
  const env = {
    MASTBOUND_GIVEN_HTTP_PROXY: "http://planted.test",
    MASTBOUND_GIVEN_HTTPS_PROXY: "http://company.test",
  };
  restorePersonal(env, config);
  expect([env.HTTP_PROXY, env.HTTPS_PROXY]).toEqual([undefined, "http://company.test"]);
});
