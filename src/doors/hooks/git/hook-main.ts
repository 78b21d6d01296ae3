// What a shim of `shims.ts` starts, with its settings, the real hook's path, and git's arguments.
import { type HookSite, runHook } from "./run-hook.js";

const [settings = "", hook = "", ...args] = process.argv.slice(2);
const site: HookSite = JSON.parse(settings);
process.exitCode = runHook(site, hook, args);
