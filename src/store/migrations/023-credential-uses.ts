import type { Schema } from "./columns.js";

/** When each token and connection was last used. */
export async function addCredentialUses(schema: Schema): Promise<void> {
  await schema.alterTable("credentials").addColumn("used_at", "bigint").execute();
}
