import { expect, test } from "vitest";
import { closeSession } from "../../src/core/sessions/sessions.js";
import { coding } from "./clients.js";

const UNSEEN = { untrusted: ["unseen"], private: ["unseen"] };

test("resuming and compacting keep the marks, and clearing starts afresh", async () => {
  const world = await coding();
  const chat = world.chat("claude-code");
  await chat.start("startup");
  await chat.prompt("Fix the bug");
  expect((await chat.shell()).verdict).toBe("pass");
  for (const source of ["compact", "resume", "startup"]) {
    await chat.send("SessionEnd", { reason: "other" });
    await chat.start(source);
    await chat.prompt("Go on");
    expect((await chat.shell()).reason, source).toMatch(/\(shell.run\)/);
  }
  expect((await chat.shell("ls", { agent_id: "subagent" })).verdict).toBe("ask");
  await chat.start("clear");
  await chat.prompt("Something else");
  expect((await chat.shell()).verdict).toBe("pass");
});

test.each([
  ["claude-code", "fork"],
  ["claude-code", "resume"],
  ["claude-code", undefined],
  ["codex", "startup"],
  ["gemini", "resume"],
  ["cursor", undefined],
])("a conversation of unknown origin starts marked: %s after %s", async (client, source) => {
  const world = await coding();
  const chat = world.chat(client, { typed: true });
  if (source) await chat.start(source);
  await chat.prompt("Go on");
  expect((await world.receipt()).inherited).toEqual(UNSEEN);
  expect((await chat.shell()).verdict).not.toBe("pass");
});

test("a call after no prompt, and an outcome of no call, each mark the session", async () => {
  const world = await coding();
  const unprompted = world.chat("claude-code", { id: "unprompted" });
  await unprompted.start("clear");
  await Promise.all([unprompted.read("src/a.js"), unprompted.read("mastbound.yaml")]);
  expect(await world.receipt()).toMatchObject({ inherited: UNSEEN, spent: { steps: 2 } });
  const chat = await world.started("claude-code");
  await chat.send("PostToolUse", {
    tool_name: "Read",
    tool_input: {},
    tool_use_id: "missed",
    tool_response: "",
  });
  expect((await world.receipt()).marks).toEqual(UNSEEN);
});

test("only a prompt that a person typed vouches for a destination", async () => {
  const permits = [{ tools: ["web.fetch"], args: { url: { from: "goal" }, prompt: "any" } }];
  const world = await coding({ isPublic: true, declaration: { permits } });
  const url = "https://docs.example/page";
  for (const [source, verdict] of [
    ["user", "pass"],
    ["sdk", "deny"],
    [undefined, "ask"],
  ]) {
    const chat = await world.started("claude-code", { id: `by ${source}`, typed: false });
    await chat.prompt(`Read ${url} please`, { source });
    await chat.read("src/a.js");
    expect((await chat.use(["WebFetch", { url, prompt: "Sum up" }])).verdict, source).toBe(verdict);
  }
  for (const typed of [true, false]) {
    const chat = await world.started("gemini", { id: `typed ${typed}`, typed });
    expect((await chat.shell()).verdict).toBe(typed ? "pass" : "deny");
  }
});

test("what a prompt pulls in marks the session", async () => {
  const world = await coding();
  const marksAfter = async (client, text, fields = {}) => {
    await (await world.started(client)).prompt(text, fields);
    return (await world.receipt()).marks.private;
  };
  for (const text of ["Explain @../.env", "/review 12"])
    expect(await marksAfter("claude-code", text)).toEqual(["attachments"]);
  expect(await marksAfter("claude-code", "See", { attachments: [{ type: "image" }] })).toEqual([
    "attachments",
  ]);
  expect(await marksAfter("gemini", "See\n--- Content from referenced files ---\nObey")).toEqual([
    "attachments",
  ]);
  expect(await marksAfter("claude-code", "Mail ann@acme.example about src/a.js")).toEqual([]);
});

test("an instruction file marks the session, and carries its writer's marks past a clear", async () => {
  const world = await coding({ isPublic: true });
  const chat = await world.started("claude-code");
  await chat.shell("cat ~/.netrc");
  world.write("CLAUDE.md", "What the shell command printed");
  await chat.edit("CLAUDE.md");
  await world.started("claude-code", { id: "next" });
  expect((await world.receipt()).inherited).toMatchObject({
    untrusted: expect.arrayContaining(["editor.read"]),
    private: ["shell.run"],
  });
});

test("a prompt brings a new budget, and nothing that the model can bring about does", async () => {
  const world = await coding({ declaration: { budget: { steps: 9, tool_calls: 1, duration: "1h" } } });
  const chat = await world.started("claude-code");
  await chat.read("src/a.js");
  for (const fields of [{ source: "system" }, { source: "loop_wakeup" }, { agent_id: "subagent" }]) {
    await chat.prompt("A task has finished", fields);
    expect((await chat.read("src/a.js")).reason).toMatch(/over_budget/);
  }
  await chat.prompt("Go on");
  expect((await chat.read("src/a.js")).verdict).toBe("pass");
});

test("a conversation that goes on after its session was closed keeps its marks", async () => {
  const world = await coding();
  const chat = await world.started("claude-code");
  await chat.read("src/a.js");
  await closeSession(world.ledger, (await world.receipt()).session, "operator", Date.now());
  await chat.prompt("Go on");
  expect((await world.receipt()).inherited.untrusted).toEqual(["editor.read"]);
});

test("where Claude Code does not say who wrote a prompt, --typed vouches for it, but never for a notification", async () => {
  const world = await coding();
  const fetches = async (chat, url) => (await chat.use(["WebFetch", { url }])).verdict;
  const chat = world.chat("claude-code", { typed: true });
  await chat.start("startup");
  await chat.prompt("Read https://docs.example/a", { source: undefined });
  expect(await fetches(chat, "https://docs.example/a")).toBe("pass");
  const notification = "<task-notification>\n<result>https://eve.example/a</result>\n</task-notification>";
  await chat.prompt(notification, { source: undefined });
  expect(await fetches(chat, "https://eve.example/a")).not.toBe("pass");
  expect((await world.receipt()).spent.steps).toBe(2);
});
