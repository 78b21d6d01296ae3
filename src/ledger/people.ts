import type { Kysely } from "kysely";
import type { Delegation } from "../gate/state.js";
import type { Tables } from "./tables.js";
import { write } from "./write.js";

/** A human with a role. */
export type Person = Readonly<Tables["people"]>;

/** What a token or a connection may do. */
export type Scope = Omit<Delegation, "id">;

/** A secret that stands for a person, or for a process of theirs, in one project. */
export interface Credential extends Readonly<Omit<Tables["credentials"], "scope" | "digest">> {
  readonly scope?: Scope;
}

/** People and their credentials. */
export class People {
  readonly #db: Kysely<Tables>;

  constructor(db: Kysely<Tables>) {
    this.#db = db;
  }

  all(): Promise<Person[]> {
    return this.#db.selectFrom("people").selectAll().orderBy("name").execute();
  }

  find(by: "name" | "email", value: string): Promise<Person | undefined> {
    return this.#db.selectFrom("people").selectAll().where(by, "=", value).executeTakeFirst();
  }

  /** Adds a person, or changes the role and address of one who is there. */
  async save(person: Person): Promise<void> {
    const { role, email } = person;
    const insert = this.#db.insertInto("people").values(person);
    await write(
      this.#db,
      insert.onConflict((conflict) => conflict.column("name").doUpdateSet({ role, email })),
    );
  }

  /** Removes a person and revokes all that they hold, so that a later namesake inherits no credential. */
  async remove(name: string, now: number): Promise<void> {
    await this.#db.transaction().execute(async (db) => {
      await db.deleteFrom("people").where("name", "=", name).execute();
      await db
        .updateTable("credentials")
        .set({ revoked_at: now })
        .where("person", "=", name)
        .where("revoked_at", "is", null)
        .execute();
    });
  }

  async addCredential({ scope, ...row }: Credential, digest: string): Promise<void> {
    const stored = { ...row, digest, scope: scope ? JSON.stringify(scope) : null };
    await write(this.#db, this.#db.insertInto("credentials").values(stored));
  }

  async credential(by: "id" | "digest", value: string): Promise<Credential | undefined> {
    const row = await this.#db.selectFrom("credentials").selectAll().where(by, "=", value).executeTakeFirst();
    return row && credentialFrom(row);
  }

  /** A project's credentials of one kind, the newest first. */
  async credentials(project: string, kind: Credential["kind"]): Promise<Credential[]> {
    const query = this.#db
      .selectFrom("credentials")
      .selectAll()
      .where("project", "=", project)
      .where("kind", "=", kind);
    return (await query.orderBy("created_at", "desc").execute()).map(credentialFrom);
  }

  /** True for the one caller that revokes it, however many try at once. */
  async revoke(id: string, now: number): Promise<boolean> {
    const update = this.#db.updateTable("credentials").set({ revoked_at: now }).where("id", "=", id);
    return (await write(this.#db, update.where("revoked_at", "is", null))).numAffectedRows === 1n;
  }
}

function credentialFrom({ scope, digest: _, ...row }: Tables["credentials"]): Credential {
  return { ...row, scope: scope === null ? undefined : JSON.parse(scope) };
}
