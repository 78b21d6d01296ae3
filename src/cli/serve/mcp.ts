import type { Command } from "commander";
import { restorePersonal } from "../../config/given.js";
import { revealInvisible } from "../../core/fence/invisible.js";
import { serveGateway } from "../../doors/mcp/stdio.js";
import { configOf, thisMachine } from "../options.js";
import { interrupted } from "../terminal.js";

/** The most bytes to log, less than a pipe holds: writing to standard error blocks, and some clients never read it. */
const LOG_BYTES = 32 * 1024;

/** Adds `mcp`. */
export function register(program: Command): void {
  program
    .command("mcp")
    .description("serve an agent's tools to an MCP client, on standard input and output")
    .requiredOption("--agent <name>", "the agent whose declaration applies")
    .option("--config <file>", "the config file (default: mastbound.yaml in this folder)")
    .action(async (options: { agent: string; config?: string }) => {
      const stop = new AbortController();
      void interrupted().then(() => stop.abort());
      process.stderr.on("error", () => {});
      restorePersonal(process.env, configOf(options));
      await serveGateway({
        machine: thisMachine(),
        config: configOf(options),
        agent: options.agent,
        input: process.stdin,
        output: process.stdout,
        log: boundedLog(),
        signal: stop.signal,
      });
      process.exit();
    });
}

function boundedLog(): (line: string) => void {
  let written = 0;
  let previous = "";
  return (line) => {
    if (written > LOG_BYTES || line === previous) return;
    const text = `mastbound: ${revealInvisible(line)}\n`;
    previous = line;
    // Each write also takes up room of its own in a socket's buffer.
    written += Buffer.byteLength(text) + 200;
    process.stderr.write(
      written > LOG_BYTES ? "mastbound: no more is logged; see `mastbound runs show`\n" : text,
    );
  };
}
