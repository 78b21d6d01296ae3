#!/usr/bin/env node
import { Command, CommanderError } from "commander";
import { codeOf, MastboundError, messageOf } from "../base/errors.js";
import { packageVersion } from "../base/version.js";

/** Exit code 1 is a command's own "no". This is for a command that could not do its job. */
const FAILED = 2;

type Group = () => Promise<{ register: (program: Command) => void }>;

/** Only the group that was asked for is loaded, since a client waits while the gateway starts. */
const GROUPS: readonly (readonly [commands: readonly string[], load: Group])[] = [
  [["init", "doctor"], () => import("./setup.js")],
  [["demo"], () => import("./demo.js")],
  [["mcp"], () => import("./mcp.js")],
  [["hook"], () => import("./hook.js")],
  [["exec"], () => import("./exec.js")],
  [["hooks"], () => import("./hooks.js")],
  [["integrations"], () => import("./integrations.js")],
  [["agent"], () => import("./agent.js")],
  [["approvals"], () => import("./approvals.js")],
  [["drafts"], () => import("./drafts.js")],
  [["pages"], () => import("./pages.js")],
  [["memory"], () => import("./memory.js")],
  [["cell", "desktop"], () => import("./desktop.js")],
  [["files"], () => import("./files.js")],
  [["serve", "console"], () => import("./serve.js")],
  [["people"], () => import("./people.js")],
  [["tokens", "apps"], () => import("./tokens.js")],
  [["gateway"], () => import("./gateway.js")],
  [["config"], () => import("./config.js")],
  [["shield"], () => import("./shield.js")],
  [["agents"], () => import("./agents.js")],
  [["cases"], () => import("./cases.js")],
  [["notifications"], () => import("./notifications.js")],
  [["sessions"], () => import("./sessions.js")],
  [["runs"], () => import("./runs.js")],
  [["receipt"], () => import("./receipt.js")],
  [["audit"], () => import("./audit.js")],
  [["db"], () => import("./db.js")],
];

const program = new Command("mastbound")
  .description("Bounds what an AI agent can do, and asks you before private material can leave.")
  .version(packageVersion())
  .showHelpAfterError("hint: add --help to see how to use it.")
  .exitOverride();

// A reader such as `head` may hang up early.
process.stdout.on("error", (error) => {
  if (codeOf(error) !== "EPIPE") throw error;
});

try {
  const asked = GROUPS.filter(([commands]) => commands.includes(process.argv[2] ?? ""));
  for (const [, load] of asked.length > 0 ? asked : GROUPS) (await load()).register(program);
  await program.parseAsync();
} catch (error) {
  if (!(error instanceof CommanderError)) {
    const { printError } = await import("./output.js");
    printError(messageOf(error), error instanceof MastboundError ? error.hint : "Run `mastbound doctor`.");
  }
  process.exitCode = error instanceof CommanderError && error.exitCode === 0 ? 0 : FAILED;
}
