// What becomes of one path, whatever stands around it.
import type { Change } from "./changes.js";
import { type Entry, isSame } from "./entries.js";
import type { PlanPart, Restoration, Untouched } from "./plan.js";

/** Whether a path is put back, stays, is as it was already, or was left by the run as it found it. */
export type Choice = Restoration | Untouched | "already" | "unchanged";

/** Chooses for one change. Another's edit is kept unless `all` is given: it is left, or it is what the path goes back to. */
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
