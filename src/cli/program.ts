import { Command, CommanderError } from "commander";
import { MastboundError, messageOf } from "../base/errors.js";
import { hintFor } from "../base/hints.js";
import { packageVersion } from "../base/version.js";

/** Exit code 1 is a command's own "no". This is for a command that could not do its job. */
const FAILED = 2;

/** What the parser says: the cause, then any guess at what was meant, or the rule that a value broke. */
const COMPLAINT =
  /^(?:error: )?(.*?)(?:\n\((Did you mean .*)\)|(?<= is invalid(?: for argument '\w+')?)\. (.*))?$/s;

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
  [["undo"], () => import("./undo.js")],
  [["receipt"], () => import("./receipt.js")],
  [["audit"], () => import("./audit.js")],
  [["db"], () => import("./db.js")],
];

/** The program, with the group that holds this command or, if none does, with all. */
export async function programFor(command: string | undefined): Promise<Command> {
  const program = new Command("mastbound")
    .description("Bounds what an AI agent can do, and asks you before private material can leave.")
    .version(packageVersion())
    .configureOutput({ outputError: () => {} });
  const asked = GROUPS.filter(([commands]) => commands.includes(command ?? ""));
  for (const [, load] of asked.length > 0 ? asked : GROUPS) (await load()).register(program);
  throwOnMisuse(program, program.name());
  return program;
}

/** Runs one command line. Whatever goes wrong ends in one line, a hint and exit code 2. */
export async function runCommand(words: readonly string[]): Promise<void> {
  try {
    await (await programFor(words[0])).parseAsync(words, { from: "user" });
  } catch (error) {
    const hasShownHelp = error instanceof CommanderError;
    if (!hasShownHelp) (await import("./output.js")).printError(messageOf(error), hintFor(error));
    process.exitCode = hasShownHelp && error.exitCode === 0 ? 0 : FAILED;
  }
}

/** The parser's complaints go the way of all other errors, so that what they quote stays text too. */
function throwOnMisuse(command: Command, name: string): void {
  command.exitOverride((error) => {
    if (error.exitCode === 0 || error.code === "commander.help") throw error;
    const [, cause = "", guess, rule] = COMPLAINT.exec(error.message) ?? [];
    throw new MastboundError("bad_input", cause, guess ?? rule ?? `\`${name} --help\` shows how to use it.`);
  });
  for (const inner of command.commands) throwOnMisuse(inner, `${name} ${inner.name()}`);
}
