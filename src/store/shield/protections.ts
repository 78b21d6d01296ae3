import type { Kysely } from "kysely";
import type { Protection } from "../../core/ledger.js";
import type { Statements } from "../statements.js";
import type { Tables } from "../tables.js";
import { write } from "../write.js";
import type { Watched } from "./strike-log.js";

/** The end time of a tripwire, which lasts until it is removed. */
export const NEVER = Number.MAX_SAFE_INTEGER;

/** What the column `owner` holds for a protection that covers everyone. */
const EVERYONE = "";

type Row = Tables["protections"];

/** The shield's pauses, flags and tripwires for a project's agents. */
export class Protections {
  readonly #db: Kysely<Tables>;
  readonly #statements: Statements;

  constructor(db: Kysely<Tables>, statements: Statements) {
    this.#db = db;
    this.#statements = statements;
  }

  /** The protections now in force for one owner's sessions. It is one statement, since every call runs it. */
  async covering(project: string, owner: string, now: number): Promise<Protection[]> {
    return (await this.#statements.protections(this.#db, project, EVERYONE, owner, now)).rows.map(
      protectionFrom,
    );
  }

  /** Every protection now in force, for any owner; the oldest first. */
  async inForce(project: string, now: number): Promise<Protection[]> {
    return (await this.#inForce(project, now).execute()).map(protectionFrom);
  }

  /** The pauses or the flags that one agent has now, for anyone. */
  async onAgent({ project, agent }: Watched, kind: Row["kind"], now: number): Promise<Protection[]> {
    const query = this.#inForce(project, now).where((row) => row.and({ kind, name: agent }));
    return (await query.execute()).map(protectionFrom);
  }

  /** Sets one, in place of any of the same kind, name and owner. False, and no change, if that would cut one short. */
  async set(
    { project, kind, name, owner = EVERYONE, since, until, ...rest }: Protection,
    { shorten = false } = {},
  ): Promise<boolean> {
    const terms = { since, until, detail: JSON.stringify(rest) };
    const insert = this.#db
      .insertInto("protections")
      .values({ project, owner, kind, name, ...terms })
      .onConflict((conflict) =>
        conflict
          .columns(["project", "owner", "kind", "name"])
          .doUpdateSet(terms)
          .where("protections.until", "<=", shorten ? NEVER : until),
      );
    return (await write(this.#db, insert)).numAffectedRows === 1n;
  }

  /** Ends one early. False if it did not hold. */
  async remove(
    { project, kind, name, owner = EVERYONE }: Pick<Protection, "project" | "kind" | "name" | "owner">,
    now: number,
  ): Promise<boolean> {
    const removal = this.#db
      .deleteFrom("protections")
      .where((row) => row.and({ project, owner, kind, name }));
    return (await write(this.#db, removal.where("until", ">", now))).numAffectedRows === 1n;
  }

  #inForce(project: string, now: number) {
    const query = this.#db.selectFrom("protections").selectAll().where("project", "=", project);
    return query.where("until", ">", now).orderBy("since").orderBy("name");
  }
}

function protectionFrom({ detail, owner, ...row }: Row): Protection {
  return { ...row, ...(owner && { owner }), ...JSON.parse(detail) };
}
