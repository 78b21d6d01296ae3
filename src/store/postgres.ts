import {
  type CompiledQuery,
  type DatabaseConnection,
  type Driver,
  PostgresDialect,
  type QueryResult,
  sql,
} from "kysely";
import type pg from "pg";
import { codeOf, messageOf } from "../core/base/errors.js";
import { LOCK_WAIT, Outage, type Trouble } from "../core/base/outage.js";
import type { Backend } from "./backend.js";

/** How long to wait for the server. It is longer than the lock wait, so that a running server reports its own error. */
const ANSWER_WAIT = LOCK_WAIT + 2000;
/** How long a frozen or cut-off process keeps its locks. Shorter than others wait for them, so that they get through. */
const SILENT_HOLD = LOCK_WAIT - 2000;
const PATIENT_HOLD = 5 * 60_000;

// A server that is set to answer a commit before it is on disk could forget the record of an act.
const DURABLE =
  "select set_config('synchronous_commit', 'on', false) where current_setting('synchronous_commit') = 'off'";

/** By the start of the SQLSTATE. Any other error is the statement's own fault. */
const TROUBLES: readonly (readonly [string, Trouble])[] = [
  ["53100", "full"],
  ["55P03", "locked"],
  ["40P01", "locked"],
  ["57014", "silent"],
  ["25006", "unwritable"],
  ["58", "unwritable"],
  ["25P03", "away"],
  ["08", "away"],
  ["53", "away"],
  ["57", "away"],
];

/** A ledger on a PostgreSQL server. If it is `patient`, a statement may take as long as it needs. */
export async function postgresBackend(url: string, patient = false): Promise<Backend> {
  // Loaded late, since the hook's bundle holds this file and few hooks need PostgreSQL.
  const { Pool, TypeOverrides, types: known } = await import("pg");
  const types = new TypeOverrides();
  // The only bigints are times and counts, which a number holds exactly.
  types.setTypeParser(known.builtins.INT8, Number);
  const pool = new Pool({
    connectionString: url,
    types,
    keepAlive: true,
    connectionTimeoutMillis: ANSWER_WAIT,
    lock_timeout: LOCK_WAIT,
    query_timeout: patient ? undefined : ANSWER_WAIT,
    idle_in_transaction_session_timeout: patient ? PATIENT_HOLD : SILENT_HOLD,
    // A broken connection fails the query that uses it, and is replaced. Unheard, it would end the process.
    onConnect: (client) => client.on("error", () => {}).query(DURABLE),
  });
  pool.on("error", () => {});
  const dialect = new PostgresDialect({ pool });
  dialect.createDriver = () => driverOf(pool);
  return {
    dialect,
    locksRows: true,
    unsynced: (db, work) =>
      db.transaction().execute(async (transaction) => {
        await sql`set local synchronous_commit = off`.execute(transaction);
        return work(transaction);
      }),
    migrationLock: sql`select pg_advisory_xact_lock(hashtext('mastbound migrations'))`,
  };
}

/** A driver over the pool. Kysely's own would wait twice for a silent server, and then reuse its connection. */
function driverOf(pool: pg.Pool): Driver {
  return {
    init: async () => {},
    acquireConnection: () =>
      pool.connect().then(
        (client) => new Lease(client),
        (cause) => Promise.reject(new Outage(troubleOf(cause) ?? "away", cause)),
      ),
    beginTransaction: (lease: Lease, { isolationLevel, accessMode }) =>
      lease.begin(isolationLevel ?? "read committed", accessMode),
    commitTransaction: (lease: Lease) => lease.commit(),
    rollbackTransaction: (lease: Lease) => lease.rollBack(),
    releaseConnection: async (lease: Lease) => lease.release(),
    destroy: () => pool.end(),
  };
}

/** One use of a connection. After an outage it sends nothing more, and is closed, which undoes its transaction. */
class Lease implements DatabaseConnection {
  readonly #client: pg.PoolClient;
  #outage?: Outage;

  constructor(client: pg.PoolClient) {
    this.#client = client;
  }

  async executeQuery<Row>({ sql, parameters }: CompiledQuery): Promise<QueryResult<Row>> {
    const { rows, rowCount } = await this.#send(sql, [...parameters]);
    return { rows, numAffectedRows: BigInt(rowCount ?? 0) };
  }

  streamQuery(): never {
    throw new Error("the ledger is read a page at a time, and not as a stream");
  }

  async begin(isolation: string, access = ""): Promise<void> {
    await this.#send(`begin isolation level ${isolation} ${access}`);
  }

  async commit(): Promise<void> {
    // That is how PostgreSQL answers when a statement has failed and its error was caught.
    if ((await this.#send("commit")).command === "ROLLBACK") throw new Error("the transaction was undone");
  }

  /** It never throws, which would hide the error that called for it. */
  async rollBack(): Promise<void> {
    await this.#send("rollback").catch((cause) => {
      this.#outage ??= new Outage("away", cause);
    });
  }

  release(): void {
    this.#client.release(this.#outage);
  }

  async #send(text: string, values?: unknown[]): Promise<pg.QueryResult> {
    if (this.#outage) throw this.#outage;
    try {
      return await this.#client.query(text, values);
    } catch (cause) {
      const trouble = troubleOf(cause);
      if (trouble) this.#outage = new Outage(trouble, cause);
      throw this.#outage ?? cause;
    }
  }
}

function troubleOf(error: unknown): Trouble | undefined {
  // Only the server's errors have a severity. `pg` gives its own time-outs no code.
  if (Object(error).severity === undefined) return /timeout/.test(messageOf(error)) ? "silent" : "away";
  return TROUBLES.find(([start]) => String(codeOf(error)).startsWith(start))?.[1];
}
