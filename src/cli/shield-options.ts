import type { Command } from "commander";
import type { ShieldPlace } from "../app/shield.js";
import type { Evidence } from "../ledger/cases.js";
import { verdictOn } from "../oversight/case-wording.js";
import { type CommonOptions, subcommand } from "./options.js";
import { timeOf } from "./output.js";

/** The options of every command of the shield's. */
export type ShieldOptions = CommonOptions & ShieldPlace;

/** A subcommand that can also be about the agents which the library was given as objects. */
export function shieldSubcommand(parent: Command, nameAndArguments: string, description: string): Command {
  return subcommand(parent, nameAndArguments, description).option(
    "--in-code",
    "the agents that are declared in code, and have no files",
  );
}

/** One record behind a strike or a case, and where to find it. */
export function evidenceLine(evidence: Evidence): string {
  const { at, run, seq, op, destinations } = evidence;
  return `${timeOf(at)}  ${run} #${seq}  ${op} ${verdictOn(evidence)}  ${destinations.join(" ")}`.trimEnd();
}
