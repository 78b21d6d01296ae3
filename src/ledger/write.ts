import type { Compilable, Kysely, QueryResult } from "kysely";
import type { Tables } from "./tables.js";

/** Runs one change in the transaction that is open or else in its own, which waits for SQLite's lock. */
export function write<Row>(db: Kysely<Tables>, change: Compilable<Row>): Promise<QueryResult<Row>> {
  return db.isTransaction
    ? db.executeQuery(change)
    : db.transaction().execute((own) => own.executeQuery(change));
}
