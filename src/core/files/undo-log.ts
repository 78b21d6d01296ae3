// The interface through which the guard uses undo, since it may not import the implementation.
import type { Marks } from "../gate/marks.js";
import type { ChangeScope } from "../gate/undo.js";

/** One call that may change the workspace. */
export interface Step {
  readonly run: string;
  /** Identifies the call within its run. */
  readonly call: string;
  readonly project: string;
  readonly agent: string;
  readonly workspace: readonly string[];
  readonly scope: ChangeScope;
  /** The places that it names, and the marks that they had before it was allowed. */
  readonly named?: { readonly places: readonly string[]; readonly marks: Marks };
  /** Whether its session has an untrusted mark. */
  readonly marked: boolean;
  /** Whether it runs only if a person approves it in the client's own prompt. A refusal there is never reported. */
  readonly prompted?: boolean;
}

/** A file as it was at some time. */
export interface FileVersion {
  readonly place: string;
  readonly size: number;
  readonly digest: string;
  readonly ctimeMs: number;
  readonly identity: { readonly dev: bigint; readonly ino: bigint; readonly birthtimeNs: bigint };
}

/** Finds the marks of a version that has just been replaced. With `byPath`, those of its path count too. */
export type MarksOfVersion = (version: FileVersion, byPath: boolean) => Promise<Marks>;

/** Keeps what acts change, so that a person can put it back. */
export interface UndoLog {
  /** Keeps a checkpoint. If it throws, the act must not happen. */
  readonly begin: (step: Step) => Promise<void>;
  /** Records what changed since the checkpoint of one of these calls. Call it before adding the call's own marks. */
  readonly finish: (run: string, calls: readonly string[], marksOf: MarksOfVersion) => Promise<void>;
}
