import type { Schema } from "./columns.js";

/** A project's newest runs, and one person's, are found without reading anyone else's. */
export async function indexRunLists(schema: Schema): Promise<void> {
  await schema.createIndex("runs_by_project").on("runs").columns(["project", "started_at", "id"]).execute();
  await schema
    .createIndex("runs_by_owner")
    .on("runs")
    .columns(["project", "owner", "started_at", "id"])
    .execute();
}
