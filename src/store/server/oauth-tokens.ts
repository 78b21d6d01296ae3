import type { Kysely } from "kysely";
import type { Tables } from "../tables.js";
import { inTransaction, write } from "../write.js";

/** How many of a connection's tokens are kept. */
const MOST_KEPT = 200;

/** The `used_at` of a row that stands for all the refresh tokens which are no longer kept. It is never removed as old. */
export const LONG_AGO = 0;

/** An authorization code, access token or refresh token of one connection. */
export type OAuthToken = Readonly<Tables["oauth_tokens"]>;

/** What apps that connected through OAuth hold, by digest. */
export class OAuthTokens {
  readonly #db: Kysely<Tables>;

  constructor(db: Kysely<Tables>) {
    this.#db = db;
  }

  find(digest: string): Promise<OAuthToken | undefined> {
    return this.#db.selectFrom("oauth_tokens").selectAll().where("digest", "=", digest).executeTakeFirst();
  }

  /** Adds tokens of one connection, and removes its oldest and those that have expired. */
  add(tokens: readonly [OAuthToken, ...OAuthToken[]]): Promise<void> {
    const [{ credential, created_at }] = tokens;
    return inTransaction(this.#db, async (db) => {
      const own = db
        .deleteFrom("oauth_tokens")
        .where("credential", "=", credential)
        .where("used_at", "is distinct from", LONG_AGO);
      const newest = db.selectFrom("oauth_tokens").select("digest").where("credential", "=", credential);
      await own.where("digest", "not in", newest.orderBy("created_at", "desc").limit(MOST_KEPT)).execute();
      await db.deleteFrom("oauth_tokens").where("expires_at", "<=", created_at).execute();
      await db.insertInto("oauth_tokens").values(tokens).execute();
    });
  }

  /**
   * Marks a token as used, and with it the connection's others of its kind, so that only one line of refresh
   * tokens goes on. True for the one caller that does so, however many try at once.
   */
  use({ digest, credential, kind }: OAuthToken, now: number): Promise<boolean> {
    return inTransaction(this.#db, async (db) => {
      const unused = db.updateTable("oauth_tokens").set({ used_at: now }).where("used_at", "is", null);
      const { numUpdatedRows } = await unused.where("digest", "=", digest).executeTakeFirst();
      if (numUpdatedRows === 0n) return false;
      await unused.where((row) => row.and({ credential, kind })).execute();
      return true;
    });
  }

  async remove(digest: string): Promise<void> {
    await write(this.#db, this.#db.deleteFrom("oauth_tokens").where("digest", "=", digest));
  }
}
