import { chmodSync, mkdirSync, readdirSync, statSync } from "node:fs";
import { userInfo } from "node:os";
import { resolve } from "node:path";
import envPaths from "env-paths";
import { MastboundError, messageOf } from "../core/base/errors.js";
import type { Checked } from "./source.js";

/** What Mastbound takes from the machine that it runs on. */
export interface Machine {
  readonly env: Readonly<Record<string, string | undefined>>;
  /** The state folder. */
  readonly home: string;
  /** The OS user, who is the admin on one machine. */
  readonly user: string;
  /** Caches the checked contents of config files, for a process that handles only one event. */
  readonly checked?: Checked;
}

/** The machine as this environment describes it. */
export function machineOf(env: Machine["env"]): Machine {
  const platform = envPaths("mastbound", { suffix: "" });
  // On Linux, what the library calls the log folder is `$XDG_STATE_HOME`.
  const usual = process.platform === "linux" ? platform.log : platform.data;
  return { env, home: resolve(env.MASTBOUND_HOME || usual), user: userName() };
}

/** Makes the state folder if need be, readable by its owner alone. */
export function ensureHome(home: string): void {
  try {
    mkdirSync(home, { recursive: true, mode: 0o700 });
    const { mode } = statSync(home);
    if (process.platform === "win32" || (mode & 0o077) === 0) return;
    // Closing a folder such as /tmp would lock everyone else out of it.
    if (mode & 0o1000 && readdirSync(home).length > 0) throw new Error("other users share it");
    chmodSync(home, 0o700);
  } catch (cause) {
    const message = `the state folder ${home} cannot be used: ${messageOf(cause)}`;
    throw new MastboundError("ledger_unavailable", message, "Set MASTBOUND_HOME to a folder of your own.", {
      cause,
    });
  }
}

function userName(): string {
  try {
    return userInfo().username;
  } catch {
    // A container may run under an id that has no entry in its user database.
    return `uid-${process.getuid?.()}`;
  }
}
