import type { Dialect, Kysely, RawBuilder } from "kysely";

/** The few things in which SQLite and PostgreSQL differ. */
export interface Backend {
  readonly dialect: Dialect;
  /** Whether a transaction must lock its session's row. Otherwise it already excludes every other writer. */
  readonly locksRows: boolean;
  /** Does the work in a transaction whose commit does not wait for the disk. The next usual commit syncs it too. */
  readonly unsynced: <Tables, T>(db: Kysely<Tables>, work: (db: Kysely<Tables>) => Promise<T>) => Promise<T>;
  /** Run first in a migration, if a transaction alone does not keep other processes out. */
  readonly migrationLock?: RawBuilder<unknown>;
}
