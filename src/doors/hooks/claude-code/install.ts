import { CLIENT_SECONDS, type Layout } from "../install/layout.js";

/** How hooks are installed in Claude Code. */
export const claudeCodeLayout: Layout = {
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
};
