// Every command is found in the program's own tree, so a new one is held to this without being listed.

import { once } from "node:events";
import { existsSync, mkdirSync, writeFileSync } from "node:fs";
import { createServer } from "node:net";
import { join } from "node:path";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { programFor, runCommand } from "../src/cli/program.js";
import { messageOf } from "../src/core/base/errors.js";
import { LAST_RESORT } from "../src/platform/hints.js";
import { DATABASES, onDatabase } from "./support/databases.js";
import { project } from "./support/project.js";

/** These go on until they are stopped, or end the process themselves. Their own tests start them. */
const LASTING = ["demo", "exec", "hook", "mcp", "serve", "approvals watch"];
const SIGNALS = ["SIGINT", "SIGTERM", "SIGHUP"];
const VALUES = {
  agent: "a",
  client: "cursor",
  key: "watchdog.strikes",
  value: "12345678",
  "older-than": "1d",
};
const AGENT = {
  name: "a",
  kind: "task",
  purpose: "Help",
  budget: { steps: 1, tool_calls: 1, duration: "1m" },
};

function commandsUnder(parent, above = []) {
  return parent.commands.flatMap((command) => {
    const path = [...above, command.name()];
    if (command.commands.length > 0) return commandsUnder(command, path);
    const given = (part) => VALUES[part.name()] ?? "missing";
    const needed = command.registeredArguments.filter((one) => one.required || one.name() === "file");
    const options = command.options
      .filter(({ mandatory }) => mandatory)
      .flatMap((one) => [one.long, given(one)]);
    const json = command.options.some(({ long }) => long === "--json") ? ["--json"] : [];
    return { name: path.join(" "), command, words: [...path, ...needed.map(given), ...options, ...json] };
  });
}

const all = commandsUnder(await programFor(undefined));
const commands = all.filter(({ name }) => !LASTING.includes(name));

/** Moves this process into a new project, and gives a way to run a command there. */
function inProject(files = {}) {
  const world = project({ "mastbound.yaml": "", "agents/a.yaml": AGENT, ...files });
  const before = process.cwd();
  process.chdir(world.folder);
  for (const name of ["XDG_CONFIG_HOME", "CODEX_HOME", "CLAUDE_CONFIG_DIR"]) vi.stubEnv(name, undefined);
  for (const [name, value] of Object.entries(world.env)) vi.stubEnv(name, value);
  onTestFinished(() => {
    process.chdir(before);
    vi.unstubAllEnvs();
  });
  return world;
}

async function outcomeOf(words) {
  const seen = { stdout: "", stderr: "" };
  for (const stream of ["stdout", "stderr"]) {
    vi.spyOn(process[stream], "write").mockImplementation((text, written) => {
      seen[stream] += text;
      written?.();
      return true;
    });
  }
  const before = SIGNALS.flatMap((signal) => process.listeners(signal));
  await runCommand(words).finally(vi.restoreAllMocks);
  // A command listens for these until its process ends, and this process goes on.
  for (const signal of SIGNALS)
    for (const listener of process.listeners(signal))
      if (!before.includes(listener)) process.off(signal, listener);
  const code = process.exitCode ?? 0;
  process.exitCode = undefined;
  return { code, ...seen };
}

/** Runs each line, which must print JSON or fail in the one way, and gives the failures. */
async function failuresOf(lines) {
  const failures = [];
  for (const words of lines) {
    const { code, stdout, stderr } = await outcomeOf(words);
    if (code !== 2) {
      const documents = words[1] === "export" ? stdout.trim().split("\n") : [stdout];
      if (words.includes("--json") && stdout !== "")
        expect(() => documents.map((text) => JSON.parse(text)), words.join(" ")).not.toThrow();
      continue;
    }
    expect({ stdout, stderr }, words.join(" ")).toEqual({
      stdout: "",
      stderr: expect.stringMatching(/^error: [ -~…]+\nhint: [ -~…]+\n$/),
    });
    expect(stderr, words.join(" ")).not.toContain(LAST_RESORT);
    failures.push(stderr);
  }
  return failures;
}

/** The port of a server that hangs up on everyone. */
async function listening() {
  const server = createServer((socket) => socket.destroy()).listen(0, "127.0.0.1");
  await once(server, "listening");
  onTestFinished(() => void server.close());
  return server.address().port;
}

