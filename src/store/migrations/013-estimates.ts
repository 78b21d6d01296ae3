import type { Schema } from "./columns.js";

/** How much of each day's spending is only an estimate. */
export async function addEstimates(schema: Schema): Promise<void> {
  for (const name of ["estimated_tokens", "estimated_money"]) {
    await schema
      .alterTable("spending")
      .addColumn(name, "bigint", (column) => column.notNull().defaultTo(0))
      .execute();
  }
}
