// A tool uses a path after the gate has checked it. Meanwhile a command, or a tool that moves files, could
// replace that path with a symlink out of the workspace. This lock keeps the two apart, across all sessions
// and processes that share a state folder. Each side registers itself and then looks for the other, so at
// least one sees the conflict.
import { setTimeout as sleep } from "node:timers/promises";
import { MastboundError } from "../base/errors.js";
import { type ProcessId, processId } from "../base/processes.js";
import type { CallRequest } from "../call/request.js";
import { isShell } from "../gate/capabilities.js";
import { integrationOf } from "../gate/marks.js";
import type { Ledger, Use } from "../ledger.js";
import type { ActOptions, Suspend } from "../ports.js";
import type { EffectiveGrants } from "../sessions/session-binding.js";
import {
  type ClientCall,
  type Holder,
  type Listed,
  LockFiles,
  overlaps,
  PATH_USES,
  type PathUse,
  serverOf,
} from "./lock-files.js";

const POLL = 15;

/** How long a command that could not be suspended is left to run before the next try. */
const AFTER_FAILURE = 300;

/** How long a call waits for the lock. */
export const LONGEST_WAIT = 60_000;

/**
 * A client starts the calls of one batch together, so after this many milliseconds all the batch's reads have
 * begun.
 */
const SAME_BATCH = 5000;

/** How long a running command keeps its session's other calls waiting, so that quick commands stay in order. */
const IN_ORDER_FOR = 1000;

/** A lock that stays held after the hook that took it exits. At the latest, it ends with the client's process. */
export interface Lease {
  readonly call: ClientCall;
  readonly process: ProcessId;
}

const usesPath = ({ use }: Holder) => PATH_USES.some((each) => each === use);

/** A call that reads or changes files. */
interface FileCall {
  readonly home: string;
  readonly effectiveGrants: Pick<EffectiveGrants, "grants" | "session">;
  readonly request: CallRequest;
  readonly use: Use;
  readonly lease?: Lease;
  readonly onOneMachine?: boolean;
  readonly signal?: AbortSignal;
}

type Steps<T> = (onSandbox?: ActOptions["onSandbox"]) => Promise<T>;

/**
 * Takes a call's steps under its session's lock in the ledger, and then the workspace lock. A command that lasts
 * gives the first up, since it can be suspended: by the second, or through the ledger for a call on another machine.
 */
export function underLocks<T extends object>(
  { fileLock }: Ledger,
  call: FileCall,
  steps: Steps<T>,
): Promise<T> {
  const { session } = call.effectiveGrants;
  let result: Promise<T>;
  let beside: Promise<void> | undefined;
  const runOn = (giveUp: () => void) => {
    if (call.onOneMachine || fileLock.runBeside === undefined) return giveUp();
    const ending = new AbortController();
    result.finally(() => ending.abort()).catch(() => {});
    const suspendedDuring = (work: () => Promise<void>) => whileSuspended(call, work);
    // If this fails, the command keeps the lock.
    beside = fileLock.runBeside(session, { giveUp, ended: ending.signal, suspendedDuring }).catch(() => {});
  };
  let timer: NodeJS.Timeout | undefined;
  const holding = () =>
    new Promise<void>((giveUp) => {
      result = underWorkspaceLock(call, (onSandbox) =>
        steps((suspend) => {
          onSandbox?.(suspend);
          if (onSandbox) timer = setTimeout(runOn, IN_ORDER_FOR, giveUp).unref();
        }),
      );
      const done = () => giveUp(clearTimeout(timer));
      result.then(done, done);
    });
  const use = isShell(call.request) ? "command" : call.use;
  return fileLock.take(session, use, holding).then(() => result.finally(() => beside));
}

async function whileSuspended({ home, effectiveGrants }: FileCall, work: () => Promise<void>): Promise<void> {
  const workspace = effectiveGrants.grants.flatMap((grant) => grant.workspace);
  const lock = new WorkspaceLock(home, { workspace, session: "" });
  await lock.suspendRunning();
  await work().finally(() => lock.release());
}

async function underWorkspaceLock<T extends object>(
  { home, effectiveGrants, request, use, lease, signal }: FileCall,
  steps: Steps<T>,
): Promise<T> {
  const workspace = effectiveGrants.grants.flatMap((grant) => grant.workspace);
  const own = { ...lease, workspace, session: effectiveGrants.session };
  const lock = new WorkspaceLock(home, { ...own, server: serverOf(integrationOf(request.name)) }, signal);
  if (isShell(request)) return lock.command(steps);
  // A client's editor writes plain files. Any other tool that changes files may make or move a link.
  const changes = lease && request.name.startsWith("editor.") ? "writes" : "moves";
  await lock.take(use === "reads" ? use : changes);
  return heldThrough(lock, steps, lease);
}

/**
 * Takes an unconfined command's steps, its wait for a person included, while the confined commands that were running
 * stand still. One in the background could otherwise change what a yes runs, after the person had looked at it.
 */
export async function withCommandsSuspended<T extends object>(
  {
    home,
    workspace,
    lease,
    signal,
  }: Pick<FileCall, "home" | "signal"> & Pick<Holder, "workspace"> & { readonly lease: Lease },
  steps: () => Promise<T>,
): Promise<T> {
  const lock = new WorkspaceLock(home, { ...lease, workspace, session: "" }, signal);
  await lock.suspendRunning();
  return heldThrough(lock, steps, lease);
}

