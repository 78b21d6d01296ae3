import { Argument, type Command } from "commander";
import { HOOK_SECONDS } from "../../config/hooked-clients.js";
import { HOOKED_CLIENTS } from "../../doors/hooks/clients.js";
import { runHook } from "../hook-process.js";

/** Adds `hook`. */
export function register(program: Command): void {
  program
    .command("hook")
    .description("answer one event of a coding agent's hooks, on standard input and output")
    .addArgument(new Argument("<client>").choices(HOOKED_CLIENTS))
    .requiredOption("--agent <name>", "the agent whose declaration applies")
    .option("--config <file>", "the config file (default: mastbound.yaml in this folder)")
    .option("--typed", "take each prompt as typed by a person, if the client does not say")
    .option("--confine", "rewrite shell commands to run in the sandbox")
    .option("--timeout <seconds>", `block if there is no answer by then (default: ${HOOK_SECONDS})`)
    .action(runHook);
}
