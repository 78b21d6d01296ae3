import type { Kysely } from "kysely";
import { afterReview, type Marks } from "../core/gate/marks.js";
import { surely } from "./clock.js";
import type { Tables } from "./tables.js";
import { inTransaction, write } from "./write.js";

/** Something that an agent chose to keep for one owner, with the marks of the session that kept it. */
export interface Memory extends Readonly<Omit<Tables["memories"], "memory">> {
  readonly text: string;
  readonly marks: Marks;
  readonly run: string;
}

/** Whose memories. What is left out does not restrict. */
export type MemoryFilter = Partial<Pick<Memory, "id" | "project" | "agent" | "agent_id" | "owner">>;

/** The memories of every agent. */
export class Memories {
  readonly #db: Kysely<Tables>;

  constructor(db: Kysely<Tables>) {
    this.#db = db;
  }

  async add({ text, marks, run, ...row }: Memory): Promise<void> {
    const insert = this.#db
      .insertInto("memories")
      .values({ ...row, memory: JSON.stringify({ text, marks, run }) });
    await write(this.#db, insert);
  }

  /** The memories that have not expired, the newest first. */
  async list(filter: MemoryFilter, now: number): Promise<Memory[]> {
    await this.deleteExpired(now);
    const query = this.#db
      .selectFrom("memories")
      .selectAll()
      .where((row) => row.and(filter))
      .where("expires_at", ">", now);
    const rows = await query.orderBy("created_at", "desc").execute();
    return rows.map(({ memory, ...row }) => ({ ...row, ...JSON.parse(memory) }));
  }

  async forget(ids: readonly string[]): Promise<void> {
    if (ids.length === 0) return;
    await inTransaction(this.#db, async (db) => {
      for (const id of ids) await db.deleteFrom("memories").where("id", "=", id).execute();
    });
  }

  /** Clears the untrusted marks of a memory that a person has read. */
  async review({ id, text, marks, run }: Memory): Promise<void> {
    const memory = JSON.stringify({ text, marks: afterReview(marks), run });
    await write(this.#db, this.#db.updateTable("memories").set({ memory }).where("id", "=", id));
  }

  async deleteExpired(now: number): Promise<void> {
    const due = await this.#db
      .selectFrom("memories")
      .select(["id", "expires_at"])
      .where("expires_at", "<=", now)
      .execute();
    const sure = due.length > 0 ? await surely(this.#db, now) : now;
    await this.forget(due.filter(({ expires_at }) => expires_at <= sure).map(({ id }) => id));
  }
}
