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
import { postgresAddress, wantsOtherSslMode } from "./postgres-url.js";

/** How long to wait for the server. It is longer than the lock wait, so that a running server reports its own error. */
const ANSWER_WAIT = LOCK_WAIT + 2000;
/** How long a frozen or cut-off process keeps its locks. Shorter than others wait for them, so that they get through. */
const SILENT_HOLD = LOCK_WAIT - 2000;
const PATIENT_HOLD = 5 * 60_000;

// A server that is set to answer a commit before it is on disk could forget the record of an act.
const DURABLE =
  "select set_config('synchronous_commit', 'on', true) where current_setting('synchronous_commit') = 'off'";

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
  const { urls, limits } = postgresAddress(url, process.env);
  const pools = urls.map((connectionString) =>
    new Pool({
      connectionString,
      types,
      keepAlive: true,
      connectionTimeoutMillis: ANSWER_WAIT,
      query_timeout: patient ? undefined : ANSWER_WAIT,
      // A broken connection fails the query that uses it, and is replaced. Unheard, it would end the process.
      onConnect: (client) => void client.on("error", () => {}),
    }).on("error", () => {}),
  );
  // Nothing is set for a connection, since behind a pooler each transaction may get another.
  const settings = Object.entries({
    lock_timeout: LOCK_WAIT,
    idle_in_transaction_session_timeout: patient ? PATIENT_HOLD : SILENT_HOLD,
    ...limits,
  }).map(([name, value]) => `set local ${name} = '${value}'`);
  const driver = driverOf(pools, [...settings, DURABLE].join("; "));
  const dialect = new PostgresDialect({
    pool: () => Promise.reject(new Error("the driver holds the pools")),
  });
  dialect.createDriver = () => driver;
  return {
    dialect,
    locksRows: true,
    // A commit that waits shows to others only once it is on disk, and the server shares its syncs.
    deferSync: async (open, wanted) => {
      if (!wanted) await sql`set local synchronous_commit = off`.execute(open);
      return false;
    },
    sync: async () => {},
    migrationLock: sql`select pg_advisory_xact_lock(hashtext('mastbound migrations'))`,
  };
}

/**
 * A driver over a pool for each way to connect, of which it keeps to the first that the server takes. Kysely's own
 * would wait twice for a silent server, and then reuse its connection.
 */
function driverOf(pools: readonly pg.Pool[], settings: string): Driver {
  let order = pools;
  const connect = async ([pool, ...others]: readonly pg.Pool[], first?: unknown): Promise<pg.PoolClient> => {
    if (pool === undefined) throw first;
    try {
      const client = await pool.connect();
      if (order[0] !== pool) order = [pool, ...pools.filter((other) => other !== pool)];
      return client;
    } catch (error) {
      if (!wantsOtherSslMode(error)) throw error;
      // The server's own reason says more than that it has no TLS.
      return connect(others, codeOf(first) ? first : error);
    }
  };
  return {
    init: async () => {},
    acquireConnection: () =>
      connect(order).then(
        (client) => new Lease(client, settings),
        (cause) => Promise.reject(new Outage(troubleOf(cause) ?? "away", cause)),
      ),
    beginTransaction: (lease: Lease, { isolationLevel, accessMode }) =>
      lease.begin(isolationLevel ?? "read committed", accessMode),
    commitTransaction: (lease: Lease) => lease.commit(),
    rollbackTransaction: (lease: Lease) => lease.rollBack(),
    releaseConnection: async (lease: Lease) => lease.release(),
    destroy: async () => void (await Promise.all(pools.map((pool) => pool.end()))),
  };
}

/** One use of a connection. After an outage it sends nothing more, and is closed, which undoes its transaction. */
class Lease implements DatabaseConnection {
  readonly #client: pg.PoolClient;
  /** The statements with which each transaction starts. */
  readonly #settings: string;
  #inTransaction = false;
  #outage?: Outage;

  constructor(client: pg.PoolClient, settings: string) {
    this.#client = client;
    this.#settings = settings;
  }

  async executeQuery<Row>(query: CompiledQuery): Promise<QueryResult<Row>> {
    const { sql, parameters } = query;
    if (!this.#inTransaction && !/^\s*select\b/i.test(sql)) return this.#alone(query);
    const { rows, rowCount } = await this.#send(sql, [...parameters]);
    return { rows, numAffectedRows: BigInt(rowCount ?? 0) };
  }

  streamQuery(): never {
    throw new Error("the ledger is read a page at a time, and not as a stream");
  }

  async begin(isolation: string, access = ""): Promise<void> {
    this.#inTransaction = true;
    await this.#send(`begin isolation level ${isolation} ${access}; ${this.#settings}`).catch(
      async (error) => {
        // Kysely rolls back only a transaction that began without error.
        await this.rollBack();
        throw error;
      },
    );
  }

  async commit(): Promise<void> {
    this.#inTransaction = false;
    // That is how PostgreSQL answers when a statement has failed and its error was caught.
    if ((await this.#send("commit")).command === "ROLLBACK") throw new Error("the transaction was undone");
  }

  /** It never throws, which would hide the error that called for it. */
  async rollBack(): Promise<void> {
    this.#inTransaction = false;
    await this.#send("rollback").catch((cause) => {
      this.#outage ??= new Outage("away", cause);
    });
  }

  release(): void {
    this.#client.release(this.#outage);
  }

  /** Makes one change in a transaction of its own, so that it has the settings too. */
  async #alone<Row>(query: CompiledQuery): Promise<QueryResult<Row>> {
    await this.begin("read committed");
    const result = await this.executeQuery<Row>(query).catch(async (error) => {
      await this.rollBack();
      throw error;
    });
    await this.commit();
    return result;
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
