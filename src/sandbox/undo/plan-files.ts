// The plan for files and folders. Nothing is removed or replaced that the undo's own checkpoint cannot hold.
import { posix } from "node:path";
import { foldersAbove, type RawPath, rawOf } from "../../core/base/raw-paths.js";
import { isWithin } from "../../core/gate/protected.js";
import type { Change } from "./changes.js";
import type { PlanOptions, PlanPart, Restoration } from "./choice.js";
import { type Choice, choose, isRestoration, partOf } from "./choice.js";
import { isReal, lstatOf, namesIn } from "./disk.js";
import { versionFrom } from "./files.js";
import type { DiskState } from "./present.js";

type Choices = Map<RawPath, Choice>;

/** Plans for changes that are sorted by path. */
export function planFiles(
  present: DiskState,
  changes: readonly Change[],
  workspace: readonly string[],
  options: PlanOptions,
): PlanPart {
  const roots = workspace.map(rawOf);
  const isInside = (path: RawPath) => roots.some((root) => root !== path && isWithin(root, path));
  const choices: Choices = new Map();
  for (const change of changes.filter(({ path }) => isInside(path))) {
    const { path } = change;
    const isHidden = foldersAbove(path).some((folder) => isOmitted(choices.get(folder)));
    const choice = choose(change, isHidden ? undefined : present.at(change), options.all);
    choices.set(
      path,
      isRestoration(choice) && options.isProtected(path) ? { path, why: "protected" } : choice,
    );
  }
  followMoves(choices);
  for (const one of restorationsIn(choices)) choices.set(one.path, feasible(one, choices, isInside));
  const moved = new Set(restorationsIn(choices).flatMap(({ from }) => from ?? []));
  for (const one of restorationsIn(choices).reverse())
    choices.set(one.path, withoutLoss(one, choices, moved));
  return partOf([...choices].flatMap(([path, choice]) => (moved.has(path) ? [] : [choice])));
}

/** Whether a folder will be set aside with all that is in it. */
function isOmitted(choice: Choice | undefined): boolean {
  return isRestoration(choice) && choice.now?.kind === "omitted" && choice.target !== undefined;
}

/** Plans to move back files that no checkpoint holds, if the run only moved them. */
function followMoves(choices: Choices): void {
  const lost = new Map(
    restorationsIn(choices).flatMap((one) =>
      one.target?.kind === "omitted" && !one.now ? [[one.target.version, one] as const] : [],
    ),
  );
  if (lost.size === 0) return;
  const sources = new Set<RawPath>();
  for (const { path, target } of restorationsIn(choices)) {
    const stats = target === undefined ? lstatOf(path) : undefined;
    const home = stats && lost.get(versionFrom(stats));
    if (foldersAbove(path).some((folder) => sources.has(folder))) choices.delete(path);
    else if (home) {
      choices.set(home.path, { ...home, from: path });
      sources.add(path);
    }
  }
}

/** Checks that a restoration can be done. A path can be restored only in a real folder. */
function feasible(one: Restoration, choices: Choices, isInside: (path: RawPath) => boolean): Choice {
  const { path, target, from } = one;
  if (target?.kind === "omitted" && from === undefined)
    return { path, why: "not_kept", omission: target.why };
  if (target === undefined) return one;
  let folder = posix.dirname(path);
  while (isInside(folder) && !isRestoration(choices.get(folder)) && lstatOf(folder) === undefined)
    folder = posix.dirname(folder);
  const above = choices.get(folder);
  const isFolder = isRestoration(above)
    ? above.target?.kind === "folder"
    : isReal(folder) && lstatOf(folder)?.isDirectory();
  return isFolder ? one : { path, why: "blocked" };
}

function withoutLoss(one: Restoration, choices: Choices, moved: ReadonlySet<RawPath>): Choice {
  const { path, now, target } = one;
  if (now?.kind === "omitted")
    return target ? { ...one, setsAside: true } : { path, why: "new_not_kept", omission: now.why };
  if (now?.kind !== "folder" || target?.kind === "folder") return one;
  const goes = (inner: RawPath) => {
    const choice = choices.get(inner);
    return moved.has(inner) || (isRestoration(choice) && choice.target === undefined);
  };
  if (namesIn(path)?.every((name) => goes(`${path}/${name}`))) return one;
  return target ? { ...one, setsAside: true } : { path, why: "not_empty" };
}

function restorationsIn(choices: Choices): Restoration[] {
  return [...choices.values()].filter(isRestoration);
}
