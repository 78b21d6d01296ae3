// In the sandbox every `.git` is read-only, and `git` is a shim. For a command that writes, the shim asks
// Mastbound for a stand-in (a writable copy of `.git`), runs the real git on it, and asks Mastbound to apply
// the result to the real repository ("take it back"). Mastbound trusts nothing that the shim sends.
import type { RawPath } from "../../core/base/raw-paths.js";
import type { Protection } from "../workspace/protection.js";

/** Where a sandbox finds what Mastbound gives it, read-only: the shim, and the replies. */
export const GIVEN = "/run/mastbound/given";

/** Where it finds the stand-ins, each in the folder of its transaction, and where it leaves requests. */
export const WORK = "/run/mastbound/git";

/** The real git, whose own place the shim has taken. */
export const REAL_GIT = "/run/mastbound/real/git";

/** In a transaction's folder: the one that holds its stand-in `.git`, and the one that holds a copy of the work tree. */
export const [STAND_IN, COPY] = ["stand-in", "copy"];

/** What the shim is told at the start, in `GIVEN/setup.json`. */
export interface Setup extends Pick<Protection, "writable" | "named" | "configs"> {
  /** The top folders of the person's repositories. */
  readonly repositories: readonly string[];
  /** The folder in which the shim stands as `git`. */
  readonly bin: string;
}

/** What the shim asks. `transaction` is a name of its choice. */
export type GitRequest =
  /** `locks`: whether the command may change the index, so that others must wait for it. */
  | {
      readonly op: "begin";
      readonly transaction: string;
      readonly repository: string;
      readonly locks: boolean;
    }
  | {
      readonly op: "end";
      readonly transaction: string;
      /** The command line, for a card. */
      readonly command: string;
      /** Given if it ran on the copy: the guarded paths that it changed there, from the top. */
      readonly settings?: readonly RawPath[];
      /** Whether it may have changed real files, so that its refs and index must be taken back in any case. */
      readonly changedFiles: boolean;
    }
  | { readonly op: "drop"; readonly transaction: string }
  /** For empty folders that the sandbox cannot remove, since settings files stood in them. */
  | { readonly op: "remove"; readonly folders: readonly RawPath[] };

/** `approved`: a person has just said yes to its settings, and it may ask to end again. */
export type GitReply =
  { readonly kind: "done" | "approved" } | { readonly kind: "failed"; readonly reason: string };

/** Why a git command's changes were not applied to the real repository. The message is for whoever ran it. */
export class NotTakenBack extends Error {}

/** What a git command is told that cannot work on a stand-in. */
export const NEEDS_OWN_SHELL =
  "cannot be done in the sandbox, so nothing was changed. It needs the unconfined shell";
