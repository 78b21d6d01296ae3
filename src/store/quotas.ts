import { type Kysely, sql } from "kysely";
import { digestOf } from "../core/base/digest.js";
import type { Session } from "../core/chain/rows.js";
import { hourOf, type Quota } from "../core/gate/quotas.js";
import type { Tables } from "./tables.js";
import { write } from "./write.js";

/** What each owner has used of their quotas for each agent in the current hour, at whichever process. */
export class Quotas {
  readonly #db: Kysely<Tables>;

  constructor(db: Kysely<Tables>) {
    this.#db = db;
  }

  /** Counts one use, and returns this hour's count. */
  async use(
    { project, agent, owner }: Pick<Session, "project" | "agent" | "owner">,
    quota: Quota,
    now: number,
  ): Promise<number> {
    const hour = hourOf(now);
    const used = sql<number>`case when quotas.hour = excluded.hour then quotas.used + 1 else 1 end`;
    const count = this.#db
      .insertInto("quotas")
      .values({ key: digestOf([project, agent, owner, quota]), hour, used: 1 })
      .onConflict((conflict) => conflict.column("key").doUpdateSet({ hour, used }))
      .returning("used");
    const [row] = (await write(this.#db, count)).rows;
    return row?.used ?? Number.POSITIVE_INFINITY;
  }

  async deleteExpired(now: number): Promise<void> {
    await write(this.#db, this.#db.deleteFrom("quotas").where("hour", "<", hourOf(now)));
  }
}
