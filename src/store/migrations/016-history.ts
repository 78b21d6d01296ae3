import { key, required, type Schema } from "./columns.js";

/** Who changed what, outside any run. */
export async function createHistory(schema: Schema): Promise<void> {
  await schema
    .createTable("history")
    .addColumn("seq", "integer", key)
    .addColumn("project", "text")
    .addColumn("body", "text", required)
    .addColumn("hash", "text", required)
    .addColumn("signature", "text", required)
    .execute();
}
