import type { Kysely } from "kysely";
import type { Backend } from "../backend.js";
import type { Credential } from "../people.js";
import type { Tables } from "../tables.js";

/** The least time between two writes for one credential. */
const INTERVAL = 60_000;

/** When each token and connection was last used. It is for people to read: nothing is decided by it. */
export class CredentialUses {
  readonly #db: Kysely<Tables>;
  readonly #backend: Backend;
  /** When this process last tried to write each, so that neither parallel requests nor a failure repeat it. */
  readonly #tried = new Map<string, number>();

  constructor(db: Kysely<Tables>, backend: Backend) {
    this.#db = db;
    this.#backend = backend;
  }

  /** Notes a use. It writes at most once a minute for a credential, and never waits for the disk. */
  async note({ id, kind, used_at }: Credential, now: number): Promise<void> {
    if (kind !== "token" && kind !== "connection") return;
    if (now - Math.max(used_at ?? 0, this.#tried.get(id) ?? 0) < INTERVAL) return;
    this.#tried.set(id, now);
    await this.#db.transaction().execute(async (db) => {
      await db.updateTable("credentials").set({ used_at: now }).where("id", "=", id).execute();
      await this.#backend.deferSync(db, false);
    });
  }
}
