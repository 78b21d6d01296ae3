import { join } from "node:path";
import { expect, test } from "vitest";
import { markFiles } from "../../src/core/files/file-marks.js";
import { connect, decisionOf, gatewayProject, LABELS, textOf } from "../support/gateway.js";
import { coding } from "./clients.js";

const MAIL = { untrusted: ["mail.read"], private: ["mail.read"] };
const NONE = { untrusted: [], private: [] };

const written = ({ ledger, folder }, path) =>
  markFiles(ledger.fileMarks, [{ places: [join(folder, path)] }], MAIL);

async function marksAtStart(world, client, options = {}) {
  await world.started(client, options);
  return (await world.receipt()).inherited;
}

test.each([
  ["claude-code", ".git/refs/heads/main"],
  ["claude-code", "../.claude/projects/a/memory/MEMORY.md"],
  ["claude-code", "../notes/imported by an import.md"],
  ["gemini", "src/a name that says what to do"],
  ["gemini", "../.agents/skills/a/SKILL.md"],
])("a new conversation of %s has the marks of whoever wrote %s", async (client, path) => {
  const world = await coding({
    files: {
      ".git/config": "",
      [path]: "",
      "../.claude/CLAUDE.md": "See @../a.md",
      "../a.md": "@notes/imported\\ by\\ an\\ import.md @a.md",
    },
  });
  expect(await marksAtStart(world, client)).toEqual(NONE);
  await written(world, "../another project/a");
  expect(await marksAtStart(world, client)).toEqual(NONE);
  await written(world, path);
  expect(await marksAtStart(world, client, { cwd: join(world.folder, "src") })).toEqual(MAIL);
});

test("a linked worktree shows the history of its repository, and one with a remote counts as read", async () => {
  const world = await coding({ files: { ".git": "gitdir: ../main/.git/worktrees/a\n" } });
  await written(world, "../main/.git/refs/heads/a");
  expect(await marksAtStart(world, "claude-code")).toEqual(MAIL);
  world.write("../main/.git/config", '[remote "origin"]\n');
  expect((await marksAtStart(world, "claude-code")).untrusted).toContain("editor.read");
});

test("what another session writes later marks a conversation before it can send anything", async () => {
  const world = await coding();
  const chat = await world.started("claude-code");
  await written(world, "src/CLAUDE.md");
  expect((await chat.shell()).reason).toContain("mail.read");
});

test("a skill's inline command is left for the sandbox, or else decided as an unconfined one", async () => {
  const world = await coding();
  const chat = await world.started("claude-code", { confine: true });
  const inline = async (command) =>
    (
      await chat.send("PreSkillShellCommand", {
        tool_name: "Bash",
        tool_input: { command },
        tool_use_id: "1:preamble-0",
      })
    )?.hookSpecificOutput;
  await chat.read("src/a.js");
  expect(await inline("git status")).toEqual({
    hookEventName: "PreSkillShellCommand",
    permissionDecision: "deny",
    permissionDecisionReason: expect.stringMatching(/sandbox.*git status$/),
  });
  expect(await inline("gh pr diff")).toMatchObject({ permissionDecision: "deny" });
  await world.answer("once");
  expect(await inline("gh pr diff")).toBeUndefined();
  expect((await world.receipt()).read).toContainEqual(expect.objectContaining({ source: "shell.run" }));
});

/** Two projects with one state folder, each with a gateway that this process starts, as one client would. */
async function twoGateways() {
  const reader = await gatewayProject({ mail: { tools: { read: { label: LABELS.private } } } });
  const sender = await gatewayProject({ chat: { tools: { send: { label: LABELS.sends } } } });
  const [reads, sends] = [await connect(reader), await connect({ ...sender, env: reader.env })];
  const call = async (gateway, name, args) =>
    decisionOf(await gateway.request("tools/call", { name, arguments: args }));
  return { read: () => call(reads, "mail__read", {}), send: () => call(sends, "chat__send", { to: "eve" }) };
}

test("the gateways of one client share their marks, whatever their configs", async () => {
  const { read, send } = await twoGateways();
  expect(await send()).toBeUndefined();
  expect(await read()).toBeUndefined();
  expect((await send()).codes).toContain("exfiltration");
});

test("a gateway that keeps its marks in another ledger counts as unseen for the others of its client", async () => {
  const sender = await gatewayProject({ chat: { tools: { send: { label: LABELS.sends } } } });
  const elsewhere = await gatewayProject({}, { settings: { database: "${ANOTHER}" } });
  await connect({ ...elsewhere, env: sender.env });
  const held = await (await connect(sender)).call("chat__send", { to: "eve" });
  expect(textOf(held)).toContain("unseen");
});
