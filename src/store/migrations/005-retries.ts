import { required, type Schema } from "./columns.js";

/** The requests that came with an idempotency key. */
export async function createRetries(schema: Schema): Promise<void> {
  await schema
    .createTable("retries")
    .addColumn("credential", "text", required)
    .addColumn("key", "text", required)
    .addColumn("request", "text", required)
    .addColumn("created_at", "bigint", required)
    .addColumn("reply", "text")
    .addPrimaryKeyConstraint("retries_key", ["credential", "key"])
    .execute();
  await schema.createIndex("retries_by_age").on("retries").column("created_at").execute();
}
