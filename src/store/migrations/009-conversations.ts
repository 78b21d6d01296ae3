import { key, required, type Schema } from "./columns.js";

/** Hooked clients' conversations, and their calls that are under way. */
export async function createConversations(schema: Schema): Promise<void> {
  await schema
    .createTable("conversations")
    .addColumn("key", "text", key)
    .addColumn("project", "text", required)
    .addColumn("owner", "text", required)
    .addColumn("session", "text", required)
    .addColumn("seen_at", "bigint", required)
    .execute();
  await schema.createIndex("conversations_by_time").on("conversations").column("seen_at").execute();
  await schema
    .createTable("hooked_calls")
    .addColumn("id", "text", key)
    .addColumn("conversation", "text", required)
    .addColumn("session", "text", required)
    .addColumn("call", "text", required)
    .addColumn("digest", "text", required)
    .addColumn("run", "text")
    .addColumn("seq", "integer")
    .addColumn("claimed", "integer", required)
    .addColumn("created_at", "bigint", required)
    .execute();
  await schema.createIndex("hooked_calls_by_call").on("hooked_calls").column("call").execute();
  await schema.createIndex("hooked_calls_by_digest").on("hooked_calls").column("digest").execute();
}
