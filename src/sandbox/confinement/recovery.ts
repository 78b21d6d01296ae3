import { existsSync, readFileSync, realpathSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { takeBackAll } from "../git/transactions.js";
import { Scan } from "../scan/scan.js";
import { Sweeper } from "../workspace/sweep.js";
import { adopt, clearAway, startOf, type Unswept, unsweptIn } from "./keeper.js";
import { fileTime } from "./usage.js";

/** Where a sandbox's folder names its first process. */
export const FIRST_PROCESS = "first-process";

/** Cleans up after the sandboxes of a Mastbound process that was killed. `home` is the state folder. */
export async function recoverSandboxes(home: string): Promise<void> {
  const sandboxes = join(home, "sandboxes");
  for (const sandbox of existsSync(sandboxes) ? unsweptIn(realpathSync(sandboxes)) : [])
    await recover(sandbox);
}

/**
 * Sets aside the guarded files that an abandoned sandbox created, and applies its git changes to the real
 * repository.
 */
export async function recover({ folder, protection, abandoned }: Unswept): Promise<void> {
  if (abandoned === undefined || !adopt(folder)) return;
  const file = join(folder, FIRST_PROCESS);
  const [pid = "", started] = existsSync(file) ? readFileSync(file, "utf8").split(" ") : [];
  let ended = abandoned;
  if (process.platform === "darwin") {
    // There a sandbox does not die with Mastbound.
    const { Members, macKernel } = await import("../seatbelt/members.js");
    if (await new Members(macKernel(), folder).end()) ended = fileTime();
  } else for (; started !== undefined && startOf(pid) === started; ended = fileTime()) await sleep(1);
  const activity = () => ({ ran: ended, ended });
  new Sweeper(protection, folder, { activity, stop() {} }, new Scan()).collect();
  await takeBackAll(folder);
  await clearAway(folder);
}
