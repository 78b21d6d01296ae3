import type { Machine } from "../../config/machine.js";
import type { Policy } from "../../config/policy.js";
import { filesInUse } from "../../core/resolve/resolve.js";
import type { Confinement } from "../../sandbox/confinement/confinement.js";

/**
 * The paths that this agent's confined programs may not read or change. The config is hidden: it may hold a
 * literal key.
 */
export function outOfReach(policy: Policy, machine: Machine): Pick<Confinement, "home" | "hidden" | "inUse"> {
  const { file } = policy.project;
  return { home: machine.home, hidden: [file], inUse: filesInUse(policy) };
}
