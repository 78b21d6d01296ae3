import type { Kysely } from "kysely";
import { sha256 } from "../base/digest.js";
import { addMarks, type Marks, NO_MARKS } from "../gate/marks.js";
import type { Tables } from "./tables.js";

/** Marks by key. Rows are added and never merged, so two sessions that mark one file at once lose nothing. */
export class FileMarks {
  readonly #db: Kysely<Tables>;

  constructor(db: Kysely<Tables>) {
    this.#db = db;
  }

  async add(keys: readonly string[], marks: Marks): Promise<void> {
    if (marks.untrusted.length + marks.private.length === 0) return;
    // In one order, so that two sessions cannot each hold a key that the other waits for.
    for (const key of keys.toSorted()) await this.#insert(key, marks);
  }

  /** Adds a key that has no marks, and matters only by being there. */
  addNote(key: string): Promise<void> {
    return this.#insert(key, NO_MARKS);
  }

  async marksOf(keys: readonly string[]): Promise<Marks> {
    return merged(await this.#db.selectFrom("file_marks").select("marks").where("key", "in", keys).execute());
  }

  /** The marks of every key that begins so. */
  async marksFrom(prefix: string): Promise<Marks> {
    return merged(await this.#from(prefix).distinct().execute());
  }

  /** Each key that begins so, with marks that it has. */
  async entriesFrom(prefix: string): Promise<{ key: string; marks: Marks }[]> {
    const rows = await this.#from(prefix).select("key").execute();
    return rows.map((row) => ({ key: row.key, marks: merged([row]) }));
  }

  async remove(keys: readonly string[]): Promise<void> {
    for (const key of keys) await this.#db.deleteFrom("file_marks").where("key", "=", key).execute();
  }

  async hasAnyFrom(prefix: string): Promise<boolean> {
    return (await this.#from(prefix).limit(1).executeTakeFirst()) !== undefined;
  }

  /** Leaves these keys their private marks alone. */
  clearUntrusted(keys: readonly string[]): Promise<void> {
    return this.#db.transaction().execute(async (db) => {
      for (const key of keys) {
        const held = merged(
          await db.deleteFrom("file_marks").where("key", "=", key).returning("marks").execute(),
        );
        await new FileMarks(db).add([key], { untrusted: [], private: held.private });
      }
    });
  }

  async #insert(key: string, given: Marks): Promise<void> {
    const marks = JSON.stringify(given);
    const insert = this.#db
      .insertInto("file_marks")
      .values({ key, digest: sha256(marks).slice(0, 32), marks });
    await insert.onConflict((conflict) => conflict.doNothing()).execute();
  }

  #from(prefix: string) {
    return this.#db
      .selectFrom("file_marks")
      .select("marks")
      .where("key", ">=", prefix)
      .where("key", "<", `${prefix}z`);
  }
}

function merged(rows: readonly { marks: string }[]): Marks {
  return rows.map(({ marks }): Marks => JSON.parse(marks)).reduce(addMarks, NO_MARKS);
}
