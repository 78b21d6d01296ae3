import type { Command } from "commander";
import type { Surroundings } from "../../analysis/commands/subjects.js";
import { type CommonOptions, subcommand } from "../options.js";

/** The options of a command that takes an agent's name, or a declaration's file. */
export interface AgentOptions extends CommonOptions, Surroundings {}

/** A subcommand that takes an agent's name, or a declaration's file. */
export function agentSubcommand(parent: Command, nameAndArguments: string, description: string): Command {
  return subcommand(parent, nameAndArguments, description).option(
    "--labels <file>",
    "labels by tool, for a declaration's file that has no project",
  );
}
