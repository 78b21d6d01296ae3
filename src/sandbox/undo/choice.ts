// Decides what an undo does with one path, without regard to other paths.

import type { RawPath } from "../../core/base/raw-paths.js";
import type { MarksOfVersion } from "../../core/files/undo-log.js";
import type { Marks } from "../../core/gate/marks.js";
import type { Change } from "./changes.js";
import { type Entry, isSame, type Omission } from "./entries.js";

/** Whether a path is put back, stays, is as it was already, or was left by the run as it found it. */
export type Choice = Restoration | Untouched | "already" | "unchanged";

/**
 * Decides one change. Unless `all` is set, someone else's edit is kept: it is left alone, or is the state to
 * restore.
 */
export function choose(
  { path, repository, first, between, after, unsure }: Change,
  now: Entry | undefined,
  all: boolean,
): Choice {
  const { entry: target, marks } = (all ? undefined : between) ?? first;
  if (isSame(target, after)) return "unchanged";
  if (isSame(target, now)) return "already";
  const isAnothers = !isSame(after, now);
  if (isAnothers && !all) return { path, why: "changed_since" };
  const since = isAnothers ? "changed_since" : between && !all ? "changed_between" : undefined;
  return { path, repository, now, target, marks, caution: unsure ? "unsure" : since };
}

/** Whether the choice is to put a path back. */
export function isRestoration(choice: Choice | undefined): choice is Restoration {
  return typeof choice === "object" && !("why" in choice);
}

/** Choices, sorted into their kinds. */
export function partOf(choices: readonly Choice[]): PlanPart {
  return {
    restorations: choices.filter(isRestoration),
    untouched: choices.filter((choice) => typeof choice === "object" && "why" in choice),
    already: choices.filter((choice) => choice === "already").length,
  };
}

/** One path to put back. Without a `target`, it is removed. */
export interface Restoration {
  readonly path: RawPath;
  readonly repository?: RawPath;
  readonly now?: Entry;
  readonly target?: Entry;
  readonly marks?: Marks;
  /** Where the target stands now, if it was not kept but only moved. */
  readonly from?: RawPath;
  /** Whether what is there now must be renamed, since no checkpoint can hold it. */
  readonly setsAside?: boolean;
  readonly caution?: "unsure" | "changed_between" | "changed_since";
}

/** A path that the run changed, and that stays as it is. */
export interface Untouched {
  readonly path: RawPath;
  readonly why:
    | "changed_since"
    | "not_kept"
    | "new_not_kept"
    | "not_empty"
    | "blocked"
    | "protected"
    | "objects_gone";
  readonly omission?: Omission;
}

/** One part of an undo plan. */
export interface PlanPart {
  readonly restorations: Restoration[];
  readonly untouched: Untouched[];
  /** How many paths are as they were already. */
  readonly already: number;
  /** The repositories that need objects back. */
  readonly lacking?: readonly RawPath[];
}

/** How to plan. */
export interface PlanOptions {
  /** Whether to go back to before the run even where someone else has changed a path. */
  readonly all: boolean;
  readonly isProtected: (path: RawPath) => boolean;
  readonly marksOf: MarksOfVersion;
}
