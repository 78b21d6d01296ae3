import type { Change, SealedDocument } from "./base/documents.js";
import type { Secrets } from "./chain/redaction.js";
import type { Call } from "./gate/call.js";
import type { Capability } from "./gate/capabilities.js";
import type { Grant, Grants } from "./gate/grant.js";
import type { Json, JsonObject } from "./gate/json.js";
import type { Label } from "./gate/label.js";
import type { Marks } from "./gate/marks.js";
import type { Principal } from "./gate/state.js";
import type { FileMarks } from "./ledger.js";

/**
 * What the core needs of a person's files, for one agent. The host's own policy holds more. It is the `P` of
 * the types below: the core hands a port the exact policy that the call was decided by.
 */
export interface Policy {
  readonly project: Project;
  readonly agent: {
    readonly grant: Grant;
    /** The declaration's file, and the real places of a program's own code. */
    readonly file: string;
    readonly files: readonly string[];
    readonly declaration: {
      readonly id?: string;
      readonly approvals: { readonly expires: number; readonly approvers: readonly string[] };
    };
  };
}

/** Returns the policy as the files stand now. It throws while they hold a mistake, so that nothing is allowed. */
export type CurrentPolicy<P extends Policy = Policy> = () => P;

/** What the agents of one config file share. */
export interface Project {
  /** The config file. Sessions belong to this path. */
  readonly file: string;
  readonly folder: string;
  readonly workspace: readonly string[];
  readonly labels: ReadonlyMap<string, Label>;
  readonly secrets: Secrets;
  readonly integrations: ReadonlyMap<string, Integration>;
  readonly lock: Readonly<Record<string, Pin>>;
  readonly settings: {
    /** Groups of tools that the caller runs itself. */
    readonly functions: Readonly<Record<string, { readonly host: string }>>;
    readonly approvals: { readonly wait: number };
    readonly quotas: { readonly refusals: number };
  };
  /** The files that it runs on, which no tool may change. */
  readonly inUse: () => readonly string[];
}

/** An MCP server that the config names. */
export interface Integration {
  readonly name: string;
  /** Unknown only while its URL needs a variable that is not set. */
  readonly host?: string;
  /** A digest of its command or URL, as written. The lock file pins it. */
  readonly source: string;
  /** The folder against which its tools' relative paths are read. */
  readonly base: string;
  /** Finds the folders that its arguments and variables name. It may read a relative path against any of them. */
  readonly roots: () => readonly string[];
  /** Whether Mastbound starts it, as a command. */
  readonly isCommand: boolean;
  /** Whether its `file:` URIs name this machine's files. */
  readonly runsHere: boolean;
  /** Whether it runs in the sandbox. */
  readonly isConfined: boolean;
}

/** The definitions of one integration as a person approved them, and the `source` that they came from. */
export interface Pin {
  readonly source: string;
  readonly tools?: Readonly<Record<string, JsonObject>>;
  readonly prompts?: Readonly<Record<string, JsonObject>>;
  readonly resources?: Readonly<Record<string, JsonObject>>;
}

/** How a tool call ended. */
export type Outcome =
  /**
   * The tool answered; this includes an MCP result with `isError`. Once its text is fenced, `untrusted` names
   * the source. `read` lists the pages or URLs that a built-in operation discovered only while it ran.
   */
  | {
      readonly kind: "result";
      readonly result: JsonObject;
      readonly untrusted?: string;
      readonly read?: readonly string[];
    }
  /** The server refused the request, in its own words. */
  | { readonly kind: "error"; readonly code: number; readonly message: string; readonly data?: Json }
  /**
   * No answer came, so the tool may have run, unless `undone` says that it changed nothing. `reason` is our
   * own text.
   */
  | { readonly kind: "lost"; readonly reason: string; readonly undone?: boolean };

/** Builds a result that holds one text. */
export function textOutcome(text: string, isError = false, read?: readonly string[]): Outcome {
  return {
    kind: "result",
    ...(read && { read }),
    result: { content: [{ type: "text", text }], ...(isError && { isError }) },
  };
}

