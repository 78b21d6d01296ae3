// A server can load a file at any time, long after its pin was checked. So a server with code in the workspace never
// runs while an agent can write there: it is suspended first, and its pin is checked again before it goes on.
import { setTimeout as sleep } from "node:timers/promises";
import type { Launch } from "../../../config/integration.js";
import { processId } from "../../../core/base/processes.js";
import { type Holder, LockFiles, overlaps, serverOf } from "../../../core/files/lock-files.js";
import { busy, LONGEST_WAIT } from "../../../core/files/workspace-lock.js";
import type { Family } from "../child.js";
import { NotSent, SessionLost } from "../failures.js";
import type { StartSite } from "./inputs.js";
import type { Start } from "./start.js";

const POLL = 20;
/** How long a server that is answering keeps writers waiting, and how long it then gives way to them. */
const TURN = 2000;
/** An idle server goes on once nothing has written for this long, or for ten times as long as its check takes. */
const QUIET = 1000;

/** The holders that write to the workspace, or are waiting to. */
const WRITERS: readonly Holder["use"][] = ["writes", "moves", "command", "suspended"];

/** Returns the lock for a start, unless it takes nothing from the workspace. `check` throws if its code has changed. */
export function lockFor(
  name: string,
  site: StartSite,
  start: Start,
  check: () => Start,
): ServerLock | undefined {
  const hasCode = Object.keys(start.code).length > 0;
  return hasCode || start.looksInside ? new ServerLock(name, site, check, hasCode) : undefined;
}

/** The workspace lock of one process of a server. It runs only while it holds the lock. */
export class ServerLock {
  readonly #files: LockFiles;
  readonly #check: () => Start;
  /** Without code in the workspace, it needs the lock only while its launcher looks for settings. */
  readonly #hasCode: boolean;
  #own: Holder;
  #name?: string;
  #state: "new" | "starting" | "running" | "suspended" | "ended" = "new";
  /** When it was last suspended or resumed, and when it last saw a writer. */
  #since = 0;
  #writtenAt = 0;
  #quiet = QUIET;
  /** How many requests are waiting for it to resume, and how many it is answering. */
  #waiting = 0;
  #answering = 0;
  #family?: Family;
  #close?: () => void;
  #watcher?: NodeJS.Timeout;
  #failure?: unknown;

  constructor(name: string, { home, workspace }: StartSite, check: () => Start, hasCode: boolean) {
    this.#files = new LockFiles(home);
    this.#check = check;
    this.#hasCode = hasCode;
    this.#own = {
      use: "serves",
      server: serverOf(name),
      workspace,
      session: "",
      process: processId(process.pid),
    };
  }

  /** Checks the code and starts it. Writers wait until it has answered, since a start may build what is pinned. */
  async starting(open: (launch: Launch) => Promise<void>): Promise<void> {
    try {
      await this.#until(() => this.#tryToTake());
      this.#state = "starting";
      await open(this.#check().launch());
    } catch (error) {
      if (this.#close === undefined) this.release();
      throw error;
    }
    if (!this.#hasCode) return this.release();
    if (this.#state !== "starting") return;
    this.#enter("running");
    this.#watcher = setInterval(() => this.#orKill(() => this.#step()), POLL).unref();
  }

  /** Names the started processes, and what closes their connection. */
  watch(family: Family | undefined, close: () => void): void {
    this.#family = family;
    this.#close = close;
    // If we are killed, the server takes a moment to end.
    if (family) this.#own = { ...this.#own, process: processId(family.reaper) };
    if (this.#name !== undefined) this.#files.put(this.#own, this.#name);
  }

  /** Sends a request, once the server runs. */
  async serving<T>(send: () => Promise<T>, signal?: AbortSignal): Promise<T> {
    if (!this.#hasCode) return send();
    this.#waiting += 1;
    try {
      await this.#until(() => this.#state === "running", signal);
    } catch (error) {
      throw error instanceof SessionLost || !(error instanceof Error)
        ? error
        : new NotSent(error.message, "Try again.");
    } finally {
      this.#waiting -= 1;
    }
    this.#answering += 1;
    try {
      return await send();
    } catch (error) {
      throw this.#failure ?? error;
    } finally {
      this.#answering -= 1;
    }
  }

  /** Lets a suspended server end by itself if it can go on now, and otherwise kills it. */
  beforeStop(): void {
    clearInterval(this.#watcher);
    if (this.#state === "suspended") this.#orKill(() => this.#tryToResume());
    if (this.#state === "suspended") this.#family?.signal("SIGKILL");
    this.#state = "ended";
  }

  /** Frees the lock, for a server that has stopped or is suspended. */
  release(): void {
    if (this.#name !== undefined) this.#files.remove(this.#name);
    this.#name = undefined;
  }

  #step(): void {
    const now = performance.now();
    const isWritten = this.#writers().length > 0;
    const isTurnOver = now - this.#since > TURN;
    const isWanted = this.#waiting + this.#answering > 0;
    if (isWritten) this.#writtenAt = now;
    if (this.#state === "running") {
      if (isWritten && (!isWanted || isTurnOver)) this.#suspend();
    } else if (
      this.#answering > 0 ? !isWritten || isTurnOver : isWanted || now - this.#writtenAt > this.#quiet
    )
      this.#tryToResume();
    else this.release();
  }

  #suspend(): void {
    if (this.#family === undefined) {
      // Windows cannot suspend a process, so an idle server is stopped, and its next call starts it again.
      if (this.#waiting + this.#answering === 0) this.#close?.();
      return;
    }
    this.#family.signal("SIGSTOP");
    this.#enter("suspended");
    this.release();
  }

  #tryToResume(): void {
    if (!this.#tryToTake()) return;
    const before = performance.now();
    this.#check();
    this.#quiet = Math.max(QUIET, 10 * (performance.now() - before));
    this.#family?.signal("SIGCONT");
    this.#enter("running");
  }

  /** Registers the server, and returns whether nothing writes now. Commands suspend themselves when they see it. */
  #tryToTake(): boolean {
    const isEdited = (writers: Holder[]) => writers.some(({ use }) => use === "writes" || use === "moves");
    if (!isEdited(this.#writers())) this.#name ??= this.#files.put(this.#own);
    const writers = this.#writers();
    if (isEdited(writers)) this.release();
    return this.#name !== undefined && writers.every(({ use }) => use === "suspended");
  }

  /** Lists the writers, but for a call that this server carries out itself. */
  #writers(): Holder[] {
    return this.#files
      .list(this.#name)
      .filter(
        (other) =>
          WRITERS.includes(other.use) && other.server !== this.#own.server && overlaps(other, this.#own),
      );
  }

  async #until(isReady: () => boolean, signal?: AbortSignal): Promise<void> {
    for (const since = performance.now(); ; await sleep(POLL)) {
      if (this.#state === "ended") throw this.#failure ?? new SessionLost("it had stopped");
      if (isReady()) return;
      if (signal?.aborted || performance.now() - since > LONGEST_WAIT) throw busy(this.#writers());
    }
  }

  /** A server whose code is in doubt gets no signal that it could handle. */
  #orKill(work: () => unknown): void {
    try {
      work();
    } catch (error) {
      this.#failure = error;
      this.#state = "ended";
      this.#family?.signal("SIGKILL");
      this.#close?.();
    }
  }

  #enter(state: "running" | "suspended"): void {
    this.#state = state;
    this.#since = performance.now();
  }
}
