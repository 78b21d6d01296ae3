import type { Compilable, Kysely, QueryResult } from "kysely";
import type { Tables } from "./tables.js";

/** Does the work in the transaction that is open or else in its own, which waits for SQLite's lock. */
export function inTransaction<T>(db: Kysely<Tables>, work: (db: Kysely<Tables>) => Promise<T>): Promise<T> {
  return db.isTransaction ? work(db) : db.transaction().execute(work);
}

/** Runs one change, as `inTransaction` does. */
export function write<Row>(db: Kysely<Tables>, change: Compilable<Row>): Promise<QueryResult<Row>> {
  return inTransaction(db, (open) => open.executeQuery(change));
}
