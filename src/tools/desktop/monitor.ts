import { type ChildProcess, spawn } from "node:child_process";
import { once } from "node:events";
import { closeSync, lstatSync, mkdirSync, openSync, rmSync } from "node:fs";
import { connect, type Socket } from "node:net";
import { isAbsolute, join, resolve } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { MastboundError } from "../../core/base/errors.js";
import type { ExclusiveLock } from "../../platform/exclusive-lock.js";
import type { GuestLine } from "./lines.js";
import { takeCellLock } from "./lock.js";

const LONGEST_SAID = 1000;
const RETRY = 20;

/** Arguments that make the kernel kill the monitor when we die. The test covers our dying before that is set up. */
const TIED_TO_US = ["--pdeathsig", "KILL", "sh", "-c", 'test "$PPID" = "$0" && exec "$@"'];

/** What a monitor is started with. */
export type Launch = Pick<Backend, "path" | "program" | "args" | "vsock">;

/** The process of a virtual machine monitor, with the lock and a private working folder. */
export class Monitor {
  readonly #child: ChildProcess;
  readonly #folder: number;
  readonly #gone: Promise<void>;
  #said = "";
  #running = true;

  /** Takes the lock, and starts the program. */
  static async start(home: string, launch: Launch): Promise<Monitor> {
    const lock = await takeCellLock(home);
    try {
      return new Monitor(join(home, "cell"), lock, launch);
    } catch (error) {
      lock.release();
      throw error;
    }
  }

  private constructor(cwd: string, lock: ExclusiveLock, { program, args, vsock, path }: Launch) {
    const sweep = () => {
      const socket = vsock && resolve(cwd, vsock);
      if (socket && lstatSync(socket, { throwIfNoEntry: false })?.isSocket()) rmSync(socket);
      rmSync(cwd, { recursive: true, force: true });
    };
    sweep();
    mkdirSync(cwd, { mode: 0o700 });
    this.#folder = openSync(cwd, "r");
    this.#child = spawn("setpriv", [...TIED_TO_US, String(process.pid), program, ...args], {
      cwd,
      env: { PATH: path },
      stdio: ["ignore", "ignore", "pipe"],
    });
    // If we are killed, the lock is not free until the guest has gone too.
    if (this.#child.pid !== undefined) lock.shareWith(this.#child.pid);
    const hear = (said: unknown) => {
      if (this.#said.length < LONGEST_SAID) this.#said += String(said).slice(0, LONGEST_SAID);
    };
    this.#child.on("error", hear).stderr?.on("data", hear);
    this.#gone = new Promise((gone) => this.#child.on("close", gone))
      .then(() => {
        this.#running = false;
        sweep();
      })
      // What is left is swept before the next start, which fails if it still cannot be.
      .catch(hear)
      .finally(() => {
        closeSync(this.#folder);
        lock.release();
      });
  }

  /** The start of what it wrote to its standard error. */
  get said(): string {
    return this.#said;
  }

  /** Connects to one of its sockets, as soon as it listens there. */
  async connect(name: string): Promise<Socket> {
    // A socket's path holds at most 107 bytes, and the state folder's may be longer.
    const path = isAbsolute(name) ? name : `/proc/self/fd/${this.#folder}/${name}`;
    while (this.#running) {
      const socket = connect(path);
      const connected = await once(socket, "connect").catch(() => undefined);
      if (connected) return socket.on("error", () => socket.destroy());
      await sleep(RETRY);
    }
    throw notRestored(this.#said);
  }

  /** Kills it, and waits until the lock is free. */
  destroy(): Promise<void> {
    this.#child.kill("SIGKILL");
    return this.#gone;
  }
}

/** One way of restoring one snapshot. */
export interface Backend {
  /** The program of the virtual machine monitor, unless `cell.binary` names another. */
  readonly program: string;
  readonly args: readonly string[];
  /** The `PATH` on which it, and the programs that start it, are found. By default, the system's folders. */
  readonly path?: string;
  /** The files that the snapshot is made of. */
  readonly files: readonly string[];
  readonly needsKvm: boolean;
  /** A socket that the snapshot makes the monitor create, which an earlier one may have left behind. */
  readonly vsock?: string;
  /** Has the started monitor restore and resume the guest, and returns the way to its helper. */
  readonly restore: (monitor: Monitor) => Promise<GuestLine>;
}

/** The error for a snapshot whose guest could reach more than the helper's socket, or keep data for the next run. */
export function notSealed(what: string): MastboundError {
  const hint = "Make the snapshot again, with read-only disks, a vsock device and nothing else.";
  return new MastboundError("bad_config", `the cell's snapshot has ${what}`, hint);
}

/** The error for a monitor that did not restore the snapshot. Its output goes in the hint, which no model sees. */
export function notRestored(said: string): MastboundError {
  const hint = `Check the cell settings against the snapshot. The monitor said: ${said.trim() || "nothing"}`;
  return new MastboundError("integration_down", "the cell's snapshot could not be restored", hint);
}
