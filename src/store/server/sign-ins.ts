import type { Kysely } from "kysely";
import type { Tables } from "../tables.js";
import { write } from "../write.js";

/** How many failed sign-ins an address may have, within how many milliseconds of its first. */
export const SIGN_IN_LIMIT = { tries: 10, within: 60_000 } as const;

/** Each address's tries at signing in, at whichever process. */
export class SignIns {
  readonly #db: Kysely<Tables>;

  constructor(db: Kysely<Tables>) {
    this.#db = db;
  }

  /** Counts a try, unless the address has none left. However many come at once, the limit holds. */
  async take(address: string, now: number): Promise<boolean> {
    const { tries, within } = SIGN_IN_LIMIT;
    const counted = this.#db.selectFrom("sign_ins").select("tries").where("address", "=", address);
    const known = await counted.where("until", ">", now).executeTakeFirst();
    // Anyone can ask, so one who is past the limit causes no write.
    if (known && known.tries >= tries) return false;
    if (!known) await write(this.#db, this.#db.deleteFrom("sign_ins").where("until", "<=", now));
    const count = this.#db
      .insertInto("sign_ins")
      .values({ address, tries: 1, until: now + within })
      .onConflict((conflict) =>
        conflict
          .column("address")
          .doUpdateSet((row) => ({ tries: row("sign_ins.tries", "+", 1) }))
          .where("sign_ins.tries", "<", tries),
      );
    return (await write(this.#db, count)).numAffectedRows === 1n;
  }

  /** Gives back a try that succeeded. */
  async giveBack(address: string): Promise<void> {
    const update = this.#db.updateTable("sign_ins").set((row) => ({ tries: row("tries", "-", 1) }));
    await write(this.#db, update.where("address", "=", address).where("tries", ">", 0));
  }
}
