import { setImmediate as nextTurn, setTimeout as sleep } from "node:timers/promises";
import type { Kysely } from "kysely";
import { parseJson } from "../../core/base/json-text.js";
import type { Run } from "../../core/chain/rows.js";
import type { Backend } from "../backend.js";
import type { Tables } from "../tables.js";
import { type Activity, noActivity } from "./activity.js";
import { indexBatch, unindexedRuns } from "./catch-up.js";
import { matchingRuns, type RunQuery } from "./query.js";

const PAGE = 200;

/** How much catching up may do. */
export interface Pace {
  /** It stops once this fires. */
  readonly signal?: AbortSignal;
  /** How long it rests after a batch, as a multiple of the batch's time. Calls of other processes get the lock then. */
  readonly rest: number;
}

/** The index of what runs did. It is made from their records after the fact, so it can be behind until it is caught up. */
export class RunIndex {
  readonly #db: Kysely<Tables>;
  readonly #backend: Backend;

  constructor(db: Kysely<Tables>, backend: Backend) {
    this.#db = db;
    this.#backend = backend;
  }

  /** Indexes the records that are new, the newest runs first. Returns false if it was stopped before it had them all. */
  async catchUp({ signal, rest }: Pace): Promise<boolean> {
    if (!(await unindexedRuns(this.#db).select("id").orderBy("started_at").limit(1).executeTakeFirst()))
      return true;
    while (!signal?.aborted) {
      const start = performance.now();
      if (await this.#db.transaction().execute((db) => this.#indexBatch(db))) return true;
      await sleep((performance.now() - start) * rest, undefined, { signal }).catch(() => {});
    }
    return false;
  }

  /** Returns the newest runs that match, each with what it did as far as that is indexed. */
  async find(query: RunQuery, limit: number): Promise<{ run: Run; activity: Activity }[]> {
    const runs = await matchingRuns(this.#db, query, limit);
    const stored = new Map<string, Activity>();
    for (let at = 0; at < runs.length; at += PAGE) {
      const ids = runs.slice(at, at + PAGE).map(({ id }) => id);
      const rows = await this.#db.selectFrom("run_activity").selectAll().where("run", "in", ids).execute();
      for (const { run, activity } of rows) stored.set(run, parseJson(activity));
    }
    return runs.map((run) => ({ run, activity: stored.get(run.id) ?? noActivity() }));
  }

  /** Yields the activity of a project's runs, or one owner's, that have a record from this time on. */
  async *activeSince(
    { project, owner }: { project: string; owner?: string },
    since: number,
  ): AsyncGenerator<Activity> {
    const pages = this.#db
      .selectFrom("run_activity")
      .innerJoin("runs", "runs.id", "run_activity.run")
      .select(["run", "active_at", "activity", "project", "owner"])
      .orderBy("active_at")
      .orderBy("run")
      .limit(PAGE);
    // A run that goes on meanwhile moves to the end, and would be met twice.
    const seen = new Set<string>();
    for (let after = { active_at: since, run: "" }; ; await nextTurn()) {
      const rows = await pages
        .where((row) => row(row.refTuple("active_at", "run"), ">", row.tuple(after.active_at, after.run)))
        .execute();
      for (const row of rows) {
        if (row.project !== project || row.owner !== (owner ?? row.owner) || seen.has(row.run)) continue;
        seen.add(row.run);
        yield JSON.parse(row.activity);
      }
      const last = rows[PAGE - 1];
      if (last === undefined) return;
      after = last;
    }
  }

  /** It does not wait for the disk, since whatever a crash loses is indexed again. */
  async #indexBatch(db: Kysely<Tables>): Promise<boolean> {
    const isLast = await indexBatch(db, this.#backend.locksRows);
    await this.#backend.deferSync(db, false);
    return isLast;
  }
}
