import { key, required, type Schema } from "./columns.js";

/** What replicas must agree on, and one process could otherwise keep to itself. */
export async function createReplicas(schema: Schema): Promise<void> {
  await schema
    .createTable("signer")
    .addColumn("id", "integer", key)
    .addColumn("public_key", "text", required)
    .execute();
  await schema
    .createTable("file_turns")
    .addColumn("id", "text", key)
    .addColumn("session", "text", required)
    .addColumn("place", "bigint", required)
    .addColumn("use", "text", required)
    .addColumn("held_until", "bigint", required)
    .execute();
  await schema.createIndex("file_turns_by_session").on("file_turns").column("session").execute();
  await schema
    .createTable("transports")
    .addColumn("id", "text", key)
    .addColumn("owner", "text", required)
    .addColumn("opening", "text", required)
    .addColumn("used_at", "bigint", required)
    .execute();
  await schema.createIndex("transports_by_owner").on("transports").column("owner").execute();
  await schema.createIndex("transports_by_age").on("transports").column("used_at").execute();
  await schema
    .createTable("sign_ins")
    .addColumn("address", "text", key)
    .addColumn("tries", "integer", required)
    .addColumn("until", "bigint", required)
    .execute();
}
