import { CLIENT_SECONDS, type Layout } from "../install/layout.js";
import { IGNORE_LOCAL_ENV, LOCAL_ENV_EFFECT } from "./local-env.js";

/** How hooks are installed in Gemini CLI. */
export const geminiLayout: Layout = {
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
};
