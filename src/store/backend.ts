import type { Dialect, RawBuilder } from "kysely";

/** The little in which the two databases differ. */
export interface Backend {
  readonly dialect: Dialect;
  /** Whether a transaction must lock its session's row. Otherwise it already excludes every other writer. */
  readonly locksRows: boolean;
  /** Run first in a migration, if a transaction alone does not keep other processes out. */
  readonly migrationLock?: RawBuilder<unknown>;
}
