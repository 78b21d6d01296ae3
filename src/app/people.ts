import type { Machine } from "../config/machine.js";
import { loadProject, type Project } from "../config/project.js";
import type { Ledger } from "../ledger/ledger.js";
import { Credentials } from "../people/credentials.js";
import { Directory } from "../people/directory.js";
import { type IfMissing, withLedger } from "./ledger.js";

/** Who there is, and what they hold in one project. */
export interface Identities {
  readonly directory: Directory;
  readonly credentials: Credentials;
}

/** The people of a ledger, and their credentials for the project with this config file. */
export function identitiesOf(
  { people }: Pick<Ledger, "people">,
  { user }: Machine,
  project: string,
): Identities {
  const directory = new Directory(people, user);
  return { directory, credentials: new Credentials(people, directory, project) };
}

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
