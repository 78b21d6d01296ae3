import { key, required, type Schema } from "./columns.js";

/** The runs that Mastbound drives, what was said in them, and the evaluations that models have passed. */
export async function createTranscripts(schema: Schema): Promise<void> {
  await schema
    .createTable("drives")
    .addColumn("run", "text", key)
    .addColumn("session", "text", required)
    .addColumn("project", "text", required)
    .addColumn("created_at", "bigint", required)
    .addColumn("open", "integer", required)
    .addColumn("holder", "text", required)
    .addColumn("held_until", "bigint", required)
    .addColumn("state", "text", required)
    .execute();
  await schema.createIndex("drives_by_session").on("drives").columns(["session", "created_at"]).execute();
  await schema.createIndex("drives_by_state").on("drives").columns(["project", "open"]).execute();
  await schema
    .createTable("transcripts")
    .addColumn("run", "text", required)
    .addColumn("seq", "integer", required)
    .addColumn("line", "text", required)
    .addPrimaryKeyConstraint("transcripts_in_order", ["run", "seq"])
    .execute();
  await schema
    .createTable("passes")
    .addColumn("project", "text", required)
    .addColumn("agent", "text", required)
    .addColumn("model", "text", required)
    .addColumn("declaration", "text", required)
    .addColumn("passed_at", "bigint", required)
    .addPrimaryKeyConstraint("passes_once", ["project", "agent", "model"])
    .execute();
}
