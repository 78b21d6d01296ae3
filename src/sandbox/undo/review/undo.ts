// Undoing a run, for the command line and the console.
import { MastboundError } from "../../../core/base/errors.js";
import { type RawPath, textOf } from "../../../core/base/raw-paths.js";
import { markFiles, marksOfVersion, resetMarks } from "../../../core/files/file-marks.js";
import type { MarksOfVersion } from "../../../core/files/undo-log.js";
import { NO_MARKS } from "../../../core/gate/marks.js";
import type { Author } from "../../../store/history.js";
import type { Ledger } from "../../../store/ledger.js";
import { changingRuns, type KeptRun, keptRun, omissionsOf, undosOf } from "../changes.js";
import type { Restoration, Untouched } from "../choice.js";
import type { Omission } from "../entries.js";
import { type Plan, planUndo } from "../plan.js";
import { restore } from "../restore.js";
import { type Store, withStore } from "../store.js";
import { fileClassesIn } from "./file-classes.js";
import { FileDiffs, shownPath } from "./file-diffs.js";

/** Which run to undo, and how. */
export interface UndoRequest {
  readonly ledger: Ledger;
  readonly home: string;
  /** The id of a run or of an undo; or `last`, for the latest that changed anything. */
  readonly run: string;
  /** The config file of the only project whose runs count, if there is one. */
  readonly project?: string;
  /** Whether to put back what someone else has changed too. */
  readonly all: boolean;
}

/** One path that an undo puts back. Its lines lead from how it is now to how it will be. */
export interface UndoChange extends Pick<Restoration, "caution"> {
  readonly path: string;
  readonly action: "restore" | "revert" | "remove" | "move_back";
  readonly setting: boolean;
  readonly sets_aside: boolean;
  readonly lines: readonly string[];
}

/** What an undo would do. */
export interface UndoView {
  readonly run: string;
  readonly agent: string;
  /** If `run` is itself an undo, the run that it undid. */
  readonly undoes: string | null;
  /** The undos of this run so far. */
  readonly undone_by: readonly string[];
  readonly at: string;
  readonly workspace: readonly string[];
  readonly seal: string;
  readonly changes: readonly UndoChange[];
  readonly untouched: readonly Untouched[];
  /** The folders that its checkpoints did not look into. */
  readonly left_out: readonly { readonly path: string; readonly why: Omission }[];
}

/** The result of an undo. */
export interface Undone {
  readonly id: string;
  readonly restored: number;
  readonly set_aside: readonly { readonly from: string; readonly to: string }[];
  readonly failed: readonly { readonly path: string; readonly error: string }[];
}

/** What undoing a run would do now, or undefined if it has no checkpoint. */
export function previewUndo(request: UndoRequest): Promise<UndoView | undefined> {
  return withStore(request.home, Date.now(), async (store) => {
    const plan = await planFor(store, request);
    return plan && viewOf(store, plan);
  });
}

/** Applies the undo that was previewed under this seal. If the plan has changed since, it does nothing. */
export function applyUndo(request: UndoRequest, seal: string, author: Author): Promise<Undone> {
  const { fileMarks } = request.ledger;
  return withStore(request.home, Date.now(), async (store) => {
    const plan = await planFor(store, request);
    if (plan?.seal !== seal || plan.restorations.length === 0)
      throw new MastboundError(
        "not_answerable",
        "the files have changed since the diff was shown, so nothing was undone",
        "Look at the new diff.",
      );
    const { id: subject, project } = plan.run;
    const details = { paths: plan.restorations.length, all: request.all };
    await request.ledger.overseeing(({ history }) =>
      history.add({ ...author, at: Date.now(), action: "run.undone", subject, project, details }),
    );
    const files = plan.restorations.filter(({ repository }) => repository === undefined);
    const marked = files.filter(({ target }) => target?.kind === "file");
    // First, so that a crash leaves no file without its marks.
    for (const { path, marks } of marked)
      await markFiles(fileMarks, [{ places: [textOf(path)] }], marks ?? NO_MARKS);
    const { id, setAside, failed } = await restore(store, plan, versionMarks(request));
    const done = files.filter(({ path }) => !failed.has(path));
    await resetMarks(
      fileMarks,
      done.flatMap(({ path, target, marks = NO_MARKS }) =>
        target?.kind === "file"
          ? [{ place: textOf(path), size: target.size, digest: target.digest, marks }]
          : [],
      ),
      done.map(({ path }) => textOf(path)),
    );
    const shown = (path: RawPath) => shownPath(path, plan.run.workspace);
    return {
      id,
      restored: plan.restorations.filter(
        ({ path, repository = path }) => !failed.has(path) && !failed.has(repository),
      ).length,
      set_aside: setAside.map(({ from, to }) => ({ from: shown(from), to: shown(to) })),
      failed: [...failed].map(([path, error]) => ({ path: shown(path), error })),
    };
  });
}

async function planFor(store: Store, request: UndoRequest): Promise<Plan | undefined> {
  const { run: id, project, all } = request;
  const runs = id === "last" ? changingRuns(store) : [keptRun(store, id) ?? []].flat();
  for (const run of runs.filter((one) => project === undefined || one.project === project)) {
    const classOf = classesFor(run);
    const isProtected = (path: RawPath) => classOf(path) === "protected";
    const plan = await planUndo(store, run, { all, isProtected, marksOf: versionMarks(request) });
    if (id !== "last" || plan.restorations.length + plan.untouched.length + plan.already > 0) return plan;
  }
  return undefined;
}

function versionMarks({ ledger }: UndoRequest): MarksOfVersion {
  return (version, byPath) => marksOfVersion(ledger.fileMarks, version, byPath);
}

function classesFor({ workspace }: KeptRun) {
  return fileClassesIn(workspace);
}

function viewOf(store: Store, { run, restorations, untouched, seal }: Plan): UndoView {
  const shown = (path: RawPath) => shownPath(path, run.workspace);
  const classOf = classesFor(run);
  const isSetting = ({ path, repository }: Restoration) =>
    repository === undefined ? classOf(path) !== "ordinary" : path === `${repository}/config`;
  // What matters most comes first, so that it gets its diff however much follows.
  const ranked = restorations
    .map((one) => ({ one, setting: isSetting(one) }))
    .sort(
      (a, b) =>
        Number(b.setting) - Number(a.setting) || Number(!a.one.repository) - Number(!b.one.repository),
    );
  const diffs = new FileDiffs(store);
  const changes = ranked.map(({ one, setting }): UndoChange => {
    const { path, repository, now, target, from, caution } = one;
    const isIndex = path === `${repository}/index`;
    return {
      path: shown(path) + ((target ?? now)?.kind === "folder" ? "/" : ""),
      action: from ? "move_back" : target === undefined ? "remove" : now === undefined ? "restore" : "revert",
      setting,
      sets_aside: one.setsAside === true,
      caution,
      lines: from
        ? [`(from ${shown(from)})`]
        : isIndex
          ? ["(what the run staged or unstaged)"]
          : diffs.between(now, target).lines,
    };
  });
  return {
    run: run.id,
    agent: run.agent,
    undoes: run.undoes,
    undone_by: undosOf(store, run.id),
    at: new Date(run.at).toISOString(),
    workspace: run.workspace,
    seal,
    changes,
    untouched: untouched.map((one) => ({ ...one, path: shown(one.path) })),
    left_out: omissionsOf(store, run.id).map(({ path, why }) => ({ path: shown(path), why })),
  };
}
