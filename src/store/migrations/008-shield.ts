import { key, required, type Schema } from "./columns.js";

/** Pauses, flags and tripwires; the watchdog's index of tries; cases; and the outbox. */
export async function createShield(schema: Schema): Promise<void> {
  await schema
    .createTable("protections")
    .addColumn("project", "text", required)
    .addColumn("kind", "text", required)
    .addColumn("name", "text", required)
    .addColumn("since", "bigint", required)
    .addColumn("until", "bigint", required)
    .addColumn("detail", "text", required)
    .addPrimaryKeyConstraint("protections_once", ["project", "kind", "name"])
    .execute();
  await schema
    .createTable("watched")
    .addColumn("project", "text", required)
    .addColumn("agent", "text", required)
    .addPrimaryKeyConstraint("watched_once", ["project", "agent"])
    .execute();
  await schema
    .createTable("tries")
    .addColumn("project", "text", required)
    .addColumn("agent", "text", required)
    .addColumn("session", "text", required)
    .addColumn("run", "text", required)
    .addColumn("seq", "integer", required)
    .addColumn("at", "bigint", required)
    .addColumn("target", "text", required)
    .addColumn("weight", "text", required)
    .addColumn("driver", "text", required)
    .execute();
  await schema.createIndex("tries_by_time").on("tries").columns(["project", "agent", "at"]).execute();
  await schema.createIndex("tries_by_session").on("tries").columns(["session", "agent", "weight"]).execute();
  await schema
    .createTable("cases")
    .addColumn("id", "text", key)
    .addColumn("project", "text", required)
    .addColumn("agent", "text", required)
    .addColumn("playbook", "text", required)
    .addColumn("opened_at", "bigint", required)
    .addColumn("closed_at", "bigint")
    .addColumn("file", "text", required)
    .execute();
  await schema.createIndex("cases_by_project").on("cases").columns(["project", "closed_at"]).execute();
  await schema
    .createTable("outbox")
    .addColumn("id", "text", key)
    .addColumn("project", "text", required)
    .addColumn("source", "text", required)
    .addColumn("recipient", "text", required)
    .addColumn("notice", "text", required)
    .addColumn("status", "text", required)
    .addColumn("created_at", "bigint", required)
    .addColumn("due_at", "bigint", required)
    .addColumn("expires_at", "bigint", required)
    .addColumn("attempts", "integer", required)
    .addColumn("fault", "text")
    .execute();
  await schema.createIndex("outbox_by_due").on("outbox").columns(["project", "status", "due_at"]).execute();
  await schema.createIndex("outbox_by_source").on("outbox").columns(["source", "created_at"]).execute();
}
