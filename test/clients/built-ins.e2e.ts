// The clients' own tools, prompts and sandboxes.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";
import { expect, test, vi } from "vitest";
import { HOOK_CLIENTS } from "../../src/doors/hooks/clients.js";
import { commandLine } from "../../src/platform/shell.js";
import { DIALECTS } from "../hooks/clients.js";
import { CLIENT_NAMES, mailServer, native, pathIn, read, run, workspace, write } from "./scenario.js";

/** Ways to start each client that between them show its tools. Codex defers some for a model that it knows. */
const STARTS = {
  "claude-code": [undefined],
  codex: [undefined, ["-m", "unknown"], ["-m", "unknown", "--enable", "multi_agent_v2"]],
  gemini: [undefined, ["--approval-mode", "plan", "-p"]],
};

/** The tools that ask as `other.NAME` on purpose, and those that no hook is shown under this name. */
const LEFT_OUT = {
  "claude-code": ["CronCreate", "ScheduleWakeup", "Workflow", "DeferredToolPlaceholder"],
  codex: ["goalscreate_goal", "exec_command", "write_stdin", "web_search"],
  gemini: [],
};

/** Arguments with which each tool is one of the ordinary kind. */
const INPUT = {
  server: "mastbound",
  uri: "mastbound:a",
  to: "a0123456789abcdef",
  command: "",
  file_path: "/a",
};

function offeredIn({ tools, messages = [] }) {
  const named = tools
    .flatMap((tool) => tool.functionDeclarations ?? tool)
    .flatMap(({ name, type, tools: inner }) => inner?.map((one) => name + one.name) ?? name ?? type);
  const [, deferred = ""] = /before calling them:\\n(.*?)\\n\\n/.exec(JSON.stringify(messages)) ?? [];
  return [...named, ...deferred.split("\\n")].filter((name) => name && !/^mcp_/.test(name));
}

test.each(CLIENT_NAMES)("%s offers no tool that Mastbound does not know", async (client) => {
  const { play, folder } = await workspace(client, {}, { mail: mailServer });
  const offered = new Set();
  for (const flags of STARTS[client])
    for (const name of offeredIn((await play([], { flags })).requests[0])) offered.add(name);
  const adapter = await HOOK_CLIENTS[client].adapter();
  const { common, events } = DIALECTS[client];
  const isUnknown = (tool_name) => {
    const call = { hook_event_name: events[2], tool_name, tool_input: INPUT, tool_use_id: "1" };
    return adapter
      .read({ ...common("a", folder), ...call }, { given() {} })
      .event.use.name.startsWith("other.");
  };
  expect([...offered].filter(isUnknown).sort()).toEqual(LEFT_OUT[client].toSorted());
});

test.each([
  ["claude-code", ["-p", "--permission-mode", "plan"], /\.claude\/plans\/[\w-]+\.md/, ""],
  ["gemini", ["--approval-mode", "plan", "-p"], /\.gemini\/tmp\/[\w/-]*\/plans/, "/plan.md"],
])("%s writes its plan unasked", async (client, flags, pattern, name) => {
  const { play, has, waiting } = await workspace(client);
  let plan;
  const planning = (_, request) => {
    plan = `../${pathIn(request, pattern)}${name}`;
    return write(plan, "Fix it.\n");
  };
  const { results } = await play([read("README.md"), planning], { flags });
  expect([has(plan), await waiting()], results[1]).toEqual([true, []]);
});

test("Claude Code goes on with its plan in a fork", async () => {
  const { play } = await workspace("claude-code");
  const flags = ["-p", "--permission-mode", "plan"];
  const planIn = (request) =>
    `../${JSON.stringify(request)
      .match(/\.claude\/plans\/[\w-]+\.md/g)
      .at(-1)}`;
  await play([(_, request) => write(planIn(request), "Fix it.\n")], { flags });
  const fork = await play([(_, request) => read(planIn(request))], {
    flags: ["--continue", "--fork-session", ...flags],
  });
  expect(fork.results).toEqual([expect.stringContaining("Fix it.")]);
});

