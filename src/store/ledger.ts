import { existsSync, statSync } from "node:fs";
import { join } from "node:path";
import { Kysely, sql } from "kysely";
import { MastboundError, messageOf } from "../core/base/errors.js";
import { behindOutage } from "../core/base/outage.js";
import type { Session } from "../core/chain/rows.js";
import type { LateWrite, Protection } from "../core/ledger.js";
import { diskHint } from "../platform/hints.js";
import type { Backend } from "./backend.js";
import { ClockWatch } from "./clock.js";
import { Conversations } from "./conversations.js";
import { Drafts } from "./drafts.js";
import { Erasure } from "./erasure/erasure.js";
import { FileMarks } from "./file-marks.js";
import type { History } from "./history.js";
import { LateWrites } from "./late-writes.js";
import { ReadWriteLock, ReplicaLock, SessionQueue, takeLock } from "./locks.js";
import { MarksSeen, type SeenMarks } from "./marks-seen.js";
import { Memories } from "./memories.js";
import { checkFormat, isCurrent, migrate } from "./migrations.js";
import { ModelDoorStore } from "./model-door.js";
import { People } from "./people.js";
import { Projects } from "./projects.js";
import { Quotas } from "./quotas.js";
import { LedgerReader } from "./reader.js";
import { sessionFrom } from "./rows.js";
import { DrivenRuns } from "./runner/driven-runs.js";
import { EvaluationResults } from "./runner/evaluation-results.js";
import { RunIndex } from "./search/run-index.js";
import { CredentialUses } from "./server/credential-uses.js";
import { IdempotencyKeys } from "./server/idempotency-keys.js";
import { OAuthTokens } from "./server/oauth-tokens.js";
import { SignIns } from "./server/sign-ins.js";
import { Transports } from "./server/transports.js";
import { requireSharedKey } from "./shared-key.js";
import { Protections } from "./shield/protections.js";
import { type OversightStores, oversightStores, type Watcher } from "./shield/watching.js";
import { passingSigner, type Signer, signerOf } from "./signing.js";
import { Spending } from "./spending.js";
import { compileStatements, type Statements } from "./statements.js";
import type { Tables } from "./tables.js";
import { SessionTransaction } from "./transaction.js";

/** Where the ledger is. */
export interface LedgerPlace {
  /** The state folder, which must exist. It holds the signing key and, without `url`, the SQLite file. */
  readonly home: string;
  /** A PostgreSQL URL. */
  readonly url?: string;
  /** Lets a statement take as long as it needs, for work on the whole ledger that a person can interrupt. */
  readonly patient?: boolean;
}

/** A session's transaction that has been committed. */
interface Committed<T> {
  readonly result: T;
  readonly seen: SeenMarks;
  /** Whether it has still to wait for the disk. */
  readonly waits: boolean;
  /** The session's project, if the watcher saw something. */
  readonly sighted?: string;
}

