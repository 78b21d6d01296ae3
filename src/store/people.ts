import { randomBytes } from "node:crypto";
import type { Kysely } from "kysely";
import { foldedName, namedLike, suffixed } from "../core/gate/names.js";
import type { Delegation } from "../core/gate/state.js";
import { closeSessions } from "./closing.js";
import { takeLock } from "./locks.js";
import type { Tables } from "./tables.js";
import { inTransaction, write } from "./write.js";

/** A human with a role. */
export interface Person extends Readonly<Omit<Tables["people"], "id" | "held">> {
  /** The name, unless someone has had that name before. */
  readonly id: string;
  /** Whether a restore brought them back, and nobody has confirmed it yet. */
  readonly held?: true;
}

/** What a token or a connection may do. */
export interface Scope extends Omit<Delegation, "id"> {
  /** The id of each of its agents that had one when it was made. */
  readonly agent_ids?: readonly (readonly [agent: string, id: string])[];
}

/** A secret that stands for a person, or for a process of theirs, in one project. `person` is their id. */
export interface Credential extends Readonly<Omit<Tables["credentials"], "scope" | "digest">> {
  readonly scope?: Scope;
}

/** People and their credentials. */
export class People {
  readonly #db: Kysely<Tables>;

  constructor(db: Kysely<Tables>) {
    this.#db = db;
  }

  async all(): Promise<Person[]> {
    return (await this.#db.selectFrom("people").selectAll().orderBy("name").execute()).map(personFrom);
  }

  async find(by: "id" | "name" | "email", value: string): Promise<Person | undefined> {
    if (by === "name") {
      const [person, twin] = namedLike(await this.all(), value);
      return twin ? undefined : person;
    }
    const row = await this.#db
      .selectFrom("people")
      .selectAll()
      .where((person) => (by === "id" ? person.fn.coalesce("id", "name") : person.ref(by)), "=", value)
      .executeTakeFirst();
    return row && personFrom(row);
  }

  /** The id that a name stands for now, also where no person has it, as with a host's own users. */
  async idFor(name: string): Promise<string> {
    const person = await this.find("name", name);
    if (person) return person.id;
    const suffix = await this.#suffixOf(name);
    return suffix === undefined ? name : suffixed(name, suffix);
  }

  /** Adds a person, or changes the role and address of the one who has that name. `id` is for a new one. */
  save({
    name,
    role,
    email,
    created_at,
    id,
  }: Omit<Person, "id" | "held"> & { id?: string }): Promise<Person> {
    return this.#changing(async (db) => {
      const people = new People(db);
      const [known] = namedLike(await people.all(), name);
      if (known) {
        await db.updateTable("people").set({ role, email }).where("name", "=", known.name).execute();
        return { ...known, role, email };
      }
      const added = { id: id ?? (await people.#newId(name)), name, role, email, created_at };
      await db.insertInto("people").values(added).execute();
      return added;
    });
  }

  /** Removes a person, revokes all that they hold, closes their sessions and voids their approvals: all, or nothing. */
  remove({ id, name }: Person, now: number): Promise<void> {
    return this.#changing(async (db) => {
      await db.deleteFrom("people").where("name", "=", name).execute();
      const suffix = newSuffix();
      await db
        .insertInto("removed_names")
        .values({ name: foldedName(name), suffix })
        .onConflict((conflict) => conflict.column("name").doUpdateSet({ suffix }))
        .execute();
      await db
        .updateTable("credentials")
        .set({ revoked_at: now })
        .where("person", "=", id)
        .where("revoked_at", "is", null)
        .execute();
      await closeSessions(db, { owner: id }, now);
    });
  }

  /** Ends the hold that a restore put on people and credentials. */
  release(): Promise<void> {
    return this.#changing(async (db) => {
      for (const table of ["people", "credentials"] as const)
        await db.updateTable(table).set({ held: null }).where("held", "=", 1).execute();
    });
  }

  /** The people who are on hold, and the credentials of every project that would be good if they were not. */
  async held(now: number): Promise<{ people: Person[]; credentials: Credential[] }> {
    const held = this.#db.selectFrom("credentials").selectAll().where("held", "=", 1).orderBy("created_at");
    const rows = await held.where("revoked_at", "is", null).where("expires_at", ">", now).execute();
    return { people: (await this.all()).filter(({ held }) => held), credentials: rows.map(credentialFrom) };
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

  #changing<T>(work: (db: Kysely<Tables>) => Promise<T>): Promise<T> {
    return inTransaction(this.#db, (db) => takeLock(db, "people").then(() => work(db)));
  }

  async #suffixOf(name: string): Promise<string | undefined> {
    const removed = this.#db
      .selectFrom("removed_names")
      .select("suffix")
      .where("name", "=", foldedName(name));
    return (await removed.executeTakeFirst())?.suffix;
  }

  /** Chooses a new person's id. For a name removed under release 0.1.0, only old credentials show that it was used. */
  async #newId(name: string): Promise<string> {
    const issued = this.#db.selectFrom("credentials").select("id").where("person", "=", name).limit(1);
    const used = (await this.#suffixOf(name)) ?? (await issued.executeTakeFirst());
    return used === undefined ? name : suffixed(name, newSuffix());
  }
}

function newSuffix(): string {
  return randomBytes(5).toString("hex");
}

function personFrom({ id, held, ...row }: Tables["people"]): Person {
  return { id: id ?? row.name, ...row, ...(held && { held: true }) };
}

function credentialFrom({ scope, digest: _, ...row }: Tables["credentials"]): Credential {
  return { ...row, scope: scope === null ? undefined : JSON.parse(scope) };
}
