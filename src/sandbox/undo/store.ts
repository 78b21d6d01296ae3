// The one file in the state folder that holds every checkpoint. Content is filed by its digest, so it is held once.
import { closeSync, existsSync, openSync } from "node:fs";
import { join } from "node:path";
import Database from "better-sqlite3";
import { ensureHome } from "../../config/machine.js";
import { sha256 } from "../../core/base/digest.js";
import { type Listing, listingFrom } from "./entries.js";

const FILE = "undo.db";
const FORMAT = 2;
const LOCK_WAIT = 10_000;

/** Writes wait for one commit until they are this large, so that no process holds the lock for long. */
const BATCH_BYTES = 16 * 1024 * 1024;

const SCHEMA = `
  create table if not exists contents (id text primary key, bytes blob not null);
  create table if not exists objects (id text primary key, size integer not null, is_listing integer not null, used_at integer not null);
  create table if not exists tops (path text primary key, used_at integer not null, too_large_at integer);
  create table if not exists folders (path text primary key, own text not null, names text not null, stamps blob not null, bytes integer not null, listing text not null);
  create table if not exists sources (path text primary key);
  create table if not exists runs (id text primary key, project text not null, agent text not null, workspace text not null, undoes text, at integer not null);
  create table if not exists steps (run text not null references runs on delete cascade, call text not null, step text not null, checkpoint text not null, at integer not null, primary key (run, call));
  create table if not exists changes (run text not null references runs on delete cascade, path text not null, change text not null, marked integer not null, at integer not null, primary key (run, path));
  create table if not exists rewrites (run text not null references runs on delete cascade, path text not null, essence text not null, primary key (path, essence));
  create table if not exists omissions (run text not null references runs on delete cascade, path text not null, why text not null, primary key (run, path));
  create table if not exists packs (run text not null references runs on delete cascade, repository text not null, id text not null, primary key (run, repository, id));
  create table if not exists pruned (at integer not null);
  pragma user_version = ${FORMAT};`;

type Value = string | number | Buffer | null;

/** The store, open. */
export class Store {
  readonly #db: Database.Database;
  readonly #statements = new Map<string, Database.Statement<Value[]>>();
  #queued: (() => void)[] = [];
  #queuedBytes = 0;
  readonly home: string;
  readonly now: number;

  constructor(home: string, now: number) {
    this.home = home;
    this.now = now;
    if (!hasStore(home)) ensureHome(home);
    closeSync(openSync(join(home, FILE), "a", 0o600));
    this.#db = new Database(join(home, FILE), { timeout: LOCK_WAIT });
    try {
      const format = Number(this.#db.pragma("user_version", { simple: true }));
      if (format > FORMAT) throw new Error(`${FILE} is from a newer Mastbound`);
      // Quicker than making and removing a journal for each commit, and as safe.
      this.#db.pragma("journal_mode = truncate");
      if (format === 0) this.#db.exec("pragma auto_vacuum = full");
      if (format < FORMAT) this.atomically(() => this.#db.exec(SCHEMA));
    } catch (error) {
      this.#db.close();
      throw error;
    }
  }

  all<Row>(sql: string, ...values: Value[]): Row[] {
    return this.#db.prepare<Value[], Row>(sql).all(...values);
  }

  /** Writes with the next commit. */
  write(sql: string, ...values: Value[]): void {
    const statement = this.#statements.get(sql) ?? this.#db.prepare<Value[]>(sql);
    this.#statements.set(sql, statement);
    this.#queued.push(() => statement.run(...values));
  }

  /** Puts all that was written on disk. */
  commit(): void {
    if (this.#queued.length > 0) this.atomically(() => {});
  }

  /** Does the work and commits, while no other process can write. */
  atomically(work: () => void): void {
    const flush = () => {
      for (const write of this.#queued.splice(0)) write();
      this.#queuedBytes = 0;
    };
    this.#db
      .transaction(() => {
        flush();
        work();
        flush();
      })
      .immediate();
  }

  /** Keeps some content, and returns its id. */
  keep(bytes: Buffer, isListing = false): string {
    const id = sha256(bytes);
    this.write("insert or ignore into contents values (?, ?)", id, bytes);
    const note =
      "insert into objects values (?, ?, ?, ?) on conflict do update set used_at = excluded.used_at, is_listing = max(is_listing, excluded.is_listing)";
    this.write(note, id, bytes.length, Number(isListing), this.now);
    this.#queuedBytes += bytes.length;
    if (this.#queuedBytes > BATCH_BYTES) this.commit();
    return id;
  }

  /** Keeps a listing, and returns its id. */
  keepListing(listing: Listing): string {
    return this.keep(Buffer.from(JSON.stringify([...listing])), true);
  }

  /** Content that has been kept. It commits only if it must, since that waits for the disk. */
  content(id: string): Buffer {
    const read = () => this.all<{ bytes: Buffer }>("select bytes from contents where id = ?", id)[0];
    let row = read();
    if (row === undefined) this.commit();
    row ??= read();
    if (row === undefined) throw new Error("its content is missing from the checkpoint");
    return row.bytes;
  }

  /** The listing with this id, or an empty one. */
  listing(id: string | undefined): Listing {
    return listingFrom(id === undefined ? undefined : this.content(id));
  }

  close(): void {
    this.#db.close();
  }
}

/** Whether a checkpoint has ever been kept in this state folder. */
export function hasStore(home: string): boolean {
  return existsSync(join(home, FILE));
}

/** Opens the store for some work, and commits what that wrote. */
export async function withStore<T>(
  home: string,
  now: number,
  work: (store: Store) => Promise<T> | T,
): Promise<T> {
  const store = new Store(home, now);
  try {
    const result = await work(store);
    store.commit();
    return result;
  } finally {
    store.close();
  }
}
