// Root needs more than an ordinary user: the kernel's limit on processes does not bind it, and it owns the devices.
import { existsSync, mkdirSync, readFileSync, rmdirSync, writeFileSync } from "node:fs";
import { basename, join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { codeOf, messageOf } from "../../core/base/errors.js";
import { noSandbox, systemProgram } from "./system.js";

// Devices are bound from the host's /dev, and take its flags: they can be written, but their modes not changed.
const AS_ROOT = 'echo 0 > "$1/cgroup.procs" && "$2" -n -o remount,bind,ro /dev && shift 2 && exec "$@"';

/** What must stand before bubblewrap's command line: nothing, for an ordinary user. `folder` is the sandbox's own. */
export function rootPrefix(folder: string, processes: number): string[] {
  if (!isTheMachinesRoot()) return [];
  const group = groupOf(folder);
  try {
    mkdirSync(group);
    writeFileSync(join(group, "pids.max"), String(processes), { flag: "r+" });
  } catch (error) {
    const cause = `root's processes can be limited only by a control group, and ${messageOf(error)}`;
    throw noSandbox(cause, "Run Mastbound as an ordinary user.");
  }
  return [systemProgram("unshare"), "--mount", "/bin/sh", "-c", AS_ROOT, "sh", group, systemProgram("mount")];
}

/** Removes a sandbox's control group, if it has one. That waits for the last of its processes to go. */
export async function removeGroup(folder: string): Promise<void> {
  for (let tries = 0; tries < 400 && existsSync(groupOf(folder)); tries++) {
    try {
      rmdirSync(groupOf(folder));
    } catch (error) {
      if (codeOf(error) !== "EBUSY") throw error;
      await sleep(5);
    }
  }
}

function groupOf(folder: string): string {
  // The first version of control groups has a tree for each controller, and the second has one for all.
  const tree = existsSync("/sys/fs/cgroup/pids/tasks") ? "/sys/fs/cgroup/pids" : "/sys/fs/cgroup";
  return join(tree, basename(folder));
}

/** Whether this is the machine's real root. The root of a rootless container is an ordinary user to the kernel. */
function isTheMachinesRoot(): boolean {
  return process.getuid?.() === 0 && /^\s*0\s+0\s/m.test(readFileSync("/proc/self/uid_map", "utf8"));
}
