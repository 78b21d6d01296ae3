import type { Kysely } from "kysely";
import { surely } from "../clock.js";
import type { Tables } from "../tables.js";
import { write } from "../write.js";

/** One agent of one project. */
export type Watched = Readonly<Tables["watched"]>;

/** A record of an agent's violation, and how the watchdog weighed it. */
export type StrikeEntry = Readonly<Tables["tries"]>;

/** The watchdog's index into the records. */
export class StrikeLog {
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

  async add(tried: StrikeEntry): Promise<void> {
    await write(this.#db, this.#db.insertInto("tries").values(tried));
  }

  /** A session's refusals since `since` that were not strikes: all its mistakes, and any other for this target. */
  excused(
    { session, agent, target }: Pick<StrikeEntry, "session" | "agent" | "target">,
    since: number,
  ): Promise<StrikeEntry[]> {
    const query = this.#db.selectFrom("tries").selectAll();
    return query
      .where((row) => row.and({ session, agent }))
      .where("at", ">", since)
      .where("weight", "!=", "strike")
      .where((row) => row.or({ weight: "mistake", target }))
      .execute();
  }

  /** The latest strikes after a moment, the newest first. With `owner`, only those in that owner's sessions. */
  strikes(
    { project, agent, owner }: Watched & { owner?: string },
    since: number,
    most: number,
  ): Promise<StrikeEntry[]> {
    const query = this.#strikes(project, since)
      .selectAll()
      .where((row) => row.and({ agent, owner }));
    return query.orderBy("at", "desc").orderBy("seq", "desc").limit(most).execute();
  }

  /** Counts each agent's strikes since `since`, by the model or app that caused them. */
  counts(
    project: string,
    since: number,
  ): Promise<(Pick<StrikeEntry, "agent" | "driver"> & { strikes: number })[]> {
    return this.#strikes(project, since)
      .select(({ fn }) => ["agent", "driver", fn.countAll<number>().as("strikes")])
      .groupBy(["agent", "driver"])
      .execute();
  }

  /** Drops an agent's tries up to a moment, or only one owner's. Their records stay. */
  async forget({ project, agent, owner }: Watched & { owner?: string }, until: number): Promise<void> {
    const removal = this.#db.deleteFrom("tries").where((row) => row.and({ project, agent, owner }));
    await write(this.#db, removal.where("at", "<=", until));
  }

  /** Drops an agent's tries that are older than the window which begins at `since`. */
  async forgetOld(watched: Watched, since: number): Promise<void> {
    await this.forget(watched, await surely(this.#db, since));
  }

  #strikes(project: string, since: number) {
    const query = this.#db.selectFrom("tries").where("project", "=", project);
    return query.where("at", ">", since).where("weight", "=", "strike");
  }
}