/** How far a long call has come. */
export interface Progress {
  readonly progress: number;
  readonly total?: number;
  readonly message?: string;
}

/** The limits and callbacks for running one call. */
export interface ActOptions {
  readonly timeout: number;
  readonly signal?: AbortSignal;
  readonly onProgress?: (progress: Progress) => void;
  /** Asks the gate whether the call may go on to another URL. */
  readonly follows?: (url: string) => boolean;
  /** Called once it has ended, while the files that it changed still have only their earlier marks. */
  readonly beforeMarking?: () => Promise<void>;
  /** Submits another call of the same operation to the gate. Returns undefined if it was allowed and recorded. */
  readonly submit?: (
    args: JsonObject,
    prepared: Prepared,
  ) => Promise<{ readonly reason: string; readonly approval?: string } | undefined>;
  /** Told how to suspend the call's sandbox, once that has started. */
  readonly onSandbox?: (suspend: Suspend) => void;
}

/** Suspends everything in a sandbox. Returns the function that resumes it, or undefined if it could not suspend. */
export type Suspend = () => Promise<(() => void) | undefined>;

/** One tool of a server that is running. */
export interface LiveTool {
  /** Its definition as the server gives it now, if it still has the tool. */
  readonly definition?: JsonObject;
  /** Whether its server could load a file at this real path as code. */
  readonly loads?: (place: string) => boolean;
  /** Calls the tool, and never one with another definition. It does not throw. */
  readonly act: (args: JsonObject, options: ActOptions) => Promise<Outcome>;
}

/** The guard's interface to the integrations. */
export interface Toolbox<P extends Policy> {
  /** Starts the server if need be. What it throws is shown to the model, so it quotes nothing of the server's. */
  readonly reach: (
    project: P["project"],
    integration: Integration,
    tool: string,
    args: JsonObject,
  ) => Promise<LiveTool>;
}

/** The run that stores something, and the marks that the stored item must keep. */
export interface Writer {
  readonly run: string;
  readonly marks: Marks;
}

/** The context of a call to a built-in operation. */
export interface CallContext<P extends Policy> {
  readonly policy: P;
  readonly grants: Grants;
  readonly session: string;
  readonly owner: string;
  readonly starter: Principal;
  /** The state folder. */
  readonly home: string;
  readonly now: number;
  readonly fileMarks: FileMarks;
  /** Lists the files that are protected in addition to the gate's fixed names. */
  readonly inUse: () => readonly string[];
}

/** A built-in operation that has read its store and is ready to run. It acts only on the state that it read. */
export interface Prepared {
  /** What the gate is told. */
  readonly facts: Pick<
    Call,
    "ref" | "pages" | "missing" | "inherited" | "element" | "steps" | "proposes" | "newPackages"
  >;
  /** Files that it reads, whose marks pass to the session. */
  readonly reads?: readonly string[];
  /** Folders in which it may change any file; and, once it has acted, the files that changed, if that is known. */
  readonly writes?: {
    readonly folders: readonly string[];
    readonly changed: () => readonly string[] | undefined;
    /** The marks of what it took in from elsewhere while it ran. */
    readonly heard?: () => Marks | undefined;
  };
  readonly documents?: readonly SealedDocument[];
  readonly change?: Change;
  /** Why it cannot be done, whatever the gate decides. It quotes no untrusted text. */
  readonly fault?: string;
  /**
   * Returns the text for the model, or a whole outcome. What it throws is shown to the model too, if it is a
   * `MastboundError`.
   */
  readonly act: (writer: Writer, options: ActOptions) => Promise<string | Outcome>;
}

/** Prepares a built-in operation. This is the guard's interface to Mastbound's own stores. */
export type BuiltIns<P extends Policy> = (
  name: Capability,
  args: JsonObject,
  context: CallContext<P>,
) => Promise<Prepared>;
