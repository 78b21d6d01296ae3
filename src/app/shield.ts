import type { Machine } from "../config/machine.js";
import { loadProject, type Project } from "../config/project.js";
import type { Ledger } from "../ledger/ledger.js";
import { withLedger } from "./ledger.js";

/** Opens a project and its ledger, for a command of the shield's. */
export function withShield<T>(
  machine: Machine,
  config: string,
  work: (ledger: Ledger, project: Project) => Promise<T>,
): Promise<T> {
  const project = loadProject(config, machine);
  return withLedger(machine, config, (ledger) => work(ledger, project));
}
