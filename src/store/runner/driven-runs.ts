import type { Kysely } from "kysely";
import { jsonText, parseJson } from "../../core/base/json-text.js";
import type { Tables } from "../tables.js";
import { write } from "../write.js";

/** Each way in which a run that Mastbound drives can end. */
export const ENDINGS = [
  "answered",
  "steps",
  "tool_calls",
  "duration",
  "tokens",
  "money",
  "spending_cap",
  "paused",
  "interrupted",
  "stopped",
  "unanswered",
  "cut_off",
  "reviewer_failed",
  "model_failed",
  "program_failed",
  "failed",
] as const;

/** One of `ENDINGS`. */
export type Ending = (typeof ENDINGS)[number];

/** The stored state of a driven run. */
export interface DrivenRunState {
  /** The model's route. A script has none. */
  readonly route?: string;
  /** Whether a confined program chooses the calls. */
  readonly program?: boolean;
  /** The run before it in its chat, and how many lines that one's transcript had then. */
  readonly after?: { readonly run: string; readonly lines: number };
  /** The approval for which it is suspended, and how long it had taken by then. */
  readonly waiting?: { readonly approval: string; readonly duration: number };
  readonly ending?: Ending;
  /** What a provider said of the failure that ended it, without secrets. Only an admin is shown it. */
  readonly provider_said?: string;
  /** The session's untrusted sources when it ended. What later runs read has not steered this one. */
  readonly untrusted?: readonly string[];
}

/** A run that Mastbound drives. One process at a time holds it, and only that one can add to its transcript. */
export interface DrivenRun extends Readonly<Omit<Tables["drives"], "state" | "open">> {
  readonly state: DrivenRunState;
}

/** The driven runs and their transcripts. They stand outside the chain, so they can be deleted. */
export class DrivenRuns {
  readonly #db: Kysely<Tables>;

  constructor(db: Kysely<Tables>) {
    this.#db = db;
  }

  async add({ state, ...drive }: DrivenRun, lines: readonly string[]): Promise<void> {
    await this.#db.transaction().execute(async (db) => {
      await db
        .insertInto("drives")
        .values({ ...drive, open: 1, state: jsonText(state) })
        .execute();
      await append(db, drive.run, 0, lines);
    });
  }

  async find(run: string): Promise<DrivenRun | undefined> {
    const row = await this.#db.selectFrom("drives").selectAll().where("run", "=", run).executeTakeFirst();
    return row && driveFrom(row);
  }

  /** The newest driven run of a session. */
  async lastOf(session: string): Promise<DrivenRun | undefined> {
    const query = this.#db.selectFrom("drives").selectAll().where("session", "=", session);
    const row = await query.orderBy("created_at", "desc").limit(1).executeTakeFirst();
    return row && driveFrom(row);
  }

  /** One owner's open chats, the one with the newest message first. */
  async chats(
    { project, owner }: { project: string; owner: string },
    { offset, limit }: { offset: number; limit: number },
  ): Promise<string[]> {
    const rows = await this.#db
      .selectFrom("drives")
      .innerJoin("sessions", "sessions.id", "drives.session")
      .select("drives.session")
      .where("sessions.project", "=", project)
      .where("sessions.owner", "=", owner)
      .where("sessions.closed_at", "is", null)
      .groupBy("drives.session")
      .orderBy((row) => row.fn.max("drives.created_at"), "desc")
      .orderBy("drives.session")
      .limit(limit)
      .offset(offset)
      .execute();
    return rows.map(({ session }) => session);
  }

  /** A project's unfinished runs that no process holds. */
  async unheld(project: string, now: number): Promise<DrivenRun[]> {
    const query = this.#db.selectFrom("drives").selectAll().where("project", "=", project);
    return (await query.where("open", "=", 1).where("held_until", "<=", now).execute()).map(driveFrom);
  }

  /** Takes the lease on an unfinished run, unless another process has it. If several try, only one gets it. */
  async take(run: string, holder: string, now: number, held_until: number): Promise<DrivenRun | undefined> {
    const update = this.#db.updateTable("drives").set({ holder, held_until }).where("run", "=", run);
    const free = update.where("open", "=", 1).where("held_until", "<=", now).returningAll();
    const [row] = (await write(this.#db, free)).rows;
    return row && driveFrom(row);
  }

  /** Renews a lease, and also changes the state or adds lines after line `at`. Returns false if the lease was lost. */
  advance(
    { run, holder, held_until }: Pick<DrivenRun, "run" | "holder" | "held_until">,
    { state, at = 0, lines = [] }: { state?: DrivenRunState; at?: number; lines?: readonly string[] },
  ): Promise<boolean> {
    return this.#db.transaction().execute(async (db) => {
      const { numUpdatedRows } = await db
        .updateTable("drives")
        .set({ held_until, ...(state && { state: jsonText(state), open: state.ending ? 0 : 1 }) })
        .where((row) => row.and({ run, holder }))
        .executeTakeFirst();
      if (numUpdatedRows === 1n) await append(db, run, at, lines);
      return numUpdatedRows === 1n;
    });
  }

  /** A run's transcript, in order. */
  async lines(run: string): Promise<string[]> {
    const query = this.#db.selectFrom("transcripts").select("line").where("run", "=", run).orderBy("seq");
    return (await query.execute()).map(({ line }) => line);
  }

  /** Deletes all that was said in a session, and says in how many runs. */
  forget(session: string): Promise<number> {
    return this.#db.transaction().execute(async (db) => {
      // The drives go first, so that a process which still holds one can add no more lines.
      const gone = await db.deleteFrom("drives").where("session", "=", session).returning("run").execute();
      for (const { run } of gone) await db.deleteFrom("transcripts").where("run", "=", run).execute();
      return gone.length;
    });
  }
}

async function append(db: Kysely<Tables>, run: string, at: number, lines: readonly string[]): Promise<void> {
  for (const [offset, line] of lines.entries()) {
    await db
      .insertInto("transcripts")
      .values({ run, seq: at + offset + 1, line })
      .execute();
  }
}

function driveFrom({ open: _, state, ...row }: Tables["drives"]): DrivenRun {
  return { ...row, state: parseJson(state) };
}
