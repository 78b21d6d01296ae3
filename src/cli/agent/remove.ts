import { rmSync } from "node:fs";
import type { Command } from "commander";
import { declarationPaths, loadProject } from "../../config/project.js";
import { localAdministration } from "../../host/administration.js";
import { withLedger } from "../../host/ledger.js";
import {
  answerNo,
  type CommonOptions,
  configOf,
  type ReasonOption,
  subcommand,
  thisMachine,
  withReason,
} from "../options.js";
import { printAs } from "../output.js";
import { confirm, requireTerminal } from "../terminal.js";

/** Adds `agent remove`. */
export function registerRemoving(group: Command): void {
  withReason(
    subcommand(
      group,
      "remove <agent>",
      "delete an agent with its memories, end its sessions and tokens, and free its name; exit 1 if nothing was done",
    ),
  ).action(async (agent: string, options: CommonOptions & ReasonOption) => {
    const machine = thisMachine();
    const project = loadProject(configOf(options), machine);
    const files = declarationPaths(project.folder, agent);
    if (files.length > 0 && !(await confirmDeleting(files))) {
      answerNo();
      return printAs(options.json, { removed: null }, () => [`${agent} stays as it is.`]);
    }
    await withLedger(machine, project.file, async (ledger) => {
      // The file goes first, so that nothing new can start in between.
      for (const file of files) rmSync(file);
      const held = await localAdministration(ledger, machine, project).removeAgent(agent, options.reason);
      const { sessions, memories, credentials } = held;
      const found = files.length + sessions + memories + credentials > 0;
      if (!found) answerNo();
      printAs(options.json, { removed: found ? agent : null, ...held }, () => [
        found
          ? `Removed ${agent}. Sessions closed: ${sessions}. Memories deleted: ${memories}. Tokens that lost it: ${credentials}.`
          : `There is no agent ${agent}, and nothing is left of one.`,
      ]);
    });
  });
}

function confirmDeleting(files: readonly string[]): Promise<boolean> {
  requireTerminal("deleting a declaration", "Run this in a terminal, or delete the file yourself first.");
  return confirm(`Delete ${files.join(" and ")}, and the agent's memories?`);
}
