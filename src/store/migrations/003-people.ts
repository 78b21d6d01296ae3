import { key, required, type Schema } from "./columns.js";

/** People, and the credentials by which they and their processes are known. */
export async function createPeople(schema: Schema): Promise<void> {
  await schema
    .createTable("people")
    .addColumn("name", "text", key)
    .addColumn("role", "text", required)
    .addColumn("email", "text", (column) => column.unique())
    .addColumn("created_at", "bigint", required)
    .execute();
  await schema
    .createTable("credentials")
    .addColumn("id", "text", key)
    .addColumn("digest", "text", (column) => column.notNull().unique())
    .addColumn("kind", "text", required)
    .addColumn("project", "text", required)
    .addColumn("person", "text", required)
    .addColumn("created_at", "bigint", required)
    .addColumn("expires_at", "bigint", required)
    .addColumn("revoked_at", "bigint")
    .addColumn("scope", "text")
    .execute();
}
