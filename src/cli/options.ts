import { type Command, InvalidArgumentError } from "commander";
import { type Machine, machineOf } from "../config/machine.js";

/** The options that nearly every command has. */
export interface CommonOptions {
  readonly config?: string;
  readonly json?: boolean;
}

/** A subcommand with `--config` and `--json`. */
export function subcommand(parent: Command, nameAndArguments: string, description: string): Command {
  return parent
    .command(nameAndArguments)
    .description(description)
    .option("--config <file>", "the config file (default: mastbound.yaml in this folder)")
    .option("--json", "print JSON");
}

/** The options of a command whose change goes into the history. */
export interface ReasonOption {
  readonly reason?: string;
}

/** Adds `--reason` to such a command. */
export function withReason(command: Command): Command {
  return command.option("--reason <text>", "why, for `audit history`");
}

/** The config file that the options name. */
export function configOf({ config }: CommonOptions): string {
  return config ?? "mastbound.yaml";
}

/** The machine that this process runs on. */
export function thisMachine(): Machine {
  return machineOf(process.env);
}

/** Parses an option that is a whole number above zero. */
export function positiveInteger(text: string): number {
  if (!/^[1-9]\d{0,8}$/.test(text)) throw new InvalidArgumentError("Give a whole number above zero.");
  return Number(text);
}

/** Parses an option that is a port, where 0 means any that is free. */
export function portNumber(text: string): number {
  if (!/^\d{1,5}$/.test(text) || Number(text) > 65_535)
    throw new InvalidArgumentError("Give a number from 0 to 65535.");
  return Number(text);
}

/** Ends the command with exit code 1: it worked, and its answer is no. */
export function answerNo(): void {
  process.exitCode = 1;
}
