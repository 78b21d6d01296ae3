import { createRequire } from "node:module";
import { join } from "node:path";
import type { Command } from "commander";
import { PACKAGE_FOLDER } from "../../core/installation.js";
import { thisMachine } from "../options.js";

const EXIT_CODES = `
The exit code is the command's own; 126 if the gate did not let it run; 125 if Mastbound could not run it.`;

/** Adds `exec`. */
export function register(program: Command): void {
  program
    .command("exec")
    .description("run a command in the sandbox, with the workspace writable and no network")
    .usage("--agent <name> [options] -- <command...>")
    .argument("<command...>", "the program and its arguments")
    .requiredOption("--agent <name>", "an agent that has the shell capability")
    .option("--network", "let it reach the agent's hosts, which is outbound, and asks")
    .option("--config <file>", "the config file (default: mastbound.yaml in this folder)")
    .addHelpText("after", EXIT_CODES)
    .action(() => {
      // It is started often, so it runs as a hook does: from one file, whose compiled code is cached.
      process.env.MASTBOUND_HOME = thisMachine().home;
      createRequire(import.meta.url)(join(PACKAGE_FOLDER, "dist/cli/hook-start.cjs"));
    });
}
