// Brings the index up to date, outside any call, in transactions that are short enough for calls to wait behind.
import type { Kysely } from "kysely";
import { sql } from "kysely";
import { parseJson } from "../../core/base/json-text.js";
import { Outage } from "../../core/base/outage.js";
import { takeLock } from "../locks.js";
import { LedgerReader } from "../reader.js";
import { runFrom } from "../rows.js";
import type { Tables } from "../tables.js";
import { type Activity, absorb, noActivity } from "./activity.js";

const BATCH_RUNS = 40;
const BATCH_RECORDS = 200;
const BATCH_TERMS = 1000;
const INSERTED_AT_ONCE = 100;

/** The runs that have records which the index lacks. The literal lets SQLite use the partial index. */
export function unindexedRuns(db: Kysely<Tables>) {
  return db.selectFrom("runs").where("indexed", "=", sql.lit(0));
}

/** Indexes some records of the newest runs that need it, in the caller's transaction. Returns whether none are left. */
export async function indexBatch(db: Kysely<Tables>, locksRows: boolean): Promise<boolean> {
  await takeLock(db, "run index");
  const runs = await unindexedRuns(db)
    .selectAll()
    .orderBy("started_at", "desc")
    .limit(BATCH_RUNS)
    // This holds off pruning, which would miss the new rows, but no call.
    .$if(locksRows, (query) => query.forKeyShare().skipLocked())
    .execute();
  const batch = new Batch(db);
  const finished: Tables["runs"][] = [];
  for (const run of runs) {
    if (!(await batch.add(run))) break;
    finished.push(run);
  }
  await batch.write();
  if (finished.length > 0) {
    const unchanged = db
      .selectFrom("runs")
      .select("id")
      .where((row) => row.or(finished.map(({ id, records }) => row.and({ id, records }))))
      // A run that a call has locked is about to change.
      .$if(locksRows, (query) => query.forNoKeyUpdate().skipLocked());
    await db.updateTable("runs").set({ indexed: 1 }).where("id", "in", unchanged).execute();
  }
  return runs.length < BATCH_RUNS && finished.length === runs.length;
}

/** The rows that one transaction adds. */
class Batch {
  readonly #db: Kysely<Tables>;
  readonly #terms = new Map<string, Tables["run_terms"]>();
  readonly #activity: Tables["run_activity"][] = [];
  #records = 0;

  constructor(db: Kysely<Tables>) {
    this.#db = db;
  }

  /** Takes in a run's new records, as far as there is room. Returns whether that was all of them. */
  async add(row: Tables["runs"]): Promise<boolean> {
    const { id: run } = row;
    const known = await this.#db
      .selectFrom("run_activity")
      .selectAll()
      .where("run", "=", run)
      .executeTakeFirst();
    const activity: Activity = known ? parseJson(known.activity) : noActivity();
    let { records = 0, active_at = row.started_at } = known ?? {};
    const stored = await this.#db
      .selectFrom("records")
      .select(["seq", "body"])
      .where("run", "=", run)
      .where("seq", ">", records)
      .orderBy("seq")
      .limit(BATCH_RECORDS)
      .execute();
    const reader = new LedgerReader(this.#db);
    let taken = 0;
    for (const { seq, body } of stored) {
      if (this.#records >= BATCH_RECORDS || this.#terms.size >= BATCH_TERMS) break;
      try {
        const record = parseJson(body);
        for (const term of await absorb(activity, record, runFrom(row), reader))
          this.#terms.set(`${run} ${term.field} ${term.outcome} ${term.term}`, { run, ...term });
        if (record.at > active_at) active_at = record.at;
      } catch (error) {
        // A damaged record is for `audit verify` to report. It must not keep every other run out of the index.
        if (error instanceof Outage) throw error;
      }
      records = seq;
      taken += 1;
      this.#records += 1;
    }
    if (taken > 0) this.#activity.push({ run, records, active_at, activity: JSON.stringify(activity) });
    return taken === stored.length && taken < BATCH_RECORDS;
  }

  async write(): Promise<void> {
    const terms = [...this.#terms.values()];
    for (let at = 0; at < terms.length; at += INSERTED_AT_ONCE) {
      await this.#db
        .insertInto("run_terms")
        .values(terms.slice(at, at + INSERTED_AT_ONCE))
        .onConflict((conflict) => conflict.doNothing())
        .execute();
    }
    if (this.#activity.length === 0) return;
    await this.#db
      .insertInto("run_activity")
      .values(this.#activity)
      .onConflict((conflict) =>
        conflict.column("run").doUpdateSet(({ ref }) => ({
          records: ref("excluded.records"),
          active_at: ref("excluded.active_at"),
          activity: ref("excluded.activity"),
        })),
      )
      .execute();
  }
}
