import { key, required, type Schema } from "./columns.js";

/** Ids for people and agents, the hold that a restore puts on access, and named locks. No row is rewritten: an id that is null is the name. */
export async function addIds(schema: Schema): Promise<void> {
  await schema.alterTable("people").addColumn("id", "text").execute();
  for (const table of ["people", "credentials"])
    await schema.alterTable(table).addColumn("held", "integer").execute();
  for (const table of ["sessions", "memories"])
    await schema.alterTable(table).addColumn("agent_id", "text").execute();
  await schema
    .createTable("removed_names")
    .addColumn("name", "text", key)
    .addColumn("suffix", "text", required)
    .execute();
  await schema.createTable("locks").addColumn("name", "text", key).execute();
}
