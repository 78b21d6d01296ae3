// Carries a plan out. It is first noted as a run of its own, so that it can be undone.
import { randomBytes } from "node:crypto";
import { mkdirSync, renameSync, rmdirSync, symlinkSync, unlinkSync } from "node:fs";
import { posix } from "node:path";
import { codeOf, messageOf } from "../../core/base/errors.js";
import { bytesOf, foldersAbove, type RawPath } from "../../core/base/raw-paths.js";
import type { MarksOfVersion } from "../../core/files/undo-log.js";
import { noteChange, noteRun } from "./changes.js";
import type { Restoration } from "./choice.js";
import { atPath, lstatOf, makeFolders, replace, setFolderMode, writeNew } from "./disk.js";
import { keepLostObjects } from "./git-objects.js";
import { gitStateOf } from "./git-state.js";
import { versionOf } from "./log.js";
import type { Plan } from "./plan.js";
import { restoreObjects, restoreState } from "./restore-git.js";
import type { Store } from "./store.js";
import { draftName, noteFinished } from "./unfinished.js";

/** The result of an undo. */
export interface Restored {
  /** The id by which it can be undone. */
  readonly id: string;
  readonly setAside: readonly { readonly from: RawPath; readonly to: RawPath }[];
  readonly failed: ReadonlyMap<RawPath, string>;
}

/** Puts back all that it can. One path that fails does not stop the others. */
export async function restore(store: Store, plan: Plan, marksOf: MarksOfVersion): Promise<Restored> {
  const id = await noteUndo(store, plan, marksOf);
  const failed = new Map<RawPath, string>();
  const attempt = (path: RawPath, work: () => void) => {
    try {
      if (!failed.has(path)) work();
    } catch (error) {
      failed.set(path, String(codeOf(error) ?? messageOf(error)));
    }
  };
  const setAside = restoreFiles(
    store,
    id,
    plan.restorations.filter((one) => !one.repository),
    attempt,
  );
  for (const repository of new Set(plan.restorations.flatMap((one) => one.repository ?? []))) {
    const own = plan.restorations.filter((one) => one.repository === repository);
    if (plan.lacking.includes(repository)) attempt(repository, () => restoreObjects(store, repository));
    if (failed.has(repository)) continue;
    // What goes comes first, since a ref cannot stand where the folder of another does.
    for (const one of own.toSorted((a, b) => Number(Boolean(a.target)) - Number(Boolean(b.target))))
      attempt(one.path, () => restoreState(store, repository, one));
    const changes = own.map(({ path, now, target }) => ({ path, before: now, after: target }));
    keepLostObjects(store, id, repository, changes, gitStateOf(store, repository, Date.now()));
  }
  if (failed.size === 0) noteFinished(store, id);
  return { id, setAside, failed };
}

async function noteUndo(store: Store, { run, restorations }: Plan, marksOf: MarksOfVersion): Promise<string> {
  const id = `u_${randomBytes(8).toString("hex")}`;
  const began = Date.now();
  noteRun(store, { ...run, id, undoes: run.id });
  for (const { path, repository, now, target, from } of restorations) {
    const marks = now?.kind === "file" && !repository ? await marksOf(versionOf(path, now), true) : undefined;
    const first = { entry: now, marks };
    noteChange(store, id, { path, repository, first, after: target, began, unfinished: true }, false);
    if (from) noteChange(store, id, { path: from, first: { entry: target }, began }, false);
  }
  store.commit();
  return id;
}

function restoreFiles(
  store: Store,
  undo: string,
  sorted: readonly Restoration[],
  attempt: (path: RawPath, work: () => void) => void,
): Restored["setAside"] {
  const setAside: { from: RawPath; to: RawPath }[] = [];
  const deepestFirst = sorted.toReversed();
  const holdsMoved = new Set(sorted.flatMap(({ from }) => (from ? foldersAbove(from) : [])));
  const clear = ({ path, now, target, setsAside }: Restoration) => {
    const [wasFolder, willBeFolder] = [now?.kind === "folder", target?.kind === "folder"];
    if (setsAside) {
      const name = `${posix.basename(path).slice(0, 200)}.set-aside-${randomBytes(4).toString("hex")}`;
      atPath(path, (pinned) => renameSync(bytesOf(pinned), bytesOf(`${posix.dirname(pinned)}/${name}`)));
      setAside.push({ from: path, to: `${posix.dirname(path)}/${name}` });
    } else if (now && (target === undefined || wasFolder !== willBeFolder)) {
      atPath(path, (pinned) => (wasFolder ? rmdirSync : unlinkSync)(bytesOf(pinned)));
    }
  };
  for (const one of deepestFirst.filter(({ path }) => !holdsMoved.has(path)))
    attempt(one.path, () => clear(one));
  for (const one of sorted) attempt(one.path, () => make(store, undo, one));
  for (const one of deepestFirst.filter(({ path }) => holdsMoved.has(path)))
    attempt(one.path, () => clear(one));
  for (const { path, target } of deepestFirst) {
    if (target?.kind === "folder")
      attempt(path, () => atPath(path, (pinned) => setFolderMode(pinned, target.mode)));
  }
  return setAside;
}

function make(store: Store, undo: string, { path, target, from }: Restoration): void {
  if (target === undefined) return;
  makeFolders(posix.dirname(path));
  atPath(path, (pinned) => {
    const put = (write: (draft: Buffer) => void) =>
      replace(pinned, write, `${posix.dirname(pinned)}/${draftName(undo, path)}`);
    if (from !== undefined) atPath(from, (source) => renameSync(bytesOf(source), bytesOf(pinned)));
    else if (target.kind === "file")
      put((draft) => writeNew(draft, store.content(target.digest), target.mode));
    else if (target.kind === "link") put((draft) => symlinkSync(bytesOf(target.target), draft));
    else if (!lstatOf(pinned)?.isDirectory()) mkdirSync(bytesOf(pinned), 0o700);
  });
}
