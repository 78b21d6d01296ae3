import type { Server } from "node:net";
import type { Readable, Writable } from "node:stream";
import type { Suspend } from "../../core/ports.js";
import type { Scan } from "../scan/scan.js";
import type { Survey } from "../workspace/survey.js";
import type { SetAside } from "../workspace/sweep.js";

/** What a program may use up. */
export interface Limits {
  /** Milliseconds. Left out, it runs until it is stopped. */
  readonly time?: number;
  /** Bytes, for all its processes together. */
  readonly memory: number;
  /** Processes and threads at one time. */
  readonly processes: number;
  /** Bytes of standard output and error together. Left out, the reader must bound what it keeps. */
  readonly output?: number;
}

/** A file or folder that a program sees at another path. No program may be able to move `from`. */
interface StandIn {
  readonly from: string;
  readonly at: string;
  readonly writable: boolean;
}

/** What is mounted last, over whatever else is there, and the variables that lead a program to it. */
export interface StandIns {
  readonly mounts: readonly StandIn[];
  readonly env: Readonly<Record<string, string>>;
  /** Called when the program has ended, while the sandbox's own folder is still there. */
  readonly finish?: () => Promise<void>;
}

/**
 * Starts a server of Mastbound's own for one command. `server` emits each connection that is made to `origin`, whose
 * port differs between commands. Returns the variables that lead the command there, and what ends its connections.
 */
export type Service = (
  server: Server,
  origin: string,
) => { readonly env: Readonly<Record<string, string>>; readonly close: () => void | Promise<void> };

/** A command, and all that it is given. Paths are absolute and real, and are the same inside as outside. */
export interface Confinement {
  readonly command: readonly string[];
  readonly cwd: string;
  /** Folders that it may change, apart from the protected and settings files in them. */
  readonly writable: readonly string[];
  /** Folders and files that it may read, besides the system's. */
  readonly readable: readonly string[];
  /** As `readable`, but trusted like the system's programs, so they are not searched for pipes and sockets. */
  readonly toolchains?: readonly string[];
  /** The state folder. It is hidden, and sandboxes that share a workspace find each other there. */
  readonly home?: string;
  /** What else it may not even read, wherever that lies. */
  readonly hidden: readonly string[];
  /** What is protected besides the gate's fixed names. It need not exist. */
  readonly inUse: readonly string[];
  /** Whether it is one command, and no server or agent that runs on while the person works. */
  readonly brief?: boolean;
  /** The scan that undo uses too, and when the call began, by `performance.now`. A pass since then is not repeated. */
  readonly shared?: { readonly scan: Scan; readonly since: number };
  /** Builds extra mounts from the surveyed workspace and the sandbox's own folder, which survives a crash. */
  readonly standIns?: (survey: Survey, folder: string) => StandIns | undefined;
  /** Its environment, besides PATH, HOME and LANG. */
  readonly env?: Readonly<Record<string, string>>;
  readonly limits: Limits;
  /** Whether it gets a socket, which it reaches at `SOCKET_ORIGIN`. It has no other way out. */
  readonly socket?: boolean;
  /**
   * Commands with the same `id` share /tmp, a home and a loopback, and so must share their marks. Only they can use Unix sockets. It needs `home`. A
   * command with a `socket` has a loopback of its own and no services, since the others could use its way out.
   */
  readonly conversation?: { readonly id: string; readonly services?: readonly Service[] };
}

/** How a program ended. By then all its processes are gone, and the workspace is swept. */
export interface ProgramExit {
  /** Its exit status; 128 and the signal's number if one killed it; 127 if there is no such command. */
  readonly status: number;
  /** Why it was stopped, if it was. Past the limit on processes it is not stopped: it cannot start more. */
  readonly stopped?: "time" | "memory" | "output" | "asked" | "settings_changed" | "settings_made";
  readonly setAside: readonly SetAside[];
  /** Whether anything on its conversation's loopback tried to reach the network while it ran. */
  readonly triedNetwork?: boolean;
  /** The files and new folders that changed while it ran, whoever changed them. It looks at each file, so ask only if need be. */
  readonly changed: () => string[];
}

/** A program that is running. Both its outputs must be read, or it will wait. */
export interface Confined {
  readonly stdin: Writable;
  readonly stdout: Readable;
  readonly stderr: Readable;
  /** Emits `connection` for each that the program makes to `SOCKET_ORIGIN`. Listen at once. It closes at the end. */
  readonly socket?: Server;
  /** The sandbox's first process, from which all the others descend. */
  readonly pid: number;
  readonly ended: Promise<ProgramExit>;
  readonly suspend: Suspend;
  /** Takes the list of files set aside so far. The program loses access to them, and its final report omits them. */
  readonly takeSetAside: () => readonly SetAside[];
  /** Kills it, with all that it started. */
  readonly stop: () => void;
}
