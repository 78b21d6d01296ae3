// What a shim of `shims.ts` starts, with its file of settings, the real hook's path, and git's arguments.
import { readFileSync } from "node:fs";
import { type HookSite, runHook } from "./run-hook.js";

const [settings = "", hook = "", ...args] = process.argv.slice(2);
const site: HookSite = JSON.parse(readFileSync(settings, "utf8"));
process.exitCode = runHook(site, hook, args);
