import { existsSync } from "node:fs";
import { ensureHome, type Machine } from "../config/machine.js";
import { loadProject, type Project } from "../config/project.js";
import { expand } from "../config/secrets/secrets.js";
import { MastboundError } from "../core/base/errors.js";
import type { Principal } from "../core/gate/state.js";
import { CONFIG_NAME, IN_CODE } from "../core/installation.js";
import { endIdleRuns } from "../core/sessions/runs.js";
import {
  hasLedger,
  type Ledger,
  type LedgerPlace,
  ledgerFile,
  openLedger,
  openLedgerInMemory,
} from "../store/ledger.js";
import { followProject } from "./moves.js";
import { type MessageSender, Oversight, sendAside } from "./oversight.js";

/** The OS user, who is the admin on one machine. */
export function localAdmin({ user }: Machine, via: Principal["via"]): Principal {
  return { name: user, role: "admin", via };
}

/** The ledger that a project uses; with no project, the one in the state folder. The watchdog comes with it. */
export async function ledgerOf(
  machine: Machine,
  project: Project | undefined,
  sender: MessageSender = sendAside,
  { patient }: Pick<LedgerPlace, "patient"> = {},
): Promise<Ledger> {
  ensureHome(machine.home);
  const ledger = await openLedger({ ...ledgerPlace(machine, project), patient });
  try {
    if (project && project.file !== IN_CODE) await followProject(ledger, machine, project);
  } catch (error) {
    await ledger.close();
    throw error;
  }
  return ledger.watchedBy(new Oversight(ledger, machine, project, sender));
}

/** Where a project's ledger is. */
export function ledgerPlace({ home }: Machine, project: Project | undefined): LedgerPlace {
  const database = project?.settings.database;
  return { home, url: project && database && expand(database, project.variables, "database") };
}

/** The project of a command that needs none: the one that is named or in the working folder. */
export function commandProject(machine: Machine, config: string | undefined): Project | undefined {
  const file = config ?? (existsSync(CONFIG_NAME) ? CONFIG_NAME : undefined);
  return file === undefined ? undefined : loadProject(file, machine);
}

/**
 * What a command does where there is no ledger. One that only reads makes none: it sees an `empty` one, or it must
 * `fail` because that would pass for success.
 */
export type IfMissing = "empty" | "fail" | "create";

/**
 * Opens the ledger for a command. It needs no config, but follows the one that is named or in the working folder,
 * and gives the work that file's path.
 */
export async function withLedger<T>(
  machine: Machine,
  config: string | undefined,
  work: (ledger: Ledger, project: string | undefined) => Promise<T>,
  ifMissing: IfMissing = "empty",
): Promise<T> {
  const project = commandProject(machine, config);
  const place = ledgerPlace(machine, project);
  const missing = ifMissing !== "create" && !(await hasLedger(place));
  if (missing && ifMissing === "fail") throw noLedger(place);
  const ledger = await (missing
    ? openLedgerInMemory({ readOnly: true })
    : ledgerOf(machine, project, sendAside, { patient: true }));
  try {
    await ledger.clock.glance();
    await endIdleRuns(ledger, Date.now());
    await ledger.memories.deleteExpired(Date.now());
    return await work(ledger, project?.file);
  } finally {
    await ledger.close();
  }
}

/** Whether a project's ledger has been made. Looking makes none. */
export function ledgerExists(machine: Machine, project: Project | undefined): Promise<boolean> {
  return hasLedger(ledgerPlace(machine, project));
}

function noLedger({ home, url }: LedgerPlace): MastboundError {
  if (url !== undefined)
    return new MastboundError(
      "not_found",
      "the PostgreSQL database holds no ledger",
      "Check `database:` in the config.",
    );
  const hint =
    "Run it as the user who runs Mastbound, with the same MASTBOUND_HOME. For PostgreSQL, name the config with --config.";
  return new MastboundError("not_found", `there is no ledger at ${ledgerFile(home)}`, hint);
}
