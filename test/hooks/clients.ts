// Stand-ins for the four clients. Each sends payloads of the shape that its maker documents.
import { onTestFinished } from "vitest";
import { parse } from "yaml";
import { receiptOf } from "../../src/audit/receipts.js";
import { loadProject } from "../../src/config/project.js";
import { answerHook } from "../../src/doors/hooks/hook.js";
import { answerAsLocalPerson } from "../../src/host/approvals.js";
import { ledgerOf } from "../../src/host/ledger.js";
import { applyPreset } from "../../src/setup/presets/apply.js";
import { codingPreset } from "../../src/setup/presets/coding.js";
import { project } from "../support/project.js";

const claudeLike = {
  common: (session_id, cwd) => ({ session_id, cwd, transcript_path: null, permission_mode: "default" }),
  events: ["SessionStart", "UserPromptSubmit", "PreToolUse", "PostToolUse"],
  result: (tool_response) => ({ tool_response }),
  shell: (command) => ["Bash", { command }],
  gateway: (name, args) => [`mcp__mastbound__${name}`, args],
  verdict: (output) => output?.hookSpecificOutput.permissionDecision ?? "pass",
  reason: (output) => output?.hookSpecificOutput.permissionDecisionReason,
};

export const DIALECTS = {
  "claude-code": {
    ...claudeLike,
    read: (file_path) => ["Read", { file_path }],
    edit: (file_path) => ["Edit", { file_path, old_string: "a", new_string: "b" }],
  },
  codex: {
    ...claudeLike,
    read: (path) => ["view_image", { path }],
    edit: (path) => [
      "apply_patch",
      { command: `*** Begin Patch\n*** Update File: ${path}\n@@\n-a\n+b\n*** End Patch\n` },
    ],
  },
  gemini: {
    common: (session_id, cwd) => ({
      session_id,
      cwd,
      transcript_path: "",
      timestamp: "2026-01-01T00:00:00Z",
    }),
    events: ["SessionStart", "BeforeAgent", "BeforeTool", "AfterTool"],
    result: (llmContent) => ({ tool_response: { llmContent, returnDisplay: "" } }),
    read: (file_path) => ["read_file", { file_path }],
    edit: (file_path) => ["write_file", { file_path, content: "b" }],
    shell: (command) => ["run_shell_command", { command }],
    gateway: (tool_name, args) => [
      `mcp_mastbound_${tool_name}`,
      args,
      { mcp_context: { server_name: "mastbound", tool_name } },
    ],
    verdict: (output) => output.decision ?? "pass",
    reason: (output) => output.reason,
  },
  cursor: {
    common: (conversation_id, cwd) => ({ conversation_id, cursor_version: "3.0.0", workspace_roots: [cwd] }),
    events: [undefined, "beforeSubmitPrompt", "preToolUse", "postToolUse"],
    result: (output) => ({ tool_output: JSON.stringify(output) }),
    read: (file_path) => ["Read", { file_path }],
    edit: (file_path) => ["Write", { file_path, content: "b" }],
    shell: (command) => ["Shell", { command }],
    gateway: (name, args) => [`MCP:${name}`, args],
    verdict: ({ permission }) => (permission === "allow" ? "pass" : permission),
    reason: (output) => output.agent_message,
  },
};

export const CLIENTS = Object.keys(DIALECTS);

/** A project with the coding preset. `made` is one to add it to; `declaration` and `settings` replace keys. */
export async function coding({
  files = {},
  isPublic = false,
  declaration = {},
  settings = {},
  made = project(),
  agent = "assistant",
} = {}) {
  for (const [name, content] of Object.entries({ "src/a.js": "a", ...files })) made.write(name, content);
  await applyPreset({ configFile: made.config, agent, machine: made.machine }, codingPreset(isPublic));
  const change = (file, keys) => made.write(file, { ...parse(made.read(file)), ...keys });
  change("mastbound.yaml", { approvals: { wait: "0s", notify: false }, ...settings });
  change(`agents/${agent}.yaml`, declaration);
  const ledger = await ledgerOf(made.machine, loadProject(made.config, made.machine));
  onTestFinished(() => ledger.close());
  const world = {
    ...made,
    ledger,
    agent,
    change,
    receipt: async () => (await receiptOf(ledger, (await ledger.runs().next()).value)).receipt,
    async answer(answer) {
      const [{ id, ask }] = await ledger.waiting(Date.now());
      await answerAsLocalPerson(ledger, made.machine, { id, seal: ask.seal, answer });
    },
    chat: (client, options) => chat(world, client, options),
    /** A conversation that has just been cleared, and then given a typed prompt. */
    async started(client, options = {}) {
      const started = chat(world, client, { typed: true, ...options });
      await started.start("clear");
      await started.prompt(options.goal ?? "Fix the bug");
      return started;
    },
  };
  return world;
}

/** One conversation of a client. */
export function chat(
  { machine, config, folder, agent },
  client,
  { id = "chat", cwd = folder, typed = false, confine = false } = {},
) {
  const dialect = DIALECTS[client];
  const [onStart, onPrompt, before, after] = dialect.events;
  const hook = {
    machine,
    client,
    config,
    agent,
    typed,
    confine,
    signal: new AbortController().signal,
    log() {},
  };
  const send = (hook_event_name, fields) =>
    answerHook(hook, { ...dialect.common(id, cwd), hook_event_name, ...fields });
  let calls = 0;
  /** Asks before a call. `ran` then reports its outcome. */
  async function begin([tool_name, tool_input, extra], fields = {}) {
    calls += 1;
    const tool_use_id = `${id}-${calls}`;
    const call = { tool_name, tool_input, ...(client !== "gemini" && { tool_use_id }), ...extra, ...fields };
    const output = await send(before, call);
    return {
      id: tool_use_id,
      output,
      verdict: dialect.verdict(output),
      reason: dialect.reason(output),
      ran: (result = "done") => send(after, { ...call, ...dialect.result(result) }),
      failed: (error) => send("PostToolUseFailure", { ...call, error }),
    };
  }
  /** Makes a call, which runs if the hook has no objection. */
  async function use(call, fields = {}) {
    const begun = await begin(call, fields);
    if (begun.verdict === "pass") await begun.ran();
    return begun;
  }
  return {
    dialect,
    send,
    begin,
    use,
    start: (source) => onStart && send(onStart, { source }),
    prompt: (prompt, fields = {}) =>
      send(onPrompt, { prompt, ...(client === "claude-code" && { source: "user" }), ...fields }),
    read: (path) => use(dialect.read(path)),
    edit: (path) => use(dialect.edit(path)),
    shell: (command = "npm test", fields = {}) => use(dialect.shell(command), fields),
  };
}
