import { closeSync, openSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import Database from "better-sqlite3";
import {
  CompiledQuery,
  type DatabaseConnection,
  type SqliteDatabase,
  SqliteDialect,
  SqliteDriver,
  type SqliteStatement,
} from "kysely";
import { codeOf } from "../core/base/errors.js";
import { LOCK_WAIT, Outage, type Trouble } from "../core/base/outage.js";
import { Pacer } from "../platform/pacer.js";
import type { Backend } from "./backend.js";
import { LedgerFiles } from "./sqlite-file.js";

// How long SQLite itself waits for a lock. That blocks the process, so it is brief, and we retry without blocking.
const BLOCKING_WAIT = 250;
const LONGEST_PAUSE = 50;
const BEGIN = CompiledQuery.raw("begin immediate");
const COMMIT = CompiledQuery.raw("commit");
/** For how many milliseconds of one transaction a look at the files holds. */
const LOOK_HOLDS = 5;

/** By the start of SQLite's code. Any other error is the statement's own fault. */
const TROUBLES: readonly (readonly [string, Trouble])[] = [
  ["SQLITE_FULL", "full"],
  ["SQLITE_BUSY", "locked"],
  ["SQLITE_IOERR", "unwritable"],
  ["SQLITE_READONLY", "unwritable"],
  ["SQLITE_CANTOPEN", "away"],
];

/** A ledger in one file, which several processes may share. */
export function sqliteBackend(file: string): Backend {
  const opened = new OpenedLedger(file);
  const driver = new ImmediateDriver(opened);
  const dialect = new SqliteDialect({
    database: () => Promise.reject(new Error("the driver opens the file")),
  });
  dialect.createDriver = () => driver;
  return {
    dialect,
    locksRows: false,
    deferSync: (_, wanted) => opened.takeWritten() && wanted,
    sync: () => opened.files.sync(),
  };
}

/** A ledger in this process's memory. */
export function memoryBackend(): Backend {
  const db = new Database(":memory:");
  // Otherwise a large sort or journal would spill into a temporary file.
  db.pragma("temp_store = memory");
  const dialect = new SqliteDialect({ database: withKeptStatements(db, () => {}) });
  return { dialect, locksRows: false, deferSync: () => false, sync: async () => {} };
}

/**
 * Takes the write lock as a transaction begins, so that what it reads cannot change before it writes. Whoever has
 * written waits for the disk as they give the connection back.
 */
class ImmediateDriver extends SqliteDriver {
  readonly #ledger: OpenedLedger;
  /** For whoever has the one connection. It counts from when they asked, so that waits in a queue do not add up. */
  #askedAt = 0;
  #lockedOutAt = 0;
  readonly #pacer = new Pacer();

  constructor(ledger: OpenedLedger) {
    super({ database: () => whenFree(async () => ledger.open(), performance.now() + LOCK_WAIT) });
    this.#ledger = ledger;
  }

  override async acquireConnection(): Promise<DatabaseConnection> {
    const askedAt = performance.now();
    this.#ledger.requireInPlace();
    const connection = await super.acquireConnection();
    this.#askedAt = askedAt;
    // SQLite answers at once, so a long series of queries would otherwise keep every other request waiting.
    if (this.#pacer.isDue) await this.#pacer.rest();
    return connection;
  }

  override async beginTransaction(connection: DatabaseConnection): Promise<void> {
    const deadline = this.#askedAt + LOCK_WAIT;
    if (deadline < this.#lockedOutAt) throw new Outage("locked");
    await whenFree(() => connection.executeQuery(BEGIN), deadline).catch((error) => {
      if (isBusy(error)) this.#lockedOutAt = performance.now();
      throw error;
    });
  }

  override async commitTransaction(connection: DatabaseConnection): Promise<void> {
    if (performance.now() - this.#askedAt > LOOK_HOLDS) this.#ledger.requireInPlace();
    await connection.executeQuery(COMMIT);
  }

  override async rollbackTransaction(connection: DatabaseConnection): Promise<void> {
    this.#ledger.takeWritten();
    await super.rollbackTransaction(connection);
  }

  override async releaseConnection(): Promise<void> {
    const written = this.#ledger.takeWritten();
    await super.releaseConnection();
    if (written) await this.#ledger.files.sync();
  }

  override async destroy(): Promise<void> {
    await this.#ledger.close();
    await super.destroy();
  }
}

/** The one connection to a ledger's file. */
class OpenedLedger {
  readonly #path: string;
  #db?: Database.Database;
  #files?: LedgerFiles;
  #written = false;

  constructor(path: string) {
    this.#path = path;
  }

  get files(): LedgerFiles {
    if (this.#files === undefined) throw new Outage("away");
    return this.#files;
  }

  open(): SqliteDatabase {
    this.#db = open(this.#path);
    this.#files = new LedgerFiles(this.#path);
    return withKeptStatements(this.#db, () => {
      this.#written = true;
    });
  }

  /** Returns whether anything was written since this was last called. If so, the caller answers for the sync. */
  takeWritten(): boolean {
    const written = this.#written;
    this.#written = false;
    return written;
  }

  requireInPlace(): void {
    // SQLite would not notice a file that was copied over this one, and would go on from the pages that it has cached.
    if (this.files.requireInPlace()) this.#db?.pragma("shrink_memory");
  }

  async close(): Promise<void> {
    await this.#files?.close();
  }
}

function open(file: string): Database.Database {
  createPrivately(file);
  const db = new Database(file, { timeout: BLOCKING_WAIT });
  try {
    db.pragma("journal_mode = wal");
    // SQLite syncs what keeps the files whole, and `LedgerFiles` syncs commits: SQLite's own setting for that cannot
    // be changed once a transaction has shown whether it must wait.
    db.pragma("synchronous = normal");
    // On macOS, a plain sync leaves the data in the drive's cache.
    db.pragma("fullfsync = on");
    // What a person deletes, such as a memory, is overwritten and not merely unlinked.
    db.pragma("secure_delete = on");
    db.pragma("cache_size = -2000");
    // The first read makes the log's file.
    db.pragma("schema_version");
  } catch (error) {
    db.close();
    throw outageOr(error);
  }
  return db;
}

/** Caches prepared statements. Kysely prepares each one every time, which costs more than running it. */
function withKeptStatements(db: Database.Database, onWrite: () => void): SqliteDatabase {
  const prepared = new Map<string, SqliteStatement>();
  const prepare = (sql: string) => {
    const statement = prepared.get(sql) ?? namingOutages(() => statementOf(db, sql, onWrite));
    prepared.set(sql, statement);
    return statement;
  };
  return {
    prepare,
    close: () => db.close(),
    get inTransaction() {
      return db.inTransaction;
    },
  };
}

// Only if it is new: closing any descriptor of a file drops the locks that this process holds on it.
function createPrivately(file: string): void {
  try {
    closeSync(openSync(file, "wx", 0o600));
  } catch (error) {
    if (codeOf(error) !== "EEXIST") throw error;
  }
}

function statementOf(db: Database.Database, sql: string, onWrite: () => void): SqliteStatement {
  const statement = db.prepare<[readonly unknown[]]>(sql);
  const writes = !statement.readonly && sql !== BEGIN.sql;
  const running =
    <T>(run: (values: readonly unknown[]) => T) =>
    (values: readonly unknown[]) => {
      if (writes) onWrite();
      return namingOutages(() => run(values));
    };
  return {
    reader: statement.reader,
    all: running((values) => statement.all(values)),
    run: running((values) => statement.run(values)),
    iterate: (values) => statement.iterate(values),
  };
}

function namingOutages<T>(work: () => T): T {
  try {
    return work();
  } catch (error) {
    throw outageOr(error);
  }
}

function outageOr(error: unknown): unknown {
  const trouble = TROUBLES.find(([start]) => String(codeOf(error)).startsWith(start))?.[1];
  return trouble ? new Outage(trouble, error) : error;
}

function isBusy(error: unknown): boolean {
  return error instanceof Outage && error.trouble === "locked";
}

async function whenFree<T>(attempt: () => Promise<T>, deadline: number): Promise<T> {
  for (let tries = 1; ; tries += 1) {
    try {
      return await attempt();
    } catch (error) {
      if (!isBusy(error) || performance.now() > deadline) throw error;
      await sleep(Math.min(tries, LONGEST_PAUSE));
    }
  }
}
