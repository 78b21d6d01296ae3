import { PostgresDialect, sql } from "kysely";
import pg from "pg";
import type { Backend } from "./backend.js";

const WAIT = 15_000;

/** A ledger on a PostgreSQL server. */
export function postgresBackend(url: string): Backend {
  const types = new pg.TypeOverrides();
  // The only bigints are times and counts, which a number holds exactly.
  types.setTypeParser(pg.types.builtins.INT8, Number);
  const pool = new pg.Pool({
    connectionString: url,
    types,
    connectionTimeoutMillis: WAIT,
    lock_timeout: WAIT,
  });
  // A broken connection fails the query that uses it, and the pool replaces it. Unheard, it would end the process.
  pool.on("error", () => {});
  pool.on("connect", (client) => client.on("error", () => {}));
  return {
    dialect: new PostgresDialect({ pool }),
    locksRows: true,
    migrationLock: sql`select pg_advisory_xact_lock(hashtext('mastbound migrations'))`,
  };
}
