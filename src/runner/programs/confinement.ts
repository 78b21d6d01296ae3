import type { Machine } from "../../config/machine.js";
import type { Policy } from "../../config/policy.js";
import { filesInUse } from "../../core/resolve/resolve.js";
import type { Confinement } from "../../sandbox/confinement/confinement.js";

/** What no confined program of this agent may read, and what it may not change. The config may hold a key as it is. */
export function outOfReach(policy: Policy, machine: Machine): Pick<Confinement, "home" | "hidden" | "inUse"> {
  const { file } = policy.project;
  return { home: machine.home, hidden: [file], inUse: filesInUse(policy) };
}
