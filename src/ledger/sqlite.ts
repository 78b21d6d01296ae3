import { closeSync, openSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import Database from "better-sqlite3";
import {
  CompiledQuery,
  type DatabaseConnection,
  type SqliteDatabase,
  SqliteDialect,
  SqliteDriver,
} from "kysely";
import { codeOf } from "../base/errors.js";
import type { Backend } from "./backend.js";

// SQLite waits for a lock by blocking the process, so it waits briefly, and we try again without blocking.
const BLOCKING_WAIT = 250;
const TRIES = 60;
const BEGIN = CompiledQuery.raw("begin immediate");

/** A ledger in one file, which several processes may share. */
export function sqliteBackend(file: string): Backend {
  const config = { database: () => whenFree(async () => open(file)) };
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
  override async beginTransaction(connection: DatabaseConnection): Promise<void> {
    await whenFree(() => connection.executeQuery(BEGIN));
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
    throw error;
  }
  return withKeptStatements(db);
}

/** Kysely prepares each statement anew, which costs more than running it. */
function withKeptStatements(db: Database.Database): SqliteDatabase {
  const prepared = new Map<string, Database.Statement<[readonly unknown[]]>>();
  const prepare = (sql: string) => {
    const statement = prepared.get(sql) ?? db.prepare<[readonly unknown[]]>(sql);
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

async function whenFree<T>(attempt: () => Promise<T>): Promise<T> {
  for (let tries = 1; ; tries += 1) {
    try {
      return await attempt();
    } catch (error) {
      if (tries === TRIES || !String(codeOf(error)).startsWith("SQLITE_BUSY")) throw error;
      await sleep(tries);
    }
  }
}
