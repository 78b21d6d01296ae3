import { HOOK_SECONDS, type HookedClient } from "../../../config/hooked-clients.js";
import type { Setting } from "../../../editing/settings-file.js";
import { IGNORE_LOCAL_ENV, LOCAL_ENV_EFFECT } from "../gemini/local-env.js";

/** The client waits longer than the hook does, so that it is the hook that gives up, and blocks. */
const CLIENT_SECONDS = HOOK_SECONDS + 20;

/** How a client's settings name a hook. */
export interface Layout {
  readonly name: string;
  /** From the project's folder. */
  readonly file: string;
  readonly events: readonly string[];
  /** One item of an event's list. */
  readonly entry: (command: string, event: string) => object;
  /** What the file must hold besides. */
  readonly required?: readonly Setting[];
  /** What that changes for the person. It stays when the hooks are taken out. */
  readonly effect?: string;
  /** The settings that switch hooks off, each with the value that does. */
  readonly switches: readonly Setting[];
  /** What a person must do for the hooks to start. */
  readonly next: string;
  /** Where it lets a call through, whatever the hook does. */
  readonly gaps: readonly (readonly [gap: string, fix: string])[];
}

/** Each client's layout. */
export const LAYOUTS: Readonly<Record<HookedClient, Layout>> = {
  "claude-code": {
    name: "Claude Code",
    file: ".claude/settings.local.json",
    events: [
      "SessionStart",
      "UserPromptSubmit",
      "PreToolUse",
      "PreSkillShellCommand",
      "PostToolUse",
      "PostToolUseFailure",
      "SessionEnd",
    ],
    // It waits for this one as it quits.
    entry: (command, event) => ({
      hooks: [
        {
          type: "command",
          command,
          timeout: event === "SessionEnd" ? 5 : CLIENT_SECONDS,
          onFailure: "block",
        },
      ],
    }),
    switches: [[["disableAllHooks"], true]],
    next: "Restart Claude Code.",
    gaps: [
      [
        "shows no hook a skill's inline commands before 2.1.332, and an older one may let a call through if its hook is frozen",
        "Keep Claude Code up to date.",
      ],
    ],
  },
  cursor: {
    name: "Cursor",
    file: ".cursor/hooks.json",
    events: [
      "beforeSubmitPrompt",
      "preToolUse",
      "beforeReadFile",
      "postToolUse",
      "postToolUseFailure",
      "sessionEnd",
    ],
    entry: (command) => ({ command, timeout: CLIENT_SECONDS, failClosed: true }),
    required: [[["version"], 1]],
    switches: [],
    next: "Restart Cursor, and trust the workspace.",
    gaps: [["does not say which server an MCP tool is of", "Keep every MCP server behind the gateway."]],
  },
  codex: {
    name: "Codex",
    file: ".codex/hooks.json",
    events: ["SessionStart", "UserPromptSubmit", "PreToolUse", "PostToolUse", "SessionEnd"],
    // It gives the end of a session three seconds at most.
    entry: (command, event) => ({
      hooks: [
        {
          type: "command",
          command,
          ...(event === "SessionEnd" ? { timeout: 3 } : { timeout: CLIENT_SECONDS, onFailure: "block" }),
        },
      ],
    }),
    switches: [],
    next: "Restart Codex, and trust the hooks with /hooks. Until then it skips them.",
    gaps: [
      [
        "skips a hook that you have not trusted, and says nothing",
        "Check /hooks in Codex after each install.",
      ],
      [
        "shows no hook its web search, or what it types into a running command",
        "Switch its web search off, and approve no command that takes input, such as a bare shell.",
      ],
      [
        "lets a call through if its hook is frozen, unless it is new enough to know onFailure",
        "Keep Codex up to date.",
      ],
    ],
  },
  gemini: {
    name: "Gemini CLI",
    file: ".gemini/settings.json",
    events: ["SessionStart", "BeforeAgent", "BeforeTool", "AfterTool", "SessionEnd"],
    entry: (command) => ({ hooks: [{ type: "command", command, timeout: CLIENT_SECONDS * 1000 }] }),
    required: [IGNORE_LOCAL_ENV],
    effect: `${LOCAL_ENV_EFFECT}.`,
    switches: [[["hooksConfig", "enabled"], false]],
    next: "Restart Gemini CLI, and trust the folder.",
    gaps: [
      [
        "lets a call through if its hook is frozen, and so cannot block in time",
        "Keep Mastbound and its state folder on a local disk.",
      ],
    ],
  },
};
