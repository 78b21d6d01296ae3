import type { Kysely } from "kysely";
import type { Tables } from "./tables.js";

/** Until this transaction ends, every other that asks for the same name waits, on whichever replica. */
export async function takeLock(transaction: Kysely<Tables>, name: string): Promise<void> {
  await transaction
    .insertInto("locks")
    .values({ name })
    .onConflict((conflict) => conflict.column("name").doUpdateSet({ name }))
    .execute();
}
