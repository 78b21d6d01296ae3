import { existsSync } from "node:fs";
import { ensureHome, type Machine } from "../config/machine.js";
import { CONFIG_NAME, loadProject, type Project } from "../config/project.js";
import { expand } from "../config/secrets.js";
import type { Starter } from "../gate/state.js";
import { endIdleRuns } from "../guard/runs.js";
import { type Ledger, openLedger } from "../ledger/ledger.js";
import { type Courier, Oversight, sendAside } from "./oversight.js";

/** The OS user, who is the admin on one machine. */
export function localAdmin({ user }: Machine, via: Starter["via"]): Starter {
  return { name: user, role: "admin", via };
}

/** The ledger that a project uses; with no project, the one in the state folder. The watchdog comes with it. */
export async function ledgerOf(
  machine: Machine,
  project: Project | undefined,
  courier: Courier = sendAside,
): Promise<Ledger> {
  const database = project?.settings.database;
  ensureHome(machine.home);
  const ledger = await openLedger({
    home: machine.home,
    url: project && database && expand(database, project.variables, "database"),
  });
  return ledger.watchedBy(new Oversight(ledger, machine, project, courier));
}

/** Opens the ledger for a command. It needs no config, but follows the one that is named or in the working folder. */
export async function withLedger<T>(
  machine: Machine,
  config: string | undefined,
  work: (ledger: Ledger) => Promise<T>,
): Promise<T> {
  const file = config ?? (existsSync(CONFIG_NAME) ? CONFIG_NAME : undefined);
  const ledger = await ledgerOf(machine, file === undefined ? undefined : loadProject(file, machine));
  try {
    await endIdleRuns(ledger, Date.now());
    await ledger.memories.deleteExpired(Date.now());
    return await work(ledger);
  } finally {
    await ledger.close();
  }
}