test("Claude Code's worktree takes one yes, and the work in it none", async () => {
  const { play, git, approve, waiting } = await workspace("claude-code");
  const enter = native("EnterWorktree", { name: "fix" });
  const { results } = await play([
    ...[read("README.md"), enter, approve, enter],
    write(".claude/worktrees/fix/a.js", "a\n"),
    run("echo b > b.js && git add a.js b.js && git commit -m Fix"),
    native("ExitWorktree", { action: "keep" }),
  ]);
  expect(git("show", "--name-only", "--format=%s", "worktree-fix"), results.join("\n")).toBe(
    "Fix\n\na.js\nb.js",
  );
  expect(await waiting()).toEqual([]);
});

test("Codex is quiet with its own sandbox on, which still holds whatever is not rewritten", async () => {
  const { play, root, has, waiting, approve, read: textOf } = await workspace("codex");
  const flags = [
    "-m",
    "gpt-5.5",
    "-s",
    "workspace-write",
    "-c",
    "sandbox_workspace_write.exclude_slash_tmp=true",
  ];
  const outside = run(`# unconfined\ntouch ${root}/outside`);
  const noneWaits = async () => expect(await waiting()).toEqual([]);
  const odd = run(String.raw`printf '%s\n' "it's" > odd && git add odd && git commit -qm "Add it"`);
  const { results } = await play([read("README.md"), odd, noneWaits, outside, approve, outside], { flags });
  expect([results[0], textOf("odd")]).toEqual([expect.stringContaining("A project"), "it's\n"]);
  expect([results[3], has("../outside")]).toEqual([expect.stringContaining("Read-only file system"), false]);
});

test("a new conversation of Codex starts empty, its fork does not, and its end closes its run", async () => {
  const { play, json } = await workspace("codex");
  const { output, results } = await play([run("git push")]);
  expect(results[0]).toMatch(/^(?!.*unseen).*holding this call/s);
  expect(await json(["runs", "list"])).toMatchObject([{ status: "ended" }]);
  const flags = ["-m", "gpt-5.5", "fork", /session id: (\S+)/.exec(output)[1]];
  const fork = await play([run("gh pr list")], { flags });
  expect(JSON.stringify(fork.requests.at(-1))).toContain("unseen");
});

test.each(["plan", "acceptEdits", "bypassPermissions"])(
  "in the mode %s, Claude Code's terminal shows the ask, and waits for the yes",
  async (mode) => {
    const { play, root, folder, has, writeHome, waiting } = await workspace("claude-code");
    const known = {
      hasCompletedOnboarding: true,
      bypassPermissionsModeAccepted: true,
      customApiKeyResponses: { approved: ["not-a-key"] },
      projects: { [folder]: { hasTrustDialogAccepted: true } },
    };
    writeHome(".claude.json", JSON.stringify(known));
    const start = async (program, words, options) => {
      const terminal = spawn("script", ["-qec", commandLine([program, ...words]), "/dev/null"], options);
      let screen = "";
      terminal.stdout.on("data", (text) => {
        screen += text;
      });
      try {
        await vi.waitFor(() => expect(screen).toMatch(/after_untrusted/), 120_000);
        await sleep(1500);
        expect(has("../ran")).toBe(false);
        terminal.stdin.write("\r");
        await vi.waitFor(() => expect(has("../ran"), screen).toBe(true), 60_000);
      } finally {
        terminal.kill();
        await once(terminal, "close");
      }
      return {};
    };
    const steps = [read("README.md"), run(`# unconfined\ntouch ${root}/ran`)];
    // It refuses the last mode to root, unless it is told that it runs in a sandbox, as it does here.
    await play(steps, { flags: ["--permission-mode", mode], env: { TERM: "xterm", IS_SANDBOX: "1" }, start });
    expect(await waiting()).toEqual([]);
  },
);
