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
import { codeOf } from "../base/errors.js";
import type { Backend } from "./backend.js";
import { LOCK_WAIT, Outage, type Trouble } from "./outage.js";

// SQLite waits for a lock by blocking the process, so it waits briefly, and we try again without blocking.
const BLOCKING_WAIT = 250;
const LONGEST_PAUSE = 50;
const BEGIN = CompiledQuery.raw("begin immediate");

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
  const config = { database: () => whenFree(async () => open(file), performance.now() + LOCK_WAIT) };
  const dialect = new SqliteDialect(config);
  dialect.createDriver = () => new ImmediateDriver(config);
  return { dialect, locksRows: false };
}

/** A ledger in this process's memory. */
export function memoryBackend(): Backend {
  const db = new Database(":memory:");
  // Otherwise a large sort or journal would spill into a temporary file.
  db.pragma("temp_store = memory");
  return { dialect: new SqliteDialect({ database: withKeptStatements(db) }), locksRows: false };
}

/** Takes the write lock as a transaction begins, so that what it reads cannot change before it writes. */
class ImmediateDriver extends SqliteDriver {
  /** For whoever has the one connection. It counts from when they asked, so that waits in a queue do not add up. */
  #deadline = 0;
  #lockedOutAt = 0;

  override async acquireConnection(): Promise<DatabaseConnection> {
    const deadline = performance.now() + LOCK_WAIT;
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
}

function open(file: string): SqliteDatabase {
  createPrivately(file);
  const db = new Database(file, { timeout: BLOCKING_WAIT });
  try {
    db.pragma("journal_mode = wal");
    db.pragma("synchronous = full");
    // What a person deletes, such as a memory, is overwritten and not merely unlinked.
    db.pragma("secure_delete = on");
    db.pragma("cache_size = -2000");
  } catch (error) {
    db.close();
    throw outageOr(error);
  }
  return withKeptStatements(db);
}

/** Kysely prepares each statement anew, which costs more than running it. */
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
