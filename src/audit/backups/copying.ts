// Copies a whole ledger between databases. It copies whichever tables exist, so none can be forgotten.
import { randomUUID } from "node:crypto";
import { closeSync, existsSync, fsyncSync, linkSync, openSync, rmSync } from "node:fs";
import Database from "better-sqlite3";
import { Kysely, SqliteDialect, sql } from "kysely";
import { codeOf, MastboundError, messageOf } from "../../core/base/errors.js";
import { behindOutage } from "../../core/base/outage.js";
import { backendAt, type LedgerPlace, ledgerFile } from "../../store/ledger.js";
import { formatOf, migrate } from "../../store/migrations.js";

type Row = Record<string, unknown>;
type AnyTables = Kysely<Record<string, Row>>;

/** A final change to apply to a copy, before anyone can use it. */
type Finish = (copy: AnyTables) => Promise<void>;

/** How many rows each table had. */
export type Copied = Record<string, number>;

/** How many rows to copy at once. One row can hold a call of several megabytes. */
const BATCH_ROWS = 100;
const BATCH_CHARACTERS = 4_000_000;

/** Copies a SQLite ledger that no process has open into an empty one: all of it, or nothing. The file is not changed. */
export async function copyLedger(file: string, to: LedgerPlace, finish?: Finish): Promise<Copied> {
  if (!existsSync(file))
    throw new MastboundError("not_found", `there is no ledger at ${file}`, "Name its file with --from.");
  const backend = await backendAt({ ...to, patient: true });
  const target: AnyTables = new Kysely({ dialect: backend.dialect });
  const source = sqliteFile(file);
  try {
    await holdAlone(source, file);
    return await target.transaction().execute(async (transaction) => {
      await backend.migrationLock?.execute(transaction);
      await migrate(transaction);
      // A ledger that has only been opened is still empty, though it has noted a key, a clock and a project.
      for (const table of ["signer", "clocks", "projects", "locks"])
        await transaction.deleteFrom(table).execute();
      const copied: Copied = {};
      for (const table of await tablesOf(source)) {
        await requireEmpty(transaction, table);
        copied[table] = await insertAll(transaction, table, source.selectFrom(table).selectAll().stream());
      }
      await finish?.(transaction);
      return copied;
    });
  } catch (cause) {
    throw failure(cause, "nothing was copied", "Check the URL, that the server is up, and its free space.");
  } finally {
    await Promise.all([source.destroy(), target.destroy()]);
  }
}

/** Writes a ledger, as it stood at one moment, to a new SQLite file. Calls go on meanwhile. */
export async function backUpLedger({ home, url }: LedgerPlace, file: string, finish?: Finish): Promise<void> {
  if (existsSync(file))
    throw new MastboundError("bad_input", `${file} is there already`, "Name a new file, or remove that one.");
  const draft = `${file}.${randomUUID()}`;
  try {
    closeSync(openSync(draft, "wx", 0o600));
    await (url === undefined ? vacuumInto(ledgerFile(home), draft) : dumpInto({ home, url }, draft));
    const copy = sqliteFile(draft);
    await finish?.(copy).finally(() => copy.destroy());
    const written = openSync(draft, "r+");
    fsyncSync(written);
    closeSync(written);
    linkSync(draft, file);
  } catch (cause) {
    throw failure(cause, `${file} was not written`, "Check that its folder is there, and has room.");
  } finally {
    rmSync(draft, { force: true });
  }
}

async function vacuumInto(ledger: string, draft: string): Promise<void> {
  const source = sqliteFile(ledger);
  await sql`vacuum into ${draft}`.execute(source).finally(() => source.destroy());
}

async function dumpInto(from: LedgerPlace, draft: string): Promise<void> {
  const source: AnyTables = new Kysely({ dialect: (await backendAt({ ...from, patient: true })).dialect });
  const target = sqliteFile(draft);
  const dump = (snapshot: AnyTables) =>
    target.transaction().execute(async (transaction) => {
      await migrate(transaction);
      for (const table of await tablesOf(transaction))
        await insertAll(transaction, table, throughCursor(snapshot, table));
    });
  try {
    await source.transaction().setIsolationLevel("repeatable read").execute(dump);
  } finally {
    await Promise.all([source.destroy(), target.destroy()]);
  }
}

function sqliteFile(file: string): AnyTables {
  const database = async () => new Database(file, { fileMustExist: true, timeout: 1000 });
  return new Kysely({ dialect: new SqliteDialect({ database }) });
}

/**
 * Locks the SQLite file exclusively, or another process could write marks that the copy lacks. An older
 * format is migrated in a transaction that is never committed.
 */
async function holdAlone(source: AnyTables, file: string): Promise<void> {
  try {
    await sql`pragma locking_mode = exclusive`.execute(source);
    await sql`begin exclusive`.execute(source);
    await formatOf(source);
  } catch (cause) {
    const [what, hint] = String(codeOf(cause)).startsWith("SQLITE_BUSY")
      ? ["is in use", "Stop `mastbound serve`, the console, and every client that has a gateway open."]
      : [`is not a ledger: ${messageOf(cause)}`, "Name a ledger.db, or a file from `mastbound db backup`."];
    throw new MastboundError("bad_input", `${file} ${what}`, hint, { cause });
  }
  await migrate(source);
}

async function tablesOf(sqlite: AnyTables): Promise<string[]> {
  const tables = await sqlite.introspection.getTables();
  return tables.map(({ name }) => name).filter((name) => name !== "migrations");
}

async function requireEmpty(target: AnyTables, table: string): Promise<void> {
  if ((await target.selectFrom(table).selectAll().limit(1).executeTakeFirst()) === undefined) return;
  throw new MastboundError(
    "bad_input",
    `nothing was copied: the ledger to copy to is not empty, and already has ${table}`,
    "Two ledgers cannot be merged. Name an empty `database:`, or stop Mastbound and move ledger.db* out of the state folder.",
  );
}

async function* throughCursor(postgres: AnyTables, table: string): AsyncGenerator<Row> {
  await sql`declare copying no scroll cursor for select * from ${sql.table(table)}`.execute(postgres);
  for (let more = true; more; ) {
    const { rows } = await sql<Row>`fetch ${sql.lit(BATCH_ROWS)} from copying`.execute(postgres);
    yield* rows;
    more = rows.length === BATCH_ROWS;
  }
  await sql`close copying`.execute(postgres);
}

async function insertAll(target: AnyTables, table: string, rows: AsyncIterable<Row>): Promise<number> {
  const batch: Row[] = [];
  let [count, characters] = [0, 0];
  const insert = async () => {
    if (batch.length > 0) await target.insertInto(table).values(batch.splice(0)).execute();
    characters = 0;
  };
  for await (const row of rows) {
    batch.push(row);
    count += 1;
    for (const value of Object.values(row)) characters += String(value).length;
    if (batch.length === BATCH_ROWS || characters > BATCH_CHARACTERS) await insert();
  }
  await insert();
  return count;
}

function failure(error: unknown, outcome: string, hint: string): MastboundError {
  const cause = behindOutage(error);
  if (cause instanceof MastboundError) return cause;
  return new MastboundError("ledger_unavailable", `${outcome}: ${messageOf(cause)}`, hint, { cause });
}