/** Takes the steps, and then releases the lock. With a lease, it stays held if they end in a ticket for the caller. */
async function heldThrough<T extends object>(
  lock: WorkspaceLock,
  steps: () => Promise<T>,
  lease?: Lease,
): Promise<T> {
  let isKept = false;
  try {
    const reply = await steps();
    isKept = lease !== undefined && "ticket" in reply && reply.ticket !== undefined;
    return reply;
  } finally {
    if (!isKept) lock.release();
  }
}

/** The lock on one session's workspace, for one call. */
export class WorkspaceLock {
  readonly #files: LockFiles;
  readonly #own: Omit<Holder, "use">;
  readonly #signal: AbortSignal | undefined;
  #name?: string;
  /** The unconfined commands that began before this confined one, which may be a git hook of theirs. */
  #earlier: readonly string[] = [];

  constructor(
    home: string,
    own: Pick<Holder, "workspace" | "session" | "server"> & Partial<Lease>,
    signal?: AbortSignal,
  ) {
    this.#files = new LockFiles(home);
    this.#own = { ...own, process: own.process ?? processId(process.pid) };
    this.#signal = signal;
  }

  /** Waits until nothing can redirect a path, and keeps it so until `release`. If it throws, it holds nothing. */
  async take(use: PathUse): Promise<void> {
    const excludes = (other: Holder) => usesPath(other) && (use === "moves" || other.use === "moves");
    // A command suspends itself, and so does a server, unless the call is to that server.
    const givesWay = (other: Holder) =>
      other.use === "command" ||
      (other.use === "serves" && use !== "reads" && other.server !== this.#own.server);
    await this.#waitFor(use === "moves", () => {
      this.#say(use);
      const others = this.#others();
      // If two holders exclude each other, both would wait forever unless one releases.
      if (others.some(excludes)) this.release();
      return others.filter((other) => excludes(other) || givesWay(other));
    });
  }

  /** Waits until the commands that are running now are suspended, and keeps them so until `release`. */
  async suspendRunning(): Promise<void> {
    this.#say("unconfined");
    const running = this.#others().map(({ name }) => name);
    await this.#waitFor(false, () =>
      this.#others().filter(({ use, name }) => use === "command" && running.includes(name)),
    );
  }

  /** Runs a command once no other call is using a checked path, and suspends its sandbox whenever one is. */
  async command<T>(run: (onSandbox: ActOptions["onSandbox"]) => Promise<T>): Promise<T> {
    this.#earlier = this.#others().flatMap(({ use, name }) => (use === "unconfined" ? name : []));
    await this.#waitFor(true, () => this.#tryToRun());
    let suspend: Suspend | undefined;
    let isOver = false;
    const givingWay = async () => {
      for (; !isOver; await sleep(POLL)) {
        if (suspend === undefined || this.#stoppers().length === 0) continue;
        const resume = await suspend();
        if (resume === undefined) {
          await sleep(AFTER_FAILURE, undefined, { ref: false });
          continue;
        }
        try {
          while (!isOver && this.#tryToRun().length > 0) await sleep(POLL);
        } finally {
          resume();
        }
      }
    };
    // If this fails the command still counts as running, and file tools wait for its end.
    givingWay().catch(() => {});
    try {
      return await run((given) => {
        suspend = given;
      });
    } finally {
      isOver = true;
      this.release();
    }
  }

  release(): void {
    if (this.#name !== undefined) this.#files.remove(this.#name);
  }

  /** Lists the holders for which this command must stand still. */
  #stoppers(): Listed[] {
    const isLater = ({ use, name }: Listed) => use === "unconfined" && !this.#earlier.includes(name);
    return this.#others().filter((other) => usesPath(other) || other.use === "serves" || isLater(other));
  }

  /** Registers the command as running if nothing stops it. Returns the holders that block it. */
  #tryToRun(): Listed[] {
    let users = this.#stoppers();
    if (users.length === 0) {
      this.#say("command");
      users = this.#stoppers();
    }
    if (users.length > 0) this.#say("suspended");
    return users;
  }

  /**
   * Waits until nothing blocks. A client does not report a read that it refused, so `endsReads` expires this
   * session's reads.
   */
  async #waitFor(endsReads: boolean, inTheWay: () => Listed[]): Promise<void> {
    const since = Date.now();
    try {
      let others = inTheWay();
      const isOwnRead = ({ use, session, call }: Holder) =>
        call && use === "reads" && session === this.#own.session;
      const ownReads = endsReads ? others.filter(isOwnRead) : [];
      for (; others.length > 0; others = inTheWay()) {
        const waited = Date.now() - since;
        if (this.#signal?.aborted || waited > LONGEST_WAIT) throw busy(others);
        if (waited > SAME_BATCH) for (const { name } of ownReads) this.#files.remove(name);
        await sleep(POLL * (0.5 + Math.random()));
      }
    } catch (error) {
      this.release();
      throw error;
    }
  }

  #say(use: Holder["use"]): void {
    this.#name = this.#files.put({ ...this.#own, use }, this.#name);
  }

  #others(): Listed[] {
    return this.#files.list(this.#name).filter((other) => overlaps(other, this.#own));
  }
}

/** The error for a wait that these holders made too long. */
export function busy(others: readonly Holder[]): MastboundError {
  if (others.some(({ call }) => call)) {
    const hint = "Answer that client's prompt, or send it a new message, and try again.";
    return new MastboundError("unfinished", "a client's file tool in this workspace has not ended", hint);
  }
  return new MastboundError(
    "unfinished",
    "another call is still at work in this workspace",
    "Stop it, or wait for its end.",
  );
}
