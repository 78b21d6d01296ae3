import { type Kysely, PostgresIntrospector, sql } from "kysely";
import { key, required, type Schema } from "./columns.js";

/**
 * The index by which runs are searched. Every stored run starts as not indexed, and is caught up later. A call writes
 * nothing to the index: a trigger clears its run's `indexed`, and only if that was set.
 */
export async function createRunIndex<T>(schema: Schema, db: Kysely<T>): Promise<void> {
  const isPostgres = db.introspection instanceof PostgresIntrospector;
  await schema
    .alterTable("runs")
    .addColumn("indexed", "integer", (column) => required(column).defaultTo(0))
    .execute();
  await sql`create index runs_to_index on runs (started_at) where indexed = 0`.execute(db);
  const triggers = isPostgres
    ? [
        `create or replace function mark_run_unindexed() returns trigger language plpgsql
          as 'begin new.indexed := 0; return new; end'`,
        `create trigger runs_unindexed before update of records on runs for each row
          when (old.indexed = 1) execute function mark_run_unindexed()`,
      ]
    : [
        `create trigger runs_unindexed after update of records on runs
          when old.indexed = 1 begin update runs set indexed = 0 where id = new.id; end`,
      ];
  for (const trigger of triggers) await sql.raw(trigger).execute(db);

  await schema
    .createTable("run_activity")
    .addColumn("run", "text", key)
    .addColumn("records", "integer", required)
    .addColumn("active_at", "bigint", required)
    .addColumn("activity", "text", required)
    .execute();
  await schema.createIndex("run_activity_by_time").on("run_activity").columns(["active_at", "run"]).execute();

  await schema
    .createTable("run_terms")
    .addColumn("run", "text", required)
    // A prefix is a range of terms only in byte order.
    .addColumn("term", isPostgres ? sql`text collate "C"` : "text", required)
    .addColumn("field", "text", required)
    .addColumn("outcome", "text", required)
    .addPrimaryKeyConstraint("run_terms_once", ["run", "term", "field", "outcome"])
    .modifyEnd(sql.raw(isPostgres ? "" : "without rowid"))
    .execute();
  await schema.createIndex("run_terms_by_term").on("run_terms").columns(["term", "run"]).execute();
}
