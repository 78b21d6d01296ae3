// Records each run's changes: for every path, its state before the run's first change and after its last.
import type { RawPath } from "../../core/base/raw-paths.js";
import type { Marks } from "../../core/gate/marks.js";
import { type Difference, type Entry, isSame, type Omission } from "./entries.js";
import type { Store } from "./store.js";

/** A state that a path can be put back to, with the marks that it had. */
interface Version {
  readonly entry?: Entry;
  readonly marks?: Marks;
}

/** What a run did to one path. */
export interface Change extends Pick<Difference, "path" | "repository" | "after"> {
  readonly first: Version;
  /** When the call began that found the path in its `first` state. */
  readonly began: number;
  /** Its state after someone else changed it between two of the run's calls, if anyone did. */
  readonly between?: Version;
  /** Whether an act never reported its end, so that the change may be another's. */
  readonly unsure?: boolean;
  /** Whether it is an undo's, which has not made all of its changes. */
  readonly unfinished?: boolean;
}

/** A run that has a checkpoint, or an undo. */
export interface KeptRun {
  readonly id: string;
  readonly project: string;
  readonly agent: string;
  readonly workspace: readonly string[];
  /** For an undo, the run that it undid. */
  readonly undoes: string | null;
  /** When it last began or finished an act. */
  readonly at: number;
}

/** A change as the store has it. */
export interface Noted {
  readonly change: Change;
  readonly at: number;
}

/** Notes that a run is at work. */
export function noteRun(store: Store, { id, project, agent, workspace, undoes }: Omit<KeptRun, "at">): void {
  const folders = [...new Set([...(keptRun(store, id)?.workspace ?? []), ...workspace])];
  const sql =
    "insert into runs values (?, ?, ?, ?, ?, ?) on conflict do update set at = excluded.at, workspace = excluded.workspace";
  store.write(sql, id, project, agent, JSON.stringify(folders), undoes, store.now);
}

/** The run with this id. */
export function keptRun(store: Store, id: string): KeptRun | undefined {
  return runsWhere(store, "id = ?", id)[0];
}

/** The ids of a run's undos, the latest first. */
export function undosOf(store: Store, run: string): string[] {
  return runsWhere(store, "undoes = ? order by at desc", run).map(({ id }) => id);
}

/** The runs that have changed something, or may have; the latest first. */
export function changingRuns(store: Store): KeptRun[] {
  const unfinished = "select run from steps where step ->> 'prompted' is not true";
  return runsWhere(
    store,
    `id in (select run from changes) or id in (${unfinished}) order by at desc, rowid desc`,
  );
}

/** What a run has changed, by path: all, or these paths. */
export function changesOf(store: Store, run: string, paths?: readonly RawPath[]): Map<RawPath, Noted> {
  const among = paths ? "and path in (select value from json_each(?))" : "";
  const values = paths ? [run, JSON.stringify(paths)] : [run];
  const rows = store.all<{ path: RawPath; change: string; at: number }>(
    `select * from changes where run = ? ${among}`,
    ...values,
  );
  return new Map(rows.map(({ path, change, at }) => [path, { change: JSON.parse(change), at }]));
}

/**
 * Leaves out the changes that other runs' calls made and noted while this call ran, as beside a dev server. A marked
 * call's change is left only to marked runs, so that it stays among the unreviewed.
 */
export function withoutLaterRuns(
  store: Store,
  run: string,
  changes: readonly Change[],
  marked: boolean,
): Change[] {
  const began = changes[0]?.began;
  if (began === undefined) return [];
  const sql = "select change from changes where run != ? and at >= ? and marked >= ? order by at";
  const later = new Map<RawPath, Change[]>();
  for (const row of store.all<{ change: string }>(sql, run, began, Number(marked))) {
    const change: Change = JSON.parse(row.change);
    if (change.began > began) later.set(change.path, [...(later.get(change.path) ?? []), change]);
  }
  const through = (entry: Entry | undefined, next: Change) =>
    isSame(entry, next.first.entry) ? next.after : entry;
  return changes.filter(({ path, first, after }) => {
    const others = later.get(path);
    return others === undefined || !isSame(others.reduce(through, first.entry), after);
  });
}

/** Merges a new change to a path into the run's earlier change to it. */
export function followedBy(earlier: Noted | undefined, next: Change): Change {
  if (earlier === undefined) return next;
  const { between, after } = earlier.change;
  const { first: oldest, began } = next.began < earlier.change.began ? next : earlier.change;
  // A call that ends late, as a dev server does, finds the marks that the earlier change has since put on the path.
  const first = isSame(oldest.entry, earlier.change.first.entry) ? earlier.change.first : oldest;
  // Calls that overlap see each other's changes. One that never ended sees all later changes.
  const overlaps = next.began < earlier.at;
  if (overlaps && next.unsure) return { ...earlier.change, first, began };
  const isAnothers = !overlaps && !isSame(after, next.first.entry);
  return { ...next, first, began, between: isAnothers ? next.first : between };
}

/** Stores a run's change to a path. `marked` says whether its session had an untrusted mark. */
export function noteChange(store: Store, run: string, change: Change, marked: boolean): void {
  const row = [run, change.path, JSON.stringify(change), Number(marked), Date.now()];
  store.write("insert or replace into changes values (?, ?, ?, ?, ?)", ...row);
}

/** The folders that a run's checkpoints did not look into. */
export function omissionsOf(store: Store, run: string): { path: RawPath; why: Omission }[] {
  return store.all("select path, why from omissions where run = ? order by path", run);
}

function runsWhere(store: Store, condition: string, ...values: string[]): KeptRun[] {
  const rows = store.all<Omit<KeptRun, "workspace"> & { workspace: string }>(
    `select * from runs where ${condition}`,
    ...values,
  );
  return rows.map((row) => ({ ...row, workspace: JSON.parse(row.workspace) }));
}
