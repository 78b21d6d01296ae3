import { closeSync, openSync, statSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import Database from "better-sqlite3";
import {
  CompiledQuery,
  type DatabaseConnection,
  type SqliteDatabase,
  SqliteDialect,
  type SqliteDialectConfig,
  SqliteDriver,
  type SqliteStatement,
} from "kysely";
import { codeOf } from "../core/base/errors.js";
import { LOCK_WAIT, Outage, type Trouble } from "../core/base/outage.js";
import type { Backend } from "./backend.js";

// How long SQLite itself waits for a lock. That blocks the process, so it is brief, and we retry without blocking.
const BLOCKING_WAIT = 250;
const LONGEST_PAUSE = 50;
const BEGIN = CompiledQuery.raw("begin immediate");
const UNSYNCED = CompiledQuery.raw("pragma synchronous = normal");
const SYNCED = CompiledQuery.raw("pragma synchronous = full");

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
  const opened = new OpenedFile(file);
  const config = { database: () => whenFree(async () => opened.open(), performance.now() + LOCK_WAIT) };
  const dialect = new SqliteDialect(config);
  dialect.createDriver = () => new ImmediateDriver(config, opened);
  return { dialect, locksRows: false, unsynced };
}

/** A ledger in this process's memory. */
export function memoryBackend(): Backend {
  const db = new Database(":memory:");
  // Otherwise a large sort or journal would spill into a temporary file.
  db.pragma("temp_store = memory");
  return { dialect: new SqliteDialect({ database: withKeptStatements(db) }), locksRows: false, unsynced };
}

/**
 * Runs a transaction without syncing. SQLite changes that setting only between transactions, so one
 * connection is held throughout.
 */
const unsynced: Backend["unsynced"] = (db, work) =>
  db.connection().execute(async (connection) => {
    await connection.executeQuery(UNSYNCED);
    try {
      return await connection.transaction().execute(work);
    } finally {
      await connection.executeQuery(SYNCED);
    }
  });

/** Takes the write lock as a transaction begins, so that what it reads cannot change before it writes. */
class ImmediateDriver extends SqliteDriver {
  /** For whoever has the one connection. It counts from when they asked, so that waits in a queue do not add up. */
  #deadline = 0;
  #lockedOutAt = 0;

  readonly #file: OpenedFile;

  constructor(config: SqliteDialectConfig, file: OpenedFile) {
    super(config);
    this.#file = file;
  }

  override async acquireConnection(): Promise<DatabaseConnection> {
    const deadline = performance.now() + LOCK_WAIT;
    this.#file.requireInPlace();
    const connection = await super.acquireConnection();
    this.#deadline = deadline;
    return connection;
  }

  override async beginTransaction(connection: DatabaseConnection): Promise<void> {
    if (this.#deadline < this.#lockedOutAt) throw new Outage("locked");
    await whenFree(() => connection.executeQuery(BEGIN), this.#deadline).catch((error) => {
      if (isBusy(error)) this.#lockedOutAt = performance.now();
      throw error;
    });
  }

  /** The wait for the lock may have been long, so the file is looked at again. */
  override async commitTransaction(connection: DatabaseConnection): Promise<void> {
    this.#file.requireInPlace();
    await super.commitTransaction(connection);
  }
}

/**
 * Detects that the ledger's file was deleted or replaced. SQLite would go on writing records that nobody
 * could read.
 */
class OpenedFile {
  readonly #path: string;
  #db?: Database.Database;
  #identity?: string;
  #changedAt?: bigint;

  constructor(path: string) {
    this.#path = path;
  }

  open(): SqliteDatabase {
    this.#db = open(this.#path);
    this.#identity = this.#look().identity;
    return withKeptStatements(this.#db);
  }

  requireInPlace(): void {
    const { identity, changedAt } = this.#look();
    if (identity === undefined || identity !== this.#identity) throw new Outage("replaced");
    // SQLite would not notice a file that was copied over this one, and would go on from the pages that it has cached.
    if (changedAt !== this.#changedAt) this.#db?.pragma("shrink_memory");
    this.#changedAt = changedAt;
  }

  #look(): { identity?: string; changedAt?: bigint } {
    const [main, log] = [this.#path, `${this.#path}-wal`].map((path) =>
      statSync(path, { bigint: true, throwIfNoEntry: false }),
    );
    return main && log ? { identity: `${main.dev} ${main.ino} ${log.ino}`, changedAt: main.mtimeNs } : {};
  }
}

function open(file: string): Database.Database {
  createPrivately(file);
  const db = new Database(file, { timeout: BLOCKING_WAIT });
  try {
    db.pragma("journal_mode = wal");
    db.pragma("synchronous = full");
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
function withKeptStatements(db: Database.Database): SqliteDatabase {
  const prepared = new Map<string, SqliteStatement>();
  const prepare = (sql: string) => {
    const statement = prepared.get(sql) ?? namingOutages(() => statementOf(db, sql));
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

function statementOf(db: Database.Database, sql: string): SqliteStatement {
  const statement = db.prepare<[readonly unknown[]]>(sql);
  return {
    reader: statement.reader,
    all: (values) => namingOutages(() => statement.all(values)),
    run: (values) => namingOutages(() => statement.run(values)),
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
