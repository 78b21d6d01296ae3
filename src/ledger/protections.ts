import type { Kysely } from "kysely";
import type { Statements } from "./statements.js";
import type { Tables } from "./tables.js";
import { write } from "./write.js";

/** The end of what does not end with time. */
export const NEVER = Number.MAX_SAFE_INTEGER;

type Row = Tables["protections"];

/** A pause or a flag on the agent `name`, or the tripwire whose id that is. It holds while the time is before `until`. */
export interface Protection extends Readonly<Omit<Row, "detail">> {
  /** The person who set it. The watchdog and the playbooks leave this out, and give their `case`. */
  readonly by?: string;
  readonly case?: string;
  readonly reason: string;
  /** For a flag: whose strikes they were, if they were all one model's or app's. */
  readonly driver?: string;
  /** A tripwire's decoy, as `asCompared` gives it. */
  readonly value?: string;
}

/** What the shield has put in the way of a project's agents. */
export class Protections {
  readonly #db: Kysely<Tables>;
  readonly #statements: Statements;

  constructor(db: Kysely<Tables>, statements: Statements) {
    this.#db = db;
    this.#statements = statements;
  }

  /** All that holds now, in one statement, since every call asks. */
  async inForce(project: string, now: number): Promise<Protection[]> {
    const { rows } = await this.#statements.protections(this.#db, project, now);
    return rows.map(({ detail, ...row }) => ({ ...row, ...JSON.parse(detail) }));
  }

  /** Sets one, in place of any of the same kind and name. */
  async set({ project, kind, name, since, until, ...rest }: Protection): Promise<void> {
    const terms = { since, until, detail: JSON.stringify(rest) };
    const insert = this.#db
      .insertInto("protections")
      .values({ project, kind, name, ...terms })
      .onConflict((conflict) => conflict.columns(["project", "kind", "name"]).doUpdateSet(terms));
    await write(this.#db, insert);
  }

  /** Ends one early. False if it did not hold. */
  async remove(key: Pick<Row, "project" | "kind" | "name">, now: number): Promise<boolean> {
    const removal = this.#db.deleteFrom("protections").where((row) => row.and(key));
    return (await write(this.#db, removal.where("until", ">", now))).numAffectedRows === 1n;
  }
}
