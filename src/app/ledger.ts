import { existsSync } from "node:fs";
import { ensureHome, type Machine } from "../config/machine.js";
import { CONFIG_NAME, loadProject, type Project } from "../config/project.js";
import { expand } from "../config/secrets.js";
import type { Starter } from "../gate/state.js";
import { endIdleRuns } from "../guard/runs.js";
import { type Ledger, type LedgerPlace, openLedger } from "../ledger/ledger.js";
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
  { patient }: Pick<LedgerPlace, "patient"> = {},
): Promise<Ledger> {
  const ledger = await openLedger({ ...ledgerPlace(machine, project), patient });
  return ledger.watchedBy(new Oversight(ledger, machine, project, courier));
}

/** Where a project's ledger is. The state folder is made if it is not there. */
export function ledgerPlace({ home }: Machine, project: Project | undefined): LedgerPlace {
  const database = project?.settings.database;
  ensureHome(home);
  return { home, url: project && database && expand(database, project.variables, "database") };
}

/** The project of a command that needs none: the one that is named or in the working folder. */
export function commandProject(machine: Machine, config: string | undefined): Project | undefined {
  const file = config ?? (existsSync(CONFIG_NAME) ? CONFIG_NAME : undefined);
  return file === undefined ? undefined : loadProject(file, machine);
}

/** Opens the ledger for a command. It needs no config, but follows the one that is named or in the working folder. */
export async function withLedger<T>(
  machine: Machine,
  config: string | undefined,
  work: (ledger: Ledger) => Promise<T>,
): Promise<T> {
  const ledger = await ledgerOf(machine, commandProject(machine, config), sendAside, { patient: true });
  try {
    await endIdleRuns(ledger, Date.now());
    await ledger.memories.deleteExpired(Date.now());
    return await work(ledger);
  } finally {
    await ledger.close();
  }
}
