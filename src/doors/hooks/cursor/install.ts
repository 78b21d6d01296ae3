import { CLIENT_SECONDS, type Layout } from "../install/layout.js";

/** How hooks are installed in Cursor. */
export const cursorLayout: Layout = {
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
};
