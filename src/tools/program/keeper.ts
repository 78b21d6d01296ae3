import { spawn } from "node:child_process";
import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { rm } from "node:fs/promises";
import { join } from "node:path";
import { PACKAGE_FOLDER } from "../../base/version.js";
import { removeGroup } from "./root.js";
import type { Protection } from "./survey.js";

/** Where a sandbox's folder says what must be put right. */
export const PROTECTION_FILE = "protection.json";

const PID_FILE = "keeper.pid";

// It waits for a line. If the pipe closes without one, we were killed, and the sandbox is dying with us.
const KEEPER = 'read _ || { sleep 0.1; exec "$@"; }';

/** Sees to it that the workspace is swept even if this process is killed. The result says that we did it ourselves. */
export function startKeeper(folder: string, protection: Protection): () => void {
  writeFileSync(join(folder, PROTECTION_FILE), JSON.stringify(protection));
  const main = join(PACKAGE_FOLDER, "dist/tools/program/keeper-main.js");
  const keeper = spawn("/bin/sh", ["-c", KEEPER, "mastbound-keeper", process.execPath, main, folder], {
    stdio: ["pipe", "ignore", "ignore"],
    env: { PATH: "/usr/bin:/bin" },
    cwd: "/",
    detached: true,
  });
  keeper.on("error", () => {}).unref();
  keeper.stdin.on("error", () => {});
  writeFileSync(join(folder, PID_FILE), String(keeper.pid));
  return () => void keeper.stdin.end("\n");
}

/** The sandboxes in a folder that are yet to be swept, by their own folders. */
export function unsweptIn(sandboxes: string): [string, Protection][] {
  return readdirSync(sandboxes).flatMap((name): [string, Protection][] => {
    const folder = join(sandboxes, name);
    const read = (file: string) => readFileSync(join(folder, file), "utf8");
    try {
      const isKept = readFileSync(`/proc/${read(PID_FILE)}/cmdline`, "utf8").includes(folder);
      return isKept ? [[folder, JSON.parse(read(PROTECTION_FILE))]] : [];
    } catch {
      // It has run nothing yet, or it is over.
      return [];
    }
  });
}

/** Removes what a sandbox needed while it ran. */
export async function clearAway(folder: string): Promise<void> {
  await removeGroup(folder);
  await rm(folder, { recursive: true, force: true });
}
