// What an undo would do. It puts back what the run changed, and leaves alone what anyone has changed since.

import { digestOf } from "../../core/base/digest.js";
import type { RawPath } from "../../core/base/raw-paths.js";
import type { MarksOfVersion } from "../../core/files/undo-log.js";
import { type Change, changesOf, followedBy, type KeptRun } from "./changes.js";
import type { PlanOptions, PlanPart, Restoration } from "./choice.js";
import { essenceOf } from "./entries.js";
import { UNDO_LIMITS } from "./limits.js";
import { changesSince, openSteps } from "./log.js";
import { planFiles } from "./plan-files.js";
import { planRepository } from "./plan-git.js";
import { DiskState } from "./present.js";
import type { Store } from "./store.js";
import { withLeftovers } from "./unfinished.js";

/** All that an undo would do. `seal` changes if any of it does. */
export interface Plan extends Required<PlanPart> {
  readonly run: KeptRun;
  readonly seal: string;
}

/** Works out what undoing a run would do now. It changes nothing in the workspace. */
export async function planUndo(store: Store, run: KeptRun, options: PlanOptions): Promise<Plan> {
  const present = new DiskState(store);
  const changes = withLeftovers(store, present, run.id, await allChanges(store, run, options.marksOf));
  changes.sort((a, b) => (a.path < b.path ? -1 : 1));
  const within = (repository?: RawPath) => changes.filter((change) => change.repository === repository);
  const repositories = new Set(changes.flatMap(({ repository }) => repository ?? []));
  const parts = [
    planFiles(present, within(undefined), run.workspace, options),
    ...[...repositories].map((path) => planRepository(store, present, path, within(path), options.all)),
  ];
  store.commit();
  const restorations = parts.flatMap((part) => part.restorations);
  return {
    run,
    restorations,
    untouched: parts.flatMap((part) => part.untouched),
    already: parts.reduce((sum, part) => sum + part.already, 0),
    lacking: parts.flatMap((part) => part.lacking ?? []),
    seal: digestOf(restorations.map(sealed)),
  };
}

/** What the seal covers of one restoration. The index's content is left out, since any `git status` may rewrite it. */
function sealed({ path, repository, now, target, from = "" }: Restoration): string[] {
  return path === `${repository}/index` ? [path] : [path, essenceOf(now), essenceOf(target), from];
}

/** Lists a run's changes. For a call that was killed, everything that differs from its checkpoint may be its doing. */
async function allChanges(store: Store, run: KeptRun, marksOf: MarksOfVersion): Promise<Change[]> {
  const noted = changesOf(store, run.id);
  for (const open of openSteps(store, run.id).filter(({ step }) => !step.prompted)) {
    for (const next of (await changesSince(store, open, UNDO_LIMITS, marksOf)).changes) {
      const change = followedBy(noted.get(next.path), { ...next, unsure: true });
      noted.set(next.path, { change, at: Date.now() });
    }
  }
  return [...noted.values()].map(({ change }) => change);
}
