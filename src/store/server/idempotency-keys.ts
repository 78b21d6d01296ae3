import type { Kysely } from "kysely";
import { surely } from "../clock.js";
import type { Tables } from "../tables.js";
import { write } from "../write.js";

const KEPT_FOR = 24 * 60 * 60_000;

/** An idempotency key, and the credential that it belongs to. */
export type IdempotencyKey = Pick<Tables["retries"], "credential" | "key">;

/** The idempotency keys of the last day, and what came of each. */
export class IdempotencyKeys {
  readonly #db: Kysely<Tables>;
  readonly #locksRows: boolean;

  constructor(db: Kysely<Tables>, locksRows: boolean) {
    this.#db = db;
    this.#locksRows = locksRows;
  }

  /** True for the one caller that takes the key, however many try at once. It is on disk before that one acts. */
  claim(key: IdempotencyKey, request: string, now: number): Promise<boolean> {
    return this.#db.transaction().execute(async (db) => {
      await new IdempotencyKeys(db, this.#locksRows).deleteExpired(now);
      const { numInsertedOrUpdatedRows } = await db
        .insertInto("retries")
        .values({ ...key, request, created_at: now, reply: null })
        .onConflict((conflict) => conflict.doNothing())
        .executeTakeFirstOrThrow();
      return numInsertedOrUpdatedRows === 1n;
    });
  }

  async deleteExpired(now: number): Promise<void> {
    // Those that another claim is deleting are left to it, or every caller would wait for every other.
    const expired = this.#db
      .selectFrom("retries")
      .select(["credential", "key"])
      .where("created_at", "<=", await surely(this.#db, now - KEPT_FOR))
      .$if(this.#locksRows, (query) => query.forUpdate().skipLocked());
    const removal = this.#db
      .deleteFrom("retries")
      .where((row) => row(row.refTuple("credential", "key"), "in", expired.$asTuple("credential", "key")));
    await write(this.#db, removal);
  }

  find(key: IdempotencyKey): Promise<Tables["retries"] | undefined> {
    return this.#db
      .selectFrom("retries")
      .selectAll()
      .where((row) => row.and(key))
      .executeTakeFirst();
  }

  async finish(key: IdempotencyKey, reply: string): Promise<void> {
    await this.#db.transaction().execute((db) =>
      db
        .updateTable("retries")
        .set({ reply })
        .where((row) => row.and(key))
        .execute(),
    );
  }

  /** Frees the key of a request that did nothing. */
  async release(key: IdempotencyKey): Promise<void> {
    await this.#db.transaction().execute((db) =>
      db
        .deleteFrom("retries")
        .where((row) => row.and(key))
        .execute(),
    );
  }
}
