import { key, required, type Schema } from "./columns.js";

/** The signed notes that stand for the runs which a person has pruned. */
export async function createPruned(schema: Schema): Promise<void> {
  await schema
    .createTable("pruned")
    .addColumn("run", "text", key)
    .addColumn("session", "text", required)
    .addColumn("records", "integer", required)
    .addColumn("head", "text", required)
    .addColumn("at", "bigint", required)
    .addColumn("by", "text", required)
    .addColumn("signature", "text", required)
    .execute();
  await schema.createIndex("pruned_by_session").on("pruned").column("session").execute();
}
