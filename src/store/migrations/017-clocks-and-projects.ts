import { key, required, type Schema } from "./columns.js";

/** What it takes to notice that a clock has jumped, or that a project has moved. */
export async function createClocksAndProjects(schema: Schema): Promise<void> {
  await schema
    .createTable("clocks")
    .addColumn("machine", "text", key)
    .addColumn("reading", "text", required)
    .execute();
  await schema
    .createTable("projects")
    .addColumn("file", "text", key)
    .addColumn("seed", "text", required)
    .addColumn("folder", "text", required)
    .addColumn("config", "text", required)
    .execute();
}
