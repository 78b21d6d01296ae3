import { key, required, type Schema } from "./columns.js";

/** Sessions, runs, their records and their approvals. */
export async function createTables(schema: Schema): Promise<void> {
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
    .addColumn("owner", "text", required)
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
    .addColumn("audience", "text", required)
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
