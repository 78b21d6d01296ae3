import { required, type Schema } from "./columns.js";

/** Each caller's caps and meters, and what was spent on models each day. */
export async function createSpending(schema: Schema): Promise<void> {
  await schema
    .createTable("accounts")
    .addColumn("project", "text", required)
    .addColumn("caller", "text", required)
    .addColumn("caps", "text", required)
    .addColumn("meters", "text", required)
    .addPrimaryKeyConstraint("accounts_key", ["project", "caller"])
    .execute();
  await schema
    .createTable("spending")
    .addColumn("project", "text", required)
    .addColumn("day", "text", required)
    .addColumn("agent", "text", required)
    .addColumn("caller", "text", required)
    .addColumn("route", "text", required)
    .addColumn("requests", "bigint", required)
    .addColumn("tokens", "bigint", required)
    .addColumn("money", "bigint", required)
    .addPrimaryKeyConstraint("spending_key", ["project", "day", "agent", "caller", "route"])
    .execute();
}
