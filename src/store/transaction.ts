import type { Kysely } from "kysely";
import { jsonText, parseJson } from "../core/base/json-text.js";
import { bodyOf, chained, type Draft } from "../core/chain/records.js";
import {
  type Approval,
  audienceOf,
  chainEnd,
  prunedEnd,
  type Run,
  type Session,
} from "../core/chain/rows.js";
import type { Grant } from "../core/gate/grant.js";
import { UNSEEN } from "../core/gate/marks.js";
import { Counts } from "./counts.js";
import { FileMarks } from "./file-marks.js";
import { takeLock } from "./locks.js";
import { People } from "./people.js";
import { Quotas } from "./quotas.js";
import { LedgerReader } from "./reader.js";
import { approvalFrom, runFrom } from "./rows.js";
import { EvaluationResults } from "./runner/evaluation-results.js";
import { Protections } from "./shield/protections.js";
import { isSuspicious, type WatchedEvent } from "./shield/watching.js";
import type { Signer } from "./signing.js";
import { Spending } from "./spending.js";
import type { Statements } from "./statements.js";
import type { Tables } from "./tables.js";

/** The only way to change a session, its runs or its approvals. While it is open, the session is locked. */
export class SessionTransaction {
  readonly #db: Kysely<Tables>;
  readonly #statements: Statements;
  readonly #signer: Signer;
  /** The runs that have been recorded in. Each row is written once, when the work is done. */
  readonly #changed = new Map<string, Run>();
  /** What the ledger's watcher must see before this commits. */
  readonly watchedEvents: WatchedEvent[] = [];
  readonly #asLocked: Session;
  #session: Session;
  #skipsSync = false;

  constructor(db: Kysely<Tables>, statements: Statements, signer: Signer, session: Session) {
    this.#db = db;
    this.#statements = statements;
    this.#signer = signer;
    this.#asLocked = session;
    this.#session = session;
  }

  /** Lets the commit return before it is on disk, unless the session changes, as it does when a run starts. */
  skipSync(): void {
    this.#skipsSync = true;
  }

  /** For the ledger, just before it commits. */
  get needsSync(): boolean {
    return !this.#skipsSync || this.#session !== this.#asLocked;
  }

  /** The session, with the changes made so far. */
  get session(): Session {
    return this.#session;
  }

