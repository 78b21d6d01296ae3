import { key, required, type Schema } from "./columns.js";

/** What it takes to retire the marks of files that have been rebuilt. */
export async function createRetiredMarks(schema: Schema): Promise<void> {
  await schema.alterTable("file_marks").addColumn("written_at", "text").execute();
  await schema.createIndex("file_marks_by_place").on("file_marks").column("written_at").execute();
  await schema
    .createTable("retired_marks")
    .addColumn("workspace", "text", key)
    .addColumn("due_in", "integer", required)
    .addColumn("keys", "text", required)
    .addColumn("marks", "text", required)
    .execute();
}
