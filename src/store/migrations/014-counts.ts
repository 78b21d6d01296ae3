import { required, type Schema } from "./columns.js";

/** What calls have added to constraints' `times` and `total`. */
export async function createCounts(schema: Schema): Promise<void> {
  await schema
    .createTable("counts")
    .addColumn("project", "text", required)
    .addColumn("agent", "text", required)
    .addColumn("subject", "text", required)
    .addColumn("argument", "text", required)
    .addColumn("tool", "text", required)
    .addColumn("at", "bigint", required)
    .addColumn("amount", "bigint", required)
    .execute();
  await schema
    .createIndex("counts_by_subject")
    .on("counts")
    .columns(["project", "agent", "subject", "argument", "at"])
    .execute();
}