  /** The marks that files keep, so that they are written with the record that lets a file be changed. */
  get fileMarks(): FileMarks {
    return new FileMarks(this.#db);
  }

  /** Callers' caps, so that they are charged with the record of a request to a model. */
  get spending(): Spending {
    return new Spending(this.#db, this.#statements);
  }

  /** The counts of constraints, so that they are read and written with the decision that they bear on. */
  get counts(): Counts {
    return new Counts(this.#db);
  }

  /** Owners' quotas, so that a refusal is counted with its record. */
  get quotas(): Quotas {
    return new Quotas(this.#db);
  }

  /** Pauses, flags and tripwires, so that they are read with the decision that they bear on. */
  get protections(): Protections {
    return new Protections(this.#db, this.#statements);
  }

  /** Evaluation results, so that they are carried over with the answer that changes a declaration. */
  get evaluationResults(): EvaluationResults {
    return new EvaluationResults(this.#db);
  }

  /** Takes a lock that other sessions share, until this commits. */
  lock(name: string): Promise<void> {
    return takeLock(this.#db, name);
  }

  async changeSession(
    changes: Partial<Pick<Session, "memory" | "run" | "standing" | "closed_at" | "pruned" | "created_at">>,
  ): Promise<void> {
    this.#session = { ...this.#session, ...changes };
    const { id, memory, run, standing, closed_at, pruned, created_at } = this.#session;
    const row = { memory: jsonText(memory), run, standing, closed_at, pruned, created_at };
    await this.#db.updateTable("sessions").set(row).where("id", "=", id).execute();
  }

  /** A run of this session. */
  async run(id: string): Promise<Run | undefined> {
    if (this.#changed.has(id)) return this.#changed.get(id);
    const [row] = (await this.#statements.run(this.#db, id, this.#session.id)).rows;
    return row && runFrom(row);
  }

  /** The runs of this session that have not ended, the oldest first. */
  async openRuns(): Promise<Run[]> {
    const ofSession = this.#db.selectFrom("runs").selectAll().where("session", "=", this.#session.id);
    const rows = await ofSession.where("ended_at", "is", null).orderBy("started_at").execute();
    return rows.map((row) => this.#changed.get(row.id) ?? runFrom(row));
  }

  /** What the session's latest run was granted, unless it has had none or that was pruned. */
  async latestGrant(): Promise<Grant | undefined> {
    const run = this.#session.run === null ? undefined : await this.run(this.#session.run);
    if (run === undefined) return undefined;
    const query = this.#db.selectFrom("grants").select("body").where("digest", "=", run.terms.grant);
    const row = await query.executeTakeFirst();
    return row && parseJson(row.body);
  }

  async addRun(run: Run, grant: Grant): Promise<void> {
    const stored = { digest: run.terms.grant, body: jsonText(grant) };
    await this.#db
      .insertInto("grants")
      .values(stored)
      .onConflict((conflict) => conflict.doNothing())
      .execute();
    const row = { ...run, terms: jsonText(run.terms), tally: jsonText(run.tally) };
    await this.#db.insertInto("runs").values(row).execute();
    await this.changeSession({ run: run.id, pruned: null });
  }

  /** Adds entries to a run's chain, and saves its tally with them. */
  async record(run: Run, drafts: readonly Draft[]): Promise<Run> {
    let { records, head } = run;
    for (const draft of drafts) {
      records += 1;
      const body = bodyOf(draft, run.id, records);
      head = chained(head, body);
      const { entry, at } = draft;
      if (isSuspicious(entry))
        this.watchedEvents.push({
          kind: "suspicion",
          run,
          record: { ...entry, run: run.id, seq: records, at },
        });
      await this.#statements.append(
        this.#db,
        run.id,
        records,
        body,
        head,
        draft.kept ? jsonText(draft.kept) : null,
      );
    }
    const recorded = { ...run, records, head };
    this.#changed.set(run.id, recorded);
    return recorded;
  }

  /** The hash of a run's record, if it has one with that number. */
  async hashAt(run: string, seq: number): Promise<string | undefined> {
    return (await new LedgerReader(this.#db).recordAt(run, seq))?.hash;
  }

  /** Whether a run holds this very outcome of the call with that number, from whatever time. */
  async hasOutcome(run: string, call: number, outcome: Draft): Promise<boolean> {
    const later = this.#db.selectFrom("records").select(["seq", "body"]).where("run", "=", run);
    const rows = await later.where("seq", ">", call).where("body", "like", `%"call":${call},%`).execute();
    return rows.some(({ seq, body }) => body === bodyOf({ ...outcome, at: parseJson(body).at }, run, seq));
  }

  /** For the ledger, just before it commits. The chain of a run that has ended is signed. */
  async writeRuns(): Promise<void> {
    for (const run of this.#changed.values()) {
      const { id, tally, records, head, ended_at } = run;
      await this.#statements.advanceRun(this.#db, jsonText(tally), records, head, id);
      if (ended_at === null) continue;
      const signature = this.#signer.sign(chainEnd(run));
      await this.#db.updateTable("runs").set({ ended_at, signature }).where("id", "=", id).execute();
    }
  }

  /** Removes a run with its records, approvals and transcript, and leaves a signed note in its place. */
  async prune({ id: run, session, records, head }: Run, by: string, at: number): Promise<void> {
    const note = { run, session, records, head, at, by };
    const signature = this.#signer.sign(prunedEnd(note));
    await this.#db
      .insertInto("pruned")
      .values({ ...note, signature })
      .execute();
    await this.#db
      .deleteFrom("approvals")
      .where((row) => row.and({ session, run }))
      .execute();
    // A strike counts until the watchdog forgets it. An agent that never earns one would keep its other tries
    // forever.
    await this.#db
      .deleteFrom("tries")
      .where((row) => row.and({ session, run }))
      .where("weight", "!=", "strike")
      .execute();
    // The run goes first, which waits for any process that is indexing it.
    await this.#db.deleteFrom("runs").where("id", "=", run).execute();
    for (const table of ["records", "drives", "transcripts", "run_activity", "run_terms"] as const)
      await this.#db.deleteFrom(table).where("run", "=", run).execute();
  }

  /**
   * Forgets what the session read and was answered, unless it has a run. Its row stays, so that whoever comes back to
   * it, by any door, finds it marked and its permits as used as they were.
   */
  async pruneSession(at: number): Promise<boolean> {
    const { id, memory } = this.#session;
    const runs = this.#db.selectFrom("runs").select("id").where("session", "=", id);
    if (await runs.limit(1).executeTakeFirst()) return false;
    await this.#db.deleteFrom("returned").where("session", "=", id).execute();
    const left = { marks: UNSEEN, session: [], uses: memory.uses };
    await this.changeSession({ memory: left, pruned: 1, created_at: at });
    return true;
  }

  /** An approval of this session. */
  async approval(id: string): Promise<Approval | undefined> {
    const row = await this.#approvals().selectAll().where("id", "=", id).executeTakeFirst();
    return row && approvalFrom(row);
  }

  /**
   * The approval of one of these runs for this exact call that still counts: it waits, or was answered and
   * not used.
   */
  async approvalFor(runs: readonly string[], call: string, now: number): Promise<Approval | undefined> {
    const row = await this.#approvals()
      .selectAll()
      .where("expires_at", ">", now)
      .where("run", "in", runs)
      .where("call", "=", call)
      .where("status", "in", ["pending", "approved", "denied"])
      .executeTakeFirst();
    return row && approvalFrom(row);
  }

  /** The approvals of a run that wait, or that are approved and not yet used. */
  async unusedIn(run: string, now: number): Promise<Approval[]> {
    const unused = this.#approvals()
      .selectAll()
      .where("expires_at", ">", now)
      .where("run", "=", run)
      .where("status", "in", ["pending", "approved"]);
    return (await unused.execute()).map(approvalFrom);
  }

  /** The run of each approval that waits in this session. */
  async waitingRuns(now: number): Promise<string[]> {
    const waiting = this.#approvals()
      .select("run")
      .where("expires_at", ">", now)
      .where("status", "=", "pending");
    return (await waiting.execute()).map(({ run }) => run);
  }

  /**
   * Stores an approval. Its approvers are stored by id, so that a later person with the same name does not
   * get the card.
   */
  async addApproval(given: Approval): Promise<void> {
    const people = new People(this.#db);
    const approvers: string[] = [];
    for (const name of given.ask.approvers) approvers.push(await people.idFor(name));
    const added = { ...given, ask: { ...given.ask, approvers } };
    const { ask, answer: _, ...approval } = added;
    if (added.status === "pending") this.watchedEvents.push({ kind: "approval", approval: added });
    await this.#db
      .insertInto("approvals")
      .values({
        ...approval,
        audience: jsonText(audienceOf(ask)),
        ask: jsonText(ask),
        answer: null,
      })
      .execute();
  }

  async changeApproval(
    id: string,
    status: Approval["status"],
    { ask, answer }: Partial<Pick<Approval, "ask" | "answer">> = {},
  ): Promise<void> {
    const changes = { status, ask: ask && jsonText(ask), answer: answer && jsonText(answer) };
    await this.#db.updateTable("approvals").set(changes).where("id", "=", id).execute();
  }

  async voidApprovalsOf(run: string): Promise<void> {
    await this.#db
      .updateTable("approvals")
      .set({ status: "void" })
      .where("session", "=", this.#session.id)
      .where("run", "=", run)
      .where("status", "in", ["pending", "approved"])
      .execute();
  }

  async addReturned(digests: Iterable<string>): Promise<void> {
    for (const digest of digests) {
      const row = { session: this.#session.id, digest };
      await this.#db
        .insertInto("returned")
        .values(row)
        .onConflict((conflict) => conflict.doNothing())
        .execute();
    }
  }

  hasReturned(digest: string): Promise<boolean> {
    return new LedgerReader(this.#db).sessionHasReturned(this.#session.id, digest);
  }

  #approvals() {
    return this.#db.selectFrom("approvals").where("session", "=", this.#session.id);
  }
}
