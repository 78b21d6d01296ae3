import { spawnSync } from "node:child_process";

/** Whether a system program is on the PATH. */
function hasProgram(name) {
  return spawnSync("sh", ["-c", 'command -v "$0"', name]).status === 0;
}

/** For `skipIf`: a missing program skips a test locally, with its name printed, and fails it in CI. */
export function lacks(name, present = hasProgram(name)) {
  if (present) return false;
  if (process.env.CI) throw new Error(`${name} is not installed, and CI may not skip the tests that need it`);
  console.warn(`skipping the tests that need ${name}`);
  return true;
}

/** A Node of version 22 or later: this one, or the one that CONFORMANCE_NODE names. */
export const NODE_22 =
  Number.parseInt(process.versions.node, 10) >= 22 ? process.execPath : process.env.CONFORMANCE_NODE;

export const lacksNode22 = () => lacks("Node 22, as CONFORMANCE_NODE", NODE_22 !== undefined);
