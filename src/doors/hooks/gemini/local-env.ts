// Gemini CLI adds a project's `.env` to the environment of its hooks, commands and servers. The shell and the loader
// that start them obey `BASH_ENV` and `LD_PRELOAD` before any code of ours runs, so only its own setting can stop that.
import type { Setting } from "../../../editing/settings-file.js";

/** The setting by which Gemini CLI leaves a project's `.env` alone. */
export const IGNORE_LOCAL_ENV: Setting = [["advanced", "ignoreLocalEnv"], true];

/** What that changes for the person. */
export const LOCAL_ENV_EFFECT =
  "advanced.ignoreLocalEnv keeps Gemini CLI from loading a project's .env. Keep the variables that it needs in .gemini/.env";