/** All state: sessions, runs, approvals, and a hash chain of records for each run. */
export class Ledger extends LedgerReader {
  readonly signer: Signer;
  readonly drafts: Drafts;
  readonly drivenRuns: DrivenRuns;
  readonly evaluationResults: EvaluationResults;
  readonly memories: Memories;
  readonly fileMarks: FileMarks;
  /** For the calls that name files. It is here because every guard of a process shares the ledger. */
  readonly fileLock: ReadWriteLock | ReplicaLock;
  /** Whether a caller's next request may well go to another process. */
  readonly hasReplicas: boolean;
  readonly quotas: Quotas;
  readonly signIns: SignIns;
  readonly oauthTokens: OAuthTokens;
  readonly transports: Transports;
  readonly people: People;
  readonly credentialUses: CredentialUses;
  readonly conversations: Conversations;
  readonly modelDoor: ModelDoorStore;
  readonly spending: Spending;
  readonly protections: Protections;
  readonly history: History;
  readonly clock: ClockWatch;
  readonly projects: Projects;
  readonly erasure: Erasure;
  readonly runIndex: RunIndex;
  readonly idempotencyKeys: IdempotencyKeys;
  readonly oversight: OversightStores;
  readonly #statements: Statements;
  readonly #backend: Backend;
  readonly #sessionQueue = new SessionQueue();
  readonly #late = new LateWrites(this.#sessionQueue, async (id, write) =>
    this.#synced(await this.#locking(id, write)),
  );
  readonly #marksSeen = new MarksSeen();
  #watcher?: Watcher;

  constructor(db: Kysely<Tables>, backend: Backend, signer: Signer) {
    super(db);
    this.signer = signer;
    this.clock = new ClockWatch(db);
    this.projects = new Projects(db, signer);
    this.erasure = new Erasure(db, backend.locksRows);
    this.runIndex = new RunIndex(db, backend);
    this.people = new People(db);
    this.credentialUses = new CredentialUses(db, backend);
    this.idempotencyKeys = new IdempotencyKeys(db, backend.locksRows);
    this.drafts = new Drafts(db);
    this.drivenRuns = new DrivenRuns(db);
    this.evaluationResults = new EvaluationResults(db);
    this.memories = new Memories(db);
    this.fileMarks = new FileMarks(db);
    this.#statements = compileStatements(db, backend.locksRows);
    this.#backend = backend;
    this.hasReplicas = backend.locksRows;
    this.fileLock = this.hasReplicas
      ? new ReplicaLock(db, this.#statements, this.#sessionQueue)
      : new ReadWriteLock();
    this.quotas = new Quotas(db);
    this.signIns = new SignIns(db);
    this.oauthTokens = new OAuthTokens(db);
    this.transports = new Transports(db);
    this.conversations = new Conversations(db, this.#statements);
    this.modelDoor = new ModelDoorStore(db);
    this.oversight = oversightStores(db, this.#statements, signer);
    this.history = this.oversight.history;
    this.protections = this.oversight.protections;
    this.spending = new Spending(db, this.#statements);
  }

  /** The open session with this standing key, if there is one. */
  async standing(key: string): Promise<Session | undefined> {
    const row = await this.db
      .selectFrom("sessions")
      .selectAll()
      .where("standing", "=", key)
      .executeTakeFirst();
    return row && sessionFrom(row);
  }

  /** The ids of the unpruned sessions that began before this time, and that no hook has seen since. */
  async sessionsBefore(time: number): Promise<string[]> {
    const seen = this.db.selectFrom("conversations").select("session").where("seen_at", ">=", time);
    const old = this.db
      .selectFrom("sessions")
      .select("id")
      .where("pruned", "is", null)
      .where("created_at", "<", time);
    return (await old.where("id", "not in", seen).execute()).map(({ id }) => id);
  }

  /** Stores a new session. If an open session already has the same `standing` key, returns that one instead. */
  async addSession(session: Session): Promise<Session> {
    const { standing } = session;
    for (;;) {
      const found = standing === null ? undefined : await this.standing(standing);
      if (found) return found;
      const insert = this.db
        .insertInto("sessions")
        .values({ ...session, memory: JSON.stringify(session.memory) })
        .onConflict((conflict) => conflict.column("standing").doNothing());
      const added = await this.db.transaction().execute((db) => db.executeQuery(insert));
      if (added.numAffectedRows === 1n) return session;
    }
  }

  /** Returns the stored session with this id, and stores the given one first if there is none. */
  async keepSession(session: Session): Promise<Session> {
    const insert = this.db
      .insertInto("sessions")
      .values({ ...session, memory: JSON.stringify(session.memory) })
      .onConflict((conflict) => conflict.column("id").doNothing());
    await this.db.transaction().execute((db) => db.executeQuery(insert));
    return (await this.session(session.id)) ?? session;
  }

  /** Locks a session, does the work and commits it. If the work throws, none of it is kept. */
  async inSession<T>(id: string, work: (transaction: SessionTransaction) => Promise<T>): Promise<T> {
    const committed = await this.#sessionQueue.take(id, async () => {
      await this.#late.catchUp(id);
      return this.#locking(id, work);
    });
    // Outside the session's turn, so that its parallel calls share a sync.
    return this.#synced(committed);
  }

  /** Waits until every record so far is on disk, by a commit that follows them. */
  sync(): Promise<void> {
    return this.db.transaction().execute((db) => takeLock(db, "sync"));
  }

  /** Commits a write once the database is back, ahead of the session's next work. */
  afterOutage(session: string, late: LateWrite): void {
    this.#late.add(session, late);
  }

  async #locking<T>(
    id: string,
    work: (transaction: SessionTransaction) => Promise<T>,
  ): Promise<Committed<T>> {
    await this.clock.check();
    const locked = async (db: Kysely<Tables>) => {
      const [row] = (await this.#statements.lockSession(db, id)).rows;
      const session = row && sessionFrom(row);
      this.#marksSeen.check(id, session);
      if (!session)
        throw new MastboundError("not_found", `there is no session ${id}`, "See `mastbound sessions list`.");
      const transaction = new SessionTransaction(db, this.#statements, this.signer, session);
      const result = await work(transaction);
      await transaction.writeRuns();
      for (const event of transaction.watchedEvents)
        await this.#watcher?.review(
          oversightStores(db, this.#statements, this.signer),
          session.project,
          event,
        );
      return { result, transaction, waits: await this.#backend.deferSync(db, transaction.needsSync) };
    };
    const { result, transaction, waits } = await this.db.transaction().execute(locked);
    const { session, watchedEvents } = transaction;
    const sighted = watchedEvents.length > 0 ? session.project : undefined;
    return { result, seen: this.#marksSeen.note(session), waits, sighted };
  }

  /** A commit also waits if it found marks that this process has not synced: whoever wrote them may not have yet. */
  async #synced<T>({ result, seen, waits, sighted }: Committed<T>): Promise<T> {
    if (waits || !seen.synced) await this.#backend.sync();
    seen.synced = true;
    if (sighted !== undefined) this.#watcher?.committed(sighted);
    return result;
  }

  /** Does work on cases, flags and the like in one transaction. */
  overseeing<T>(work: (stores: OversightStores) => Promise<T>): Promise<T> {
    return this.db.transaction().execute((db) => work(oversightStores(db, this.#statements, this.signer)));
  }

  /** From now until the ledger is closed, this watcher sees each new approval and each suspicious record. */
  watchedBy(watcher: Watcher): this {
    this.#watcher = watcher;
    return this;
  }

  /** Throws unless the database answers, in a format that this release reads. */
  async check(): Promise<void> {
    this.#marksSeen.requireIntact();
    return checkFormat(this.db);
  }

  async close(): Promise<void> {
    await this.#late.close();
    await this.#watcher?.close();
    await this.db.destroy();
  }
}

/** A ledger that lasts as long as this process, and touches no disk. It signs with a key of its own. */
export async function openLedgerInMemory({ readOnly = false } = {}): Promise<Ledger> {
  const backend = (await import("./sqlite.js")).memoryBackend();
  const db = new Kysely<Tables>({ dialect: backend.dialect });
  await migrate(db);
  if (readOnly) await sql`pragma query_only = on`.execute(db);
  return new Ledger(db, backend, passingSigner());
}

/** The SQLite file in a state folder. */
export function ledgerFile(home: string): string {
  return join(home, "ledger.db");
}

/** Opens the ledger, and brings its format up to date. */
export async function openLedger(place: LedgerPlace): Promise<Ledger> {
  const { home, url } = place;
  const backend = await backendAt(place);
  const db = new Kysely<Tables>({ dialect: backend.dialect });
  try {
    if (!(await isCurrent(db))) await upgrade(await backendAt({ ...place, patient: true }));
    const signer = signerOf(home);
    if (url !== undefined) await requireSharedKey(db, signer, home);
    return new Ledger(db, backend, signer);
  } catch (error) {
    await db.destroy().catch(() => {});
    throw unopened(place, error);
  }
}

/** Whether there is a ledger at a place. Looking makes none. */
export async function hasLedger(place: LedgerPlace): Promise<boolean> {
  try {
    if (place.url === undefined)
      return (statSync(ledgerFile(place.home), { throwIfNoEntry: false })?.size ?? 0) > 0;
    const db = new Kysely<Tables>({ dialect: (await backendAt(place)).dialect });
    const looking = sql<{ found: boolean }>`select to_regclass('migrations') is not null as found`.execute(
      db,
    );
    return (await looking.finally(() => db.destroy())).rows[0]?.found === true;
  } catch (error) {
    throw unopened(place, error);
  }
}

function unopened({ home, url }: LedgerPlace, error: unknown): MastboundError {
  const cause = behindOutage(error);
  if (cause instanceof MastboundError) return cause;
  const message = `the ledger ${url === undefined ? ledgerFile(home) : "on PostgreSQL"} cannot be opened: ${messageOf(cause)}`;
  const hint =
    url === undefined
      ? (diskHint(cause) ?? "Check the disk's free space and the file's owner.")
      : "Check `database:`, and that the server is up.";
  return new MastboundError("ledger_unavailable", message, hint, { cause });
}

/** A project's protections, read without making a ledger or changing its format. */
export async function peekAtProtections(
  place: LedgerPlace,
  project: string,
  now: number,
): Promise<Protection[]> {
  if (place.url === undefined && !existsSync(ledgerFile(place.home))) return [];
  const { dialect, locksRows } = await backendAt(place);
  const db = new Kysely<Tables>({ dialect });
  return new Protections(db, compileStatements(db, locksRows))
    .inForce(project, now)
    .finally(() => db.destroy());
}

async function upgrade({ dialect, migrationLock }: Backend): Promise<void> {
  const db = new Kysely<Tables>({ dialect });
  const migrating = db.transaction().execute(async (transaction) => {
    await migrationLock?.execute(transaction);
    await migrate(transaction);
  });
  await migrating.finally(() => db.destroy());
}

/** The database at a place, which is not connected to until it is used. */
export async function backendAt({ home, url, patient }: LedgerPlace): Promise<Backend> {
  return url === undefined
    ? (await import("./sqlite.js")).sqliteBackend(ledgerFile(home))
    : (await import("./postgres.js")).postgresBackend(url, patient);
}
