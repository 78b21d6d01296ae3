import type { Identities } from "../../auth/people.js";
import { identitiesOf } from "../../auth/people.js";
import type { Machine } from "../../config/machine.js";
import { loadProject, type Project } from "../../config/project.js";
import { type IfMissing, withLedger } from "../../host/ledger.js";
import type { Ledger } from "../../store/ledger.js";

/** Opens a project's identities for a command. */
export function withIdentities<T>(
  machine: Machine,
  config: string,
  work: (identities: Identities, project: Project, ledger: Ledger) => Promise<T>,
  ifMissing?: IfMissing,
): Promise<T> {
  const project = loadProject(config, machine);
  return withLedger(
    machine,
    project.file,
    (ledger) => work(identitiesOf(ledger, machine, project.file), project, ledger),
    ifMissing,
  );
}