test("an unknown option, or a value that an option cannot take, fails with the way to use the command", async () => {
  inProject();
  const unknown = all.map(({ words }) => [...words, "--jsn\u001b[2J\n"]);
  const checked = ({ required, parseArg, flags }) => required && parseArg && !/<(?:name|file)>/.test(flags);
  const wrong = all.flatMap(({ words, command }) =>
    command.options.filter(checked).map(({ long }) => [...words, long, "?"]),
  );
  expect(await failuresOf([...unknown, ...wrong])).toHaveLength(unknown.length + wrong.length);
  expect(await failuresOf([["agnt"], ["agent", "show"], ["serve", "--port", "x"]])).toEqual([
    "error: unknown command 'agnt'\nhint: Did you mean agent?\n",
    "error: missing required argument 'agent'\nhint: `mastbound agent show --help` shows how to use it.\n",
    "error: option '--port <port>' argument 'x' is invalid\nhint: Give a number from 0 to 65535.\n",
  ]);
});

test.each(["missing/file", "agents", "junk"])(
  "every option that takes a file fails clearly when given %s",
  async (file) => {
    inProject({ junk: "{[ }" });
    const lines = commands.flatMap(({ words, command }) =>
      command.options
        .filter(({ flags }) => flags.endsWith("<file>"))
        .map(({ long }) => [...words, long, file]),
    );
    const failures = await failuresOf(lines);
    expect(failures.filter((text) => text.includes(file.split("/")[0])).length).toBeGreaterThan(70);
  },
);

test.each([
  ["an id that is not there", "missing", () => {}],
  ["a broken declaration", "a.yaml:1", ({ write }) => write("agents/a.yaml", "name: [")],
  ["a file for its state folder", "MASTBOUND_HOME", ({ home }) => writeFileSync(home, "")],
  ["a damaged ledger", "db copy --from", ({ home }) => spoil(home, "ledger.db")],
  ["a damaged signing key", "the signing key", ({ home }) => spoil(home, "signing-key.pem")],
  [
    "a database that hangs up",
    "the server is up",
    async ({ write }) => {
      const port = await listening();
      write("mastbound.yaml", { database: `postgres://user@127.0.0.1:${port}/ledger` });
    },
  ],
])("every command that meets %s says so in one line, with the fix", async (_, said, damage) => {
  await damage(inProject());
  const failures = await failuresOf(commands.map(({ words }) => words));
  expect(failures.filter((text) => text.includes(said)).length).toBeGreaterThan(8);
});

/** These store something new, so they make a ledger where there is none. Any other command must not. */
const STORING =
  /^(people (add|set|remove)|tokens create|apps connect|shield (pause|lift|tripwire (add|remove))|agents clear|files review|agent (run|resume|eval))$/;

describe.for(DATABASES)("where there is no ledger, on %s", (database) => {
  const { it, cluster, newDatabase } = onDatabase(database);

  it("no command that only reads makes one, and none calls it backed up or intact", async () => {
    const url = await newDatabase();
    const { home, root } = inProject({ "mastbound.yaml": { database: url } });
    const isMade = async () =>
      existsSync(join(home, "ledger.db")) ||
      (url !== undefined &&
        (await cluster().query(url, "select 1 from pg_tables where schemaname = 'public'")).length > 0);
    const backup = ["db", "backup", join(root, "backup.db")];
    const reading = commands.filter(({ name }) => !STORING.test(name)).map(({ words }) => words);
    for (const words of [
      ...reading,
      backup,
      ["agent", "could", "a", "recall", "--as", "ann"],
      ["agent", "suggest", "a"],
    ]) {
      await outcomeOf(words);
      expect(await isMade(), words.join(" ")).toBe(false);
    }
    for (const words of [backup, ["audit", "verify"], ["audit", "checkpoint"], ["audit", "export"]])
      expect(await outcomeOf(words)).toMatchObject({ code: 2, stderr: expect.stringContaining("no ledger") });
    expect(await outcomeOf(["runs", "list", "--json"])).toMatchObject({ code: 0, stdout: "[]\n" });
    expect((await outcomeOf(["people", "add", "ann"])).code).toBe(0);
    expect([await isMade(), (await outcomeOf(backup)).code]).toEqual([true, 0]);
  });
});

function spoil(home, name) {
  mkdirSync(home);
  writeFileSync(join(home, name), "x".repeat(4096));
}

test("a port that is in use fails with the option that changes it", async () => {
  inProject();
  const port = await listening();
  expect(await failuresOf([["serve", "--port", String(port)]])).toEqual([
    expect.stringContaining("with --port"),
  ]);
});

test("a host that refuses at each of its addresses is reported with what each said", () => {
  expect(
    messageOf(new AggregateError([new Error("refused at ::1"), new Error("refused at 127.0.0.1")])),
  ).toBe("refused at ::1; refused at 127.0.0.1");
});
