import { key, required, type Schema } from "./columns.js";

/** Drafts, memories, and the marks that files keep. */
export async function createStores(schema: Schema): Promise<void> {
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
