import type { Kysely } from "kysely";
import type { Tables } from "./tables.js";
import { write } from "./write.js";

/** One agent of one project. */
export type Watched = Readonly<Tables["watched"]>;

/** A record in which an agent overstepped, and how the watchdog weighed it. */
export type Try = Readonly<Tables["tries"]>;

/** The watchdog's index into the records. */
export class Tries {
  readonly #db: Kysely<Tables>;

  constructor(db: Kysely<Tables>) {
    this.#db = db;
  }

  /** Until the transaction ends, keeps every other from counting this agent's tries or acting on them. */
  async lock({ project, agent }: Watched): Promise<void> {
    const insert = this.#db.insertInto("watched").values({ project, agent });
    await write(
      this.#db,
      insert.onConflict((conflict) => conflict.columns(["project", "agent"]).doUpdateSet({ agent })),
    );
  }

  async add(tried: Try): Promise<void> {
    await write(this.#db, this.#db.insertInto("tries").values(tried));
  }

  /** The noes that a session has heard without a strike, after a moment. */
  excused(session: string, agent: string, since: number): Promise<Try[]> {
    const query = this.#db.selectFrom("tries").selectAll();
    return query
      .where((row) => row.and({ session, agent }))
      .where("at", ">", since)
      .where("weight", "in", ["mistake", "denial"])
      .execute();
  }

  /** The latest strikes after a moment, the newest first. */
  strikes({ project, agent }: Watched, since: number, most: number): Promise<Try[]> {
    const query = this.#strikes(project, since).selectAll().where("agent", "=", agent);
    return query.orderBy("at", "desc").orderBy("seq", "desc").limit(most).execute();
  }

  /** How many strikes each agent has had after a moment, and at whose hands. */
  counts(project: string, since: number): Promise<(Pick<Try, "agent" | "driver"> & { strikes: number })[]> {
    return this.#strikes(project, since)
      .select(({ fn }) => ["agent", "driver", fn.countAll<number>().as("strikes")])
      .groupBy(["agent", "driver"])
      .execute();
  }

  /** Drops an agent's tries up to a moment. Their records stay. */
  async forget({ project, agent }: Watched, until: number): Promise<void> {
    const removal = this.#db.deleteFrom("tries").where((row) => row.and({ project, agent }));
    await write(this.#db, removal.where("at", "<=", until));
  }

  #strikes(project: string, since: number) {
    const query = this.#db.selectFrom("tries").where("project", "=", project);
    return query.where("at", ">", since).where("weight", "=", "strike");
  }
}
