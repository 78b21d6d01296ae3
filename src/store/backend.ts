import type { Dialect, Kysely, RawBuilder } from "kysely";

/** The few things in which SQLite and PostgreSQL differ. */
export interface Backend {
  readonly dialect: Dialect;
  /** Whether a transaction must lock its session's row. Otherwise it already excludes every other writer. */
  readonly locksRows: boolean;
  /**
   * Call it last in a transaction, to say whether its commit must reach the disk. Returns true if that is then left to
   * `sync`, so that the caller can release its locks first. Without this call, a commit is on disk when it returns.
   */
  readonly deferSync: <Tables>(open: Kysely<Tables>, wanted: boolean) => boolean | Promise<boolean>;
  /** Waits until every commit that was left to it, by any process, is on disk. */
  readonly sync: () => Promise<void>;
  /** Run first in a migration, if a transaction alone does not keep other processes out. */
  readonly migrationLock?: RawBuilder<unknown>;
}
