import { type ColumnDefinitionBuilder, type Kysely, sql } from "kysely";
import { MastboundError } from "../base/errors.js";

const required = (column: ColumnDefinitionBuilder) => column.notNull();
const key = (column: ColumnDefinitionBuilder) => column.primaryKey();

type Schema = Kysely<unknown>["schema"];

/** In order. A released migration is never edited: a change is a new one at the end. */
const MIGRATIONS: readonly ((schema: Schema) => Promise<void>)[] = [createTables, createStores];

/** Whether the database already has every migration. It takes no lock, since nearly always it has. */
export async function isCurrent<T>(db: Kysely<T>): Promise<boolean> {
  return (await versionOf(db).catch(() => 0)) === MIGRATIONS.length;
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
  const version = await versionOf(transaction);
  if (version > MIGRATIONS.length) {
    const message = `the ledger has format ${version}, and this Mastbound reads up to ${MIGRATIONS.length}`;
    throw new MastboundError(
      "ledger_unavailable",
      message,
      "Upgrade Mastbound. The ledger was left as it is.",
    );
  }
  for (const [at, apply] of MIGRATIONS.entries()) {
    if (at < version) continue;
    await apply(transaction.schema);
    await sql`insert into migrations (version) values (${at + 1})`.execute(transaction);
  }
}

async function versionOf<T>(db: Kysely<T>): Promise<number> {
  const { rows } = await sql<{
    version: number | null;
  }>`select max(version) as version from migrations`.execute(db);
  return rows[0]?.version ?? 0;
}

async function createTables(schema: Schema): Promise<void> {
  await schema
    .createTable("sessions")
    .addColumn("id", "text", key)
    .addColumn("project", "text", required)
    .addColumn("agent", "text", required)
    .addColumn("owner", "text", required)
    .addColumn("standing", "text", (column) => column.unique())
    .addColumn("created_at", "bigint", required)
    .addColumn("closed_at", "bigint")
    .addColumn("run", "text")
    .addColumn("memory", "text", required)
    .execute();
  await schema
    .createTable("runs")
    .addColumn("id", "text", key)
    .addColumn("session", "text", required)
    .addColumn("project", "text", required)
    .addColumn("agent", "text", required)
    .addColumn("started_at", "bigint", required)
    .addColumn("ended_at", "bigint")
    .addColumn("terms", "text", required)
    .addColumn("tally", "text", required)
    .addColumn("records", "integer", required)
    .addColumn("head", "text", required)
    .addColumn("signature", "text")
    .execute();
  await schema.createIndex("runs_by_time").on("runs").columns(["started_at", "id"]).execute();
  await schema.createIndex("runs_by_session").on("runs").columns(["session", "started_at"]).execute();
  await schema
    .createTable("grants")
    .addColumn("digest", "text", key)
    .addColumn("body", "text", required)
    .execute();
  await schema
    .createTable("records")
    .addColumn("run", "text", required)
    .addColumn("seq", "integer", required)
    .addColumn("body", "text", required)
    .addColumn("hash", "text", required)
    .addColumn("kept", "text")
    .addPrimaryKeyConstraint("records_in_order", ["run", "seq"])
    .execute();
  await schema
    .createTable("approvals")
    .addColumn("id", "text", key)
    .addColumn("session", "text", required)
    .addColumn("run", "text", required)
    .addColumn("call", "text", required)
    .addColumn("status", "text", required)
    .addColumn("created_at", "bigint", required)
    .addColumn("expires_at", "bigint", required)
    .addColumn("ask", "text", required)
    .addColumn("answer", "text")
    .execute();
  await schema
    .createIndex("approvals_by_session")
    .on("approvals")
    .columns(["session", "expires_at"])
    .execute();
  await schema.createIndex("approvals_by_status").on("approvals").columns(["status", "expires_at"]).execute();
  await schema
    .createTable("returned")
    .addColumn("session", "text", required)
    .addColumn("digest", "text", required)
    .addPrimaryKeyConstraint("returned_once", ["session", "digest"])
    .execute();
}

async function createStores(schema: Schema): Promise<void> {
  await schema
    .createTable("drafts")
    .addColumn("project", "text", required)
    .addColumn("page", "text", required)
    .addColumn("version", "integer", required)
    .addColumn("open", "integer", required)
    .addColumn("draft", "text", required)
    .addPrimaryKeyConstraint("drafts_in_order", ["project", "page", "version"])
    .execute();
  await schema.createIndex("drafts_by_state").on("drafts").columns(["project", "open"]).execute();
  await schema
    .createTable("memories")
    .addColumn("id", "text", key)
    .addColumn("project", "text", required)
    .addColumn("agent", "text", required)
    .addColumn("owner", "text", required)
    .addColumn("created_at", "bigint", required)
    .addColumn("expires_at", "bigint", required)
    .addColumn("memory", "text", required)
    .execute();
  await schema
    .createIndex("memories_by_owner")
    .on("memories")
    .columns(["project", "agent", "owner"])
    .execute();
  await schema.createIndex("memories_by_expiry").on("memories").column("expires_at").execute();
  await schema
    .createTable("file_marks")
    .addColumn("key", "text", required)
    .addColumn("digest", "text", required)
    .addColumn("marks", "text", required)
    .addPrimaryKeyConstraint("file_marks_once", ["key", "digest"])
    .execute();
}
