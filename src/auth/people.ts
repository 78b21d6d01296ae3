import type { Machine } from "../config/machine.js";
import { type CurrentPolicy, followPolicy } from "../config/policy.js";
import type { Ledger } from "../store/ledger.js";
import { Credentials, type Declared } from "./credentials.js";
import { Directory } from "./directory.js";

/** The directory of people, and their credentials for one project. */
export interface Identities {
  readonly directory: Directory;
  readonly credentials: Credentials;
}

/** The people of a ledger, and their credentials for the project with this config file. */
export function identitiesOf(
  { people }: Pick<Ledger, "people">,
  machine: Machine,
  project: string,
): Identities {
  const directory = new Directory(people, machine.user);
  return {
    directory,
    credentials: new Credentials(people, directory, project, declaredIn(project, machine)),
  };
}

function declaredIn(project: string, machine: Machine): Declared {
  const followed = new Map<string, CurrentPolicy>();
  return (agent) => {
    const policy = followed.get(agent) ?? followPolicy(project, agent, machine);
    followed.set(agent, policy);
    try {
      return policy().agent.declaration;
    } catch {
      // Whatever then uses the agent says what is wrong with its files.
      return undefined;
    }
  };
}
