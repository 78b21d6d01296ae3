import { type Kysely, sql } from "kysely";
import { key, required, type Schema } from "./columns.js";

/** Each owner's hourly counts, the flag of a pruned session, and indexes for look-ups that read a whole table. */
export async function createQuotas<T>(schema: Schema, db: Kysely<T>): Promise<void> {
  await schema
    .createTable("quotas")
    .addColumn("key", "text", key)
    .addColumn("hour", "integer", required)
    .addColumn("used", "integer", required)
    .execute();
  await schema.alterTable("sessions").addColumn("pruned", "integer").execute();
  for (const index of [
    "approvals_by_state on approvals (session, status, expires_at)",
    "people_by_id on people (coalesce(id, name))",
    "sessions_by_project on sessions (project, closed_at, created_at)",
    "sessions_by_owner on sessions (project, owner, closed_at, created_at)",
  ])
    await sql.raw(`create index ${index}`).execute(db);
}
