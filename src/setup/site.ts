import { realpathSync } from "node:fs";
import { homedir } from "node:os";
import type { Machine } from "../config/machine.js";
import { PACKAGE_FOLDER } from "../core/installation.js";
import { notifier } from "../oversight/notifications/desktop.js";
import { exposedName } from "../replies/names.js";
import { fetchPin } from "../tools/mcp/pin.js";
import type { Shell } from "./clients/clients.js";
import type { DoctorPowers } from "./doctor/doctor.js";
import type { InitPowers } from "./init.js";
import { lastingProgram } from "./program.js";

/** Where this process was started. */
export function thisShell({ env }: Machine): Shell {
  return { cwd: realpathSync.native("."), home: homedir(), platform: process.platform, env };
}

/** What `init` needs from the rest of Mastbound. */
export function initPowers(machine: Machine): InitPowers {
  return { pin: fetchPin, namer: exposedName, program: () => lastingProgram(PACKAGE_FOLDER, machine) };
}

/** What `doctor` needs from the rest of Mastbound. */
export function doctorPowers(machine: Machine): DoctorPowers {
  return {
    nodeVersion: process.versions.node,
    pin: fetchPin,
    namer: exposedName,
    notifier: notifier(process.platform, "", "").command,
    sandboxFault: async () => (await import("../sandbox/confinement/trial.js")).sandboxFault(),
    restraints: async (project) =>
      (await import("../oversight/shield/status.js")).restraintNotes(machine, project),
    async onHold(project) {
      const { ledgerExists, ledgerOf } = await import("../host/ledger.js");
      if (!(await ledgerExists(machine, project))) return [];
      const ledger = await ledgerOf(machine, project);
      const { people, credentials } = await ledger.people.held(Date.now()).finally(() => ledger.close());
      return [...people.map(({ name }) => name), ...credentials.map(({ kind, id }) => `the ${kind} ${id}`)];
    },
    async tryLedger(project) {
      // Loaded here, so that a database driver that cannot load is a finding and not a crash.
      const { ledgerExists, ledgerOf } = await import("../host/ledger.js");
      const { openLedgerInMemory } = await import("../store/ledger.js");
      const exists = await ledgerExists(machine, project);
      await (await (exists ? ledgerOf(machine, project) : openLedgerInMemory())).close();
      return exists;
    },
  };
}
