import type { Kysely } from "kysely";
import { surely } from "../clock.js";
import type { Tables } from "../tables.js";
import { write } from "../write.js";

/** How long a transport session lasts without a request. */
export const IDLE_LIFE = 24 * 60 * 60_000;

/** How many transport sessions one owner may have. */
export const MOST_TRANSPORTS = 32;

/** A transport session, and a digest of the credential and agent that it belongs to. */
export type TransportKey = Pick<Tables["transports"], "id" | "owner">;

/** The transport sessions of 2025 MCP clients, so that any process can take one up. They hold no marks. */
export class Transports {
  readonly #db: Kysely<Tables>;

  constructor(db: Kysely<Tables>) {
    this.#db = db;
  }

  /** Adds one, and drops those that are idle or too many. */
  async add(key: TransportKey, opening: string, now: number): Promise<void> {
    const idleSince = await surely(this.#db, now - IDLE_LIFE);
    await write(this.#db, this.#db.deleteFrom("transports").where("used_at", "<", idleSince));
    await this.#db.transaction().execute(async (db) => {
      const owned = db.selectFrom("transports").select("id").where("owner", "=", key.owner);
      const kept = owned.orderBy("used_at", "desc").limit(MOST_TRANSPORTS - 1);
      await db.deleteFrom("transports").where("owner", "=", key.owner).where("id", "not in", kept).execute();
      await db
        .insertInto("transports")
        .values({ ...key, opening, used_at: now })
        .execute();
    });
  }

  /** Notes that one is in use, and returns what it was opened with; undefined if it has ended. */
  async use(key: TransportKey, now: number): Promise<string | undefined> {
    const update = this.#db
      .updateTable("transports")
      .set({ used_at: now })
      .where((row) => row.and(key))
      .where("used_at", ">=", now - IDLE_LIFE);
    return (await write(this.#db, update.returning("opening"))).rows[0]?.opening;
  }

  async remove(key: TransportKey): Promise<void> {
    await write(
      this.#db,
      this.#db.deleteFrom("transports").where((row) => row.and(key)),
    );
  }
}
