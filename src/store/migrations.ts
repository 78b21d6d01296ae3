import { type Kysely, sql } from "kysely";
import { MastboundError } from "../core/base/errors.js";
import { Outage } from "../core/base/outage.js";
import { createTables } from "./migrations/001-runs.js";
import { createStores } from "./migrations/002-stores.js";
import { createPeople } from "./migrations/003-people.js";
import { createSpending } from "./migrations/004-spending.js";
import { createRetries } from "./migrations/005-retries.js";
import { indexRunLists } from "./migrations/006-run-lists.js";
import { createTranscripts } from "./migrations/007-transcripts.js";
import { createShield } from "./migrations/008-shield.js";
import { createConversations } from "./migrations/009-conversations.js";
import { createPruned } from "./migrations/010-pruned.js";
import { createReplicas } from "./migrations/011-replicas.js";
import { createRetiredMarks } from "./migrations/012-retired-marks.js";
import { addEstimates } from "./migrations/013-estimates.js";
import { createCounts } from "./migrations/014-counts.js";
import { addIds } from "./migrations/015-ids.js";
import { createHistory } from "./migrations/016-history.js";
import { createClocksAndProjects } from "./migrations/017-clocks-and-projects.js";
import { addShieldOwners } from "./migrations/018-shield-owners.js";
import { createModelDoor } from "./migrations/019-model-door.js";
import { createOAuthTokens } from "./migrations/020-oauth-tokens.js";
import { createReceiverHolds } from "./migrations/021-receiver-holds.js";
import { createRunIndex } from "./migrations/022-run-index.js";
import { addCredentialUses } from "./migrations/023-credential-uses.js";
import { createQuotas } from "./migrations/024-quotas.js";
import { key, type Schema } from "./migrations/columns.js";

/** In order. A released migration is never edited: a change is a new one at the end. */
const MIGRATIONS: readonly (<T>(schema: Schema, db: Kysely<T>) => Promise<void>)[] = [
  createTables,
  createStores,
  createPeople,
  createSpending,
  createRetries,
  indexRunLists,
  createTranscripts,
  createShield,
  createConversations,
  createPruned,
  createReplicas,
  createRetiredMarks,
  addEstimates,
  createCounts,
  addIds,
  createHistory,
  createClocksAndProjects,
  addShieldOwners,
  createModelDoor,
  createOAuthTokens,
  createReceiverHolds,
  createRunIndex,
  addCredentialUses,
  createQuotas,
];

/** Whether the database already has every migration. It takes no lock, since nearly always it has. */
export async function isCurrent<T>(db: Kysely<T>): Promise<boolean> {
  const version = await formatOf(db).catch((error) => (error instanceof Outage ? Promise.reject(error) : 0));
  return version === MIGRATIONS.length;
}

/**
 * Applies what is missing. The caller gives a transaction that excludes other processes: Kysely's own
 * migrator takes no lock on SQLite, and several gateways may start at once.
 */
export async function migrate<T>(transaction: Kysely<T>): Promise<void> {
  await transaction.schema
    .createTable("migrations")
    .ifNotExists()
    .addColumn("version", "integer", key)
    .execute();
  const version = await formatOf(transaction);
  refuseNewer(version);
  for (const [at, apply] of MIGRATIONS.entries()) {
    if (at < version) continue;
    await apply(transaction.schema, transaction);
    await sql`insert into migrations (version) values (${at + 1})`.execute(transaction);
  }
}

/** Throws unless the database answers, and no newer release has changed its format since it was opened. */
export async function checkFormat<T>(db: Kysely<T>): Promise<void> {
  refuseNewer(await formatOf(db));
}

function refuseNewer(version: number): void {
  if (version <= MIGRATIONS.length) return;
  const message = `the ledger has format ${version}, and this Mastbound reads up to ${MIGRATIONS.length}`;
  throw new MastboundError("ledger_unavailable", message, "Upgrade Mastbound. The ledger was left as it is.");
}

/** The number of migrations that a database has. It throws if the database is not a ledger. */
export async function formatOf<T>(db: Kysely<T>): Promise<number> {
  const { rows } = await sql<{
    version: number | null;
  }>`select max(version) as version from migrations`.execute(db);
  return rows[0]?.version ?? 0;
}
