import { setTimeout as sleep } from "node:timers/promises";
import type { ExpressionBuilder } from "kysely";
import { type Kysely, sql } from "kysely";
import { Outage } from "../../core/base/outage.js";
import { sourceOf } from "../../core/gate/flow.js";
import { isOpen, type PageDraft } from "../drafts.js";
import { Memories, type Memory } from "../memories.js";
import { LedgerReader } from "../reader.js";
import { Cases } from "../shield/cases.js";
import type { Tables } from "../tables.js";
import { eraseCopy, sessionsMarked } from "./copies.js";
import { eraseDraftCopies } from "./draft-copies.js";

/** The largest ledger that is compacted automatically. Calls wait meanwhile, so a larger one needs a person to ask. */
const QUICKLY_REWRITTEN = 128 * 1024 * 1024;
const LOCK_TRIES = 20;

/** The tables that can hold what a person or an agent wrote. */
const WORDY: readonly (keyof Tables)[] = [
  "memories",
  "drafts",
  "records",
  "approvals",
  "transcripts",
  "runs",
  "run_activity",
  "run_terms",
  "retries",
  "cases",
];

/** The lines of a discarded version that are to go. */
export type LinesOf = (project: string, draft: PageDraft) => readonly string[];

/** Takes out of the ledger what people have deleted: its rows, its copies, and then its bytes. */
export class Erasure {
  readonly #db: Kysely<Tables>;
  readonly #isPostgres: boolean;

  constructor(db: Kysely<Tables>, isPostgres: boolean) {
    this.#db = db;
    this.#isPostgres = isPostgres;
  }

  /** Deletes memories, and the copies of their texts. */
  forget(memories: readonly Memory[]): Promise<void> {
    return this.#db.transaction().execute(async (db) => {
      const keyOf = ({ project, owner }: Memory) => JSON.stringify([project, owner]);
      for (const [key, { project, owner }] of new Map(memories.map((memory) => [keyOf(memory), memory]))) {
        const own = memories.filter((memory) => keyOf(memory) === key);
        const recalled = sessionsMarked(db, project, sourceOf({ kind: "capability", name: "recall" }));
        const found = await recalled.select("id as session").where("owner", "=", owner).execute();
        for (const run of new Set(own.map((memory) => memory.run)))
          found.push(...(await db.selectFrom("runs").select("session").where("id", "=", run).execute()));
        const lines = own.flatMap(({ text }) => text.split("\n"));
        const since = own.reduce((first, { created_at }) => Math.min(first, created_at), Infinity);
        for (const session of new Set(found.map((one) => one.session)))
          await eraseCopy(db, { session, lines, since });
      }
      await new Memories(db).forget(memories.map(({ id }) => id));
    });
  }

  /** Deletes the versions of every discarded draft that still has them, and their copies. The discarding itself stays. */
  async dropDiscarded(linesOf: LinesOf): Promise<void> {
    const discards = this.#db
      .selectFrom("drafts")
      .select(["project", "page", "version"])
      .where("draft", "like", '%"step":"discarded"%')
      .where("draft", "not like", '%"text":""%');
    for (const discard of await discards.execute())
      await this.#db.transaction().execute((db) => dropVersions(db, discard, linesOf));
  }

  /** Takes the destinations of pruned runs out of the closed cases that cite them. */
  async dropPrunedEvidence(): Promise<void> {
    await this.#db.transaction().execute(async (db) => {
      const cases = new Cases(db);
      for (const { id, project } of await db
        .selectFrom("cases")
        .select(["id", "project"])
        .where("closed_at", "is not", null)
        .execute()) {
        const found = await cases.find(project, id);
        const evidence = [];
        for (const one of found?.evidence ?? [])
          evidence.push((await new LedgerReader(db).pruned(one.run)) ? { ...one, destinations: [] } : one);
        if (found) await cases.save({ ...found, evidence });
      }
    });
  }

  /** As `compact`, if that is quick and nothing is in the way. False if deleted bytes may remain. */
  async compactIfQuick(): Promise<boolean> {
    const size = this.#isPostgres
      ? sql<{ bytes: number }>`select pg_database_size(current_database()) as bytes`
      : sql<{
          bytes: number;
        }>`select page_count * page_size as bytes from pragma_page_count, pragma_page_size`;
    try {
      const quick = ((await size.execute(this.#db)).rows[0]?.bytes ?? 0) <= QUICKLY_REWRITTEN;
      if (quick) await this.compact();
      else if (!this.#isPostgres) await this.#emptyLog();
      return quick;
    } catch (error) {
      if (error instanceof Outage) return false;
      throw error;
    }
  }

  /** Writes the ledger anew, so that no deleted byte stays in it. Calls wait meanwhile. */
  async compact(): Promise<void> {
    if (this.#isPostgres) {
      for (const table of WORDY) await this.#rewrite(table);
      return;
    }
    // `secure_delete` misses the copies that SQLite leaves in a page when it moves rows to another.
    await whenUnlocked(() => sql`vacuum`.execute(this.#db));
    await this.#emptyLog();
  }

  #emptyLog(): Promise<void> {
    return whenUnlocked(async () => {
      const { rows } = await sql<{ busy: number }>`pragma wal_checkpoint(truncate)`.execute(this.#db);
      if (rows[0]?.busy !== 0) throw new Outage("locked");
    });
  }

  /** `cluster` rewrites a table as `vacuum full` does, and can be given a short wait for its lock, behind which calls queue. */
  #rewrite(table: string): Promise<void> {
    return this.#db.transaction().execute(async (db) => {
      await sql`set local lock_timeout = '2s'`.execute(db);
      const keys = sql<{
        name: string;
      }>`select relname as name from pg_index join pg_class on oid = indexrelid where indrelid = ${table}::regclass and indisprimary`;
      for (const { name } of (await keys.execute(db)).rows)
        await sql`cluster ${sql.table(table)} using ${sql.id(name)}`.execute(db);
      // The planner's statistics hold sample values.
      await sql`analyze ${sql.table(table)}`.execute(db);
    });
  }
}

/** Retries work while SQLite is locked. SQLite itself waits briefly at each try. */
async function whenUnlocked(work: () => Promise<unknown>): Promise<void> {
  for (let tries = 1; ; tries += 1) {
    try {
      await work();
      return;
    } catch (error) {
      if (!(error instanceof Outage && error.trouble === "locked") || tries === LOCK_TRIES) throw error;
      await sleep(10);
    }
  }
}

async function dropVersions(
  db: Kysely<Tables>,
  { project, page, version }: Pick<Tables["drafts"], "project" | "page" | "version">,
  linesOf: LinesOf,
): Promise<void> {
  const at = (version: number) => (row: ExpressionBuilder<Tables, "drafts">) =>
    row.and({ project, page, version });
  const read = async (version: number): Promise<PageDraft | undefined> => {
    const row = await db.selectFrom("drafts").select("draft").where(at(version)).executeTakeFirst();
    return row && JSON.parse(row.draft);
  };
  const discarded = await read(version);
  if (discarded === undefined) return;
  const versions = [{ ...discarded, lines: linesOf(project, discarded) }];
  for (let draft = await read(version - 1); isOpen(draft); draft = await read(draft.version - 1)) {
    versions.unshift({ ...draft, lines: linesOf(project, draft) });
    await db.deleteFrom("drafts").where(at(draft.version)).execute();
  }
  await db
    .updateTable("drafts")
    .set({ draft: JSON.stringify({ ...discarded, text: "" }) })
    .where(at(version))
    .execute();
  await eraseDraftCopies(db, project, versions);
}
