import { type Command, Option } from "commander";
import type { Machine } from "../../config/machine.js";
import { loadProject, type Project, projectFrom } from "../../config/project.js";
import { inlineSource } from "../../config/source.js";
import { CONFIG_NAME, IN_CODE } from "../../core/installation.js";
import { type IfMissing, withLedger } from "../../host/ledger.js";
import type { Restraint } from "../../oversight/shield/agent-status.js";
import { restraintText, verdictOn, whomItCovers } from "../../oversight/shield/case-wording.js";
import type { Selection } from "../../oversight/shield/coverage.js";
import type { Ledger } from "../../store/ledger.js";
import type { Evidence } from "../../store/shield/cases.js";
import { type CommonOptions, type ReasonOption, subcommand, withReason } from "../options.js";
import { timeOf } from "../output.js";

/** The options of every command of the shield's. */
export type ShieldOptions = CommonOptions & ShieldPlace;

/** A subcommand that can also be about the agents which the library was given as objects. */
export function shieldSubcommand(parent: Command, nameAndArguments: string, description: string): Command {
  return subcommand(parent, nameAndArguments, description).option(
    "--in-code",
    "the agents that are declared in code, and have no files",
  );
}

/** The options of a command that ends a pause or a flag. */
export type EndingOptions = ShieldOptions & ReasonOption & Pick<Selection, "owner" | "all">;

/** A subcommand that ends pauses or flags: by default the one on everyone, or else the only one. */
export function endingSubcommand(parent: Command, nameAndArguments: string, description: string): Command {
  return withReason(shieldSubcommand(parent, nameAndArguments, description))
    .option("--owner <name>", "only the one on this person's or customer's sessions")
    .addOption(new Option("--all", "the one on everyone, and each person's own").conflicts("owner"));
}

/** Describes the pauses or flags that were ended, and those that remain. */
export function endedLines(
  agent: string,
  state: string,
  ended: readonly Restraint[],
  left: readonly Restraint[],
): string[] {
  return [
    ...ended.map((one) => `${agent} is no longer ${state} ${whomItCovers(one).replace(/ only$/, "")}.`),
    ...(ended.length + left.length === 0 ? [`${agent} was not ${state}.`] : []),
    ...left.map((one) => `${agent} is still ${state} ${restraintText(one, timeOf)}.`),
  ];
}

/** One record behind a strike or a case, and where to find it. */
export function evidenceLine(evidence: Evidence): string {
  const { at, run, seq, op, destinations } = evidence;
  return `${timeOf(at)}  ${run} #${seq}  ${op} ${verdictOn(evidence)}  ${destinations.join(" ")}`.trimEnd();
}

/** Which project a command of the shield's is about. With `inCode`, the config says only where the ledger is. */
export interface ShieldPlace {
  readonly config?: string;
  readonly inCode?: boolean;
}

/** Opens a project and its ledger, for a command of the shield's. */
export function withShield<T>(
  machine: Machine,
  { config, inCode }: ShieldPlace,
  work: (ledger: Ledger, project: Project) => Promise<T>,
  ifMissing?: IfMissing,
): Promise<T> {
  const project = inCode
    ? projectFrom(inlineSource({}, "config"), IN_CODE, process.cwd(), machine)
    : loadProject(config ?? CONFIG_NAME, machine);
  return withLedger(machine, config, (ledger) => work(ledger, project), ifMissing);
}
