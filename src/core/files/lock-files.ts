// The holders of this machine's locks. Each is a file in the state folder, since each may be another process.
import { randomUUID } from "node:crypto";
import {
  closeSync,
  fstatSync,
  mkdirSync,
  openSync,
  readdirSync,
  readFileSync,
  readSync,
  renameSync,
  rmSync,
  writeFileSync,
} from "node:fs";
import { join } from "node:path";
import { codeOf } from "../base/errors.js";
import { isAlive, type ProcessId } from "../base/processes.js";
import { isWithin } from "../gate/protected.js";

/** How much of a client's transcript is searched for the end of a call. */
const TRANSCRIPT_BYTES = 4 * 1024 * 1024;

/** A call that a hooked client runs itself, after the hook has ended. */
export interface ClientCall {
  readonly conversation: string;
  readonly id: string;
  /** The subagent that makes it, if the client says. */
  readonly subagent?: string;
  /** The pattern that its client's transcript matches, past the offset `from`, once the call is over. */
  readonly ends?: { readonly file: string; readonly from: number; readonly pattern: string };
}

/** The ways to use a checked path. */
export const PATH_USES = ["reads", "writes", "moves"] as const;
export type PathUse = (typeof PATH_USES)[number];

/** One holder of a lock. */
export interface Holder {
  /**
   * `moves` and `command` may redirect another call's path.
   * `unconfined` may run what the workspace holds, outside the sandbox. `serves` is a server that may load its
   * code from there. `alone` holds something other than a workspace, which its `session` names.
   */
  readonly use: PathUse | "command" | "suspended" | "unconfined" | "delegates" | "serves" | "alone";
  readonly workspace: readonly string[];
  readonly session: string;
  /** The lock is released when this process ends. */
  readonly process: ProcessId;
  /** It is kept until this time too, for a process that others cannot see, as in another container. */
  readonly lasts?: { readonly until: number; readonly seenFrom: string };
  readonly call?: ClientCall;
  /** The server that it is, or that it calls. */
  readonly server?: string;
}

/** Names this process's server for an integration. */
export const serverOf = (integration = "") => `${process.pid}:${integration}`;

/** Whether two workspaces share a folder. */
export function overlaps(one: Pick<Holder, "workspace">, other: Pick<Holder, "workspace">): boolean {
  return one.workspace.some((a) => other.workspace.some((b) => isWithin(a, b) || isWithin(b, a)));
}

/** A holder, with the name of its file. */
export type Listed = Holder & { readonly name: string };

/** The folder of holders. */
export class LockFiles {
  readonly #folder: string;

  constructor(home: string) {
    this.#folder = join(home, "locks");
  }

  /** Adds a holder, or replaces the one of that name, in one step. Gives the name. */
  put(holder: Holder, name = `${Date.now()}-${randomUUID()}.json`): string {
    const file = join(this.#folder, name);
    mkdirSync(this.#folder, { recursive: true, mode: 0o700 });
    writeFileSync(`${file}.new`, JSON.stringify(holder));
    renameSync(`${file}.new`, file);
    return name;
  }

  remove(name: string): void {
    rmSync(join(this.#folder, name), { force: true });
  }

  /** Returns when the oldest command in a workspace began, or the present time if there is none. */
  commandsSince(workspace: readonly string[]): number {
    const now = Date.now();
    const commands = this.list().filter(
      (other) => (other.use === "command" || other.use === "suspended") && overlaps(other, { workspace }),
    );
    return Math.min(now, ...commands.map(({ name }) => Number.parseInt(name, 10)));
  }

  /** Lists the holders, oldest first, and removes those whose process or call has ended. */
  list(except?: string): Listed[] {
    const names = unlessGone(() => readdirSync(this.#folder)) ?? [];
    return names
      .filter((name) => name !== except && name.endsWith(".json"))
      .sort()
      .flatMap((name) => {
        const text = unlessGone(() => readFileSync(join(this.#folder, name), "utf8"));
        // A power cut can leave a file empty.
        const holder: Holder | undefined = text ? JSON.parse(text) : undefined;
        const isHeld = holder && (isAlive(holder.process) || Date.now() < (holder.lasts?.until ?? 0));
        if (isHeld && !hasEnded(holder.call)) return { ...holder, name };
        this.remove(name);
        return [];
      });
  }
}

function hasEnded(call: ClientCall | undefined): boolean {
  if (call?.ends === undefined) return false;
  const { file, from, pattern } = call.ends;
  const fd = unlessGone(() => openSync(file, "r"));
  if (fd === undefined) return false;
  try {
    const added = Buffer.alloc(Math.max(0, Math.min(fstatSync(fd).size - from, TRANSCRIPT_BYTES)));
    readSync(fd, added, 0, added.length, from);
    return new RegExp(pattern).test(added.toString("latin1"));
  } finally {
    closeSync(fd);
  }
}

function unlessGone<T>(read: () => T): T | undefined {
  try {
    return read();
  } catch (error) {
    if (codeOf(error) === "ENOENT") return undefined;
    throw error;
  }
}
