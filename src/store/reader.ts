import { setImmediate as nextTurn } from "node:timers/promises";
import type { Kysely } from "kysely";
import { parseJson } from "../core/base/json-text.js";
import type { LedgerRecord } from "../core/chain/records.js";
import type { Approval, Audience, Run, Session } from "../core/chain/rows.js";
import type { Grant } from "../core/gate/grant.js";
import type { RunFilter, StoredRecord } from "../core/ledger.js";
import { approvalFrom, runFrom, sessionFrom } from "./rows.js";
import type { Tables } from "./tables.js";

const PAGE = 500;

/** Everything that can be read from the ledger without a lock. */
export class LedgerReader {
  protected readonly db: Kysely<Tables>;

  constructor(db: Kysely<Tables>) {
    this.db = db;
  }

  async session(id: string): Promise<Session | undefined> {
    const row = await this.db.selectFrom("sessions").selectAll().where("id", "=", id).executeTakeFirst();
    return row && sessionFrom(row);
  }

  /** The sessions that are not closed, or all of them; the newest first. */
  async sessions(which: "open" | "all"): Promise<Session[]> {
    const all = this.#listedSessions();
    return (await (which === "all" ? all : all.where("closed_at", "is", null)).execute()).map(sessionFrom);
  }

  /** A project's open sessions, or one owner's: those of MCP clients without hooks, and then the newest others. */
  async openSessions(
    { project, owner }: { project: string; owner?: string },
    others: number,
  ): Promise<Session[]> {
    const open = this.#listedSessions().where("project", "=", project).where("closed_at", "is", null);
    const query = owner === undefined ? open : open.where("owner", "=", owner);
    // Standing sessions are few. Given the project too, SQLite would read all its sessions to find them.
    const everyStanding = await this.db
      .selectFrom("sessions")
      .selectAll()
      .where("standing", ">", "")
      .execute();
    const standing = everyStanding
      .filter(
        (row) => row.project === project && row.owner === (owner ?? row.owner) && row.closed_at === null,
      )
      .sort((a, b) => b.created_at - a.created_at);
    const named = await query.where("standing", "is", null).limit(others).execute();
    return [...standing, ...named].map(sessionFrom);
  }

  /** Newest first. A pruned session is left out, unless a client would come back to it and a person may want to clear it. */
  #listedSessions() {
    return this.db
      .selectFrom("sessions")
      .selectAll()
      .where((row) => row.or([row("pruned", "is", null), row("standing", "is not", null)]))
      .orderBy("created_at", "desc");
  }

  async run(id: string): Promise<Run | undefined> {
    const row = await this.db.selectFrom("runs").selectAll().where("id", "=", id).executeTakeFirst();
    return row && runFrom(row);
  }

  /** The open run of each MCP client without hooks. */
  async standingRuns(): Promise<Run[]> {
    const latest = this.db.selectFrom("sessions").select("run").where("standing", ">", "");
    const query = this.db
      .selectFrom("runs")
      .selectAll()
      .where("id", "in", latest)
      .where("ended_at", "is", null);
    return (await query.execute()).map(runFrom);
  }

  /** Runs, the newest first, read a page at a time. */
  async *runs(filter: RunFilter = {}): AsyncGenerator<Run> {
    let page = await this.runPage(filter, PAGE);
    while (page.length > 0) {
      yield* page;
      page = page.length < PAGE ? [] : await this.runPage(filter, PAGE, page.at(-1));
    }
  }

  /** The newest runs or, with `before`, the newest of those that started before that one. */
  async runPage(filter: RunFilter, limit: number, before?: Pick<Run, "started_at" | "id">): Promise<Run[]> {
    let query = this.db.selectFrom("runs").selectAll().orderBy("started_at", "desc").orderBy("id", "desc");
    for (const column of ["project", "agent", "session", "owner"] as const) {
      if (filter[column] !== undefined) query = query.where(column, "=", filter[column]);
    }
    if (before) {
      query = query.where((row) =>
        row(row.refTuple("started_at", "id"), "<", row.tuple(before.started_at, before.id)),
      );
    }
    return (await query.limit(limit).execute()).map(runFrom);
  }

  async grant(digest: string): Promise<Grant> {
    const query = this.db.selectFrom("grants").select("body").where("digest", "=", digest);
    return parseJson((await query.executeTakeFirstOrThrow()).body);
  }

  /** A run's records as stored text, in order, after record number `after`. */
  async *chain(run: string, after = 0): AsyncGenerator<Tables["records"]> {
    const query = this.db.selectFrom("records").selectAll().where("run", "=", run).orderBy("seq").limit(PAGE);
    for (let seq: number | undefined = after; seq !== undefined; ) {
      const rows: Tables["records"][] = await query.where("seq", ">", seq).execute();
      yield* rows;
      seq = rows[PAGE - 1]?.seq;
      // SQLite answers without letting other work run, which a long run would hold up.
      if (seq !== undefined) await nextTurn();
    }
  }

  /** A run's records, in order, after record number `after`. */
  async *records(run: string, after = 0): AsyncGenerator<StoredRecord> {
    for await (const row of this.chain(run, after)) yield storedRecord(row);
  }

  /** The records of a project's newest runs whose JSON holds a text, which is read as a pattern of SQL's `like`. */
  async recentRecordsWith(project: string, runs: number, text: string): Promise<LedgerRecord[]> {
    const own = this.db.selectFrom("runs").select("id").where("project", "=", project);
    const newest = own.orderBy("started_at", "desc").limit(runs);
    const query = this.db.selectFrom("records").select("body").where("run", "in", newest);
    return (await query.where("body", "like", `%${text}%`).execute()).map(({ body }) => parseJson(body));
  }

  /** Whether a result in this session held the value with this digest, in a field that a permit named. */
  async sessionHasReturned(session: string, digest: string): Promise<boolean> {
    const query = this.db.selectFrom("returned").select("digest").where("session", "=", session);
    return (await query.where("digest", "=", digest).executeTakeFirst()) !== undefined;
  }

  /** One record of a run. */
  async recordAt(run: string, seq: number): Promise<StoredRecord | undefined> {
    const row = await this.db
      .selectFrom("records")
      .selectAll()
      .where("run", "=", run)
      .where("seq", "=", seq)
      .executeTakeFirst();
    return row && storedRecord(row);
  }

  /** The hash of one record, which stands for the chain up to it. */
  async hashAt(run: string, seq: number): Promise<string | undefined> {
    const query = this.db
      .selectFrom("records")
      .select("hash")
      .where((row) => row.and({ run, seq }));
    return (await query.executeTakeFirst())?.hash;
  }

  /** The note that a run was pruned, if it was. */
  pruned(run: string): Promise<Tables["pruned"] | undefined> {
    return this.db.selectFrom("pruned").selectAll().where("run", "=", run).executeTakeFirst();
  }

  /** Whether any run of a session has been pruned. */
  async hasPruned(session: string): Promise<boolean> {
    const query = this.db.selectFrom("pruned").select("run").where("session", "=", session).limit(1);
    return (await query.executeTakeFirst()) !== undefined;
  }

  /** The runs that records name and the ledger does not have. */
  async missingRuns(): Promise<string[]> {
    const query = this.db.selectFrom("records").select("run").where("seq", "=", 1);
    const rows = await query.where("run", "not in", this.db.selectFrom("runs").select("id")).execute();
    return rows.map(({ run }) => run);
  }

  async approval(id: string): Promise<Approval | undefined> {
    const row = await this.db.selectFrom("approvals").selectAll().where("id", "=", id).executeTakeFirst();
    return row && approvalFrom(row);
  }

  /** Changes whenever an approval does, or a person answers another in its run. Cheap enough to poll. */
  async approvalPulse(id: string): Promise<{ status: Approval["status"]; answers: number } | undefined> {
    const query = this.db.selectFrom("approvals").innerJoin("runs", "runs.id", "approvals.run");
    const row = await query.select(["status", "tally"]).where("approvals.id", "=", id).executeTakeFirst();
    return row && { status: row.status, answers: parseJson(row.tally).answers };
  }

  /** The approvals that wait for an answer, the oldest first. */
  async waiting(now: number): Promise<Approval[]> {
    return (await this.#waiting(now).selectAll().execute()).map(approvalFrom);
  }

  /** Only the id and audience of each. Cheap enough to poll, however long their calls are. */
  async waitingAudiences(now: number): Promise<(Audience & { id: string })[]> {
    const rows = await this.#waiting(now).select(["id", "audience"]).execute();
    return rows.map(({ id, audience }) => ({ ...parseJson(audience), id }));
  }

  /** For each session that has any: how many of its calls wait for an answer, or are approved and have not run. */
  async unusedApprovals(now: number): Promise<Map<string, number>> {
    const rows = await this.db
      .selectFrom("approvals")
      .select(({ fn }) => ["session", fn.countAll<number>().as("count")])
      .where("status", "in", ["pending", "approved"])
      .where("expires_at", ">", now)
      .groupBy("session")
      .execute();
    return new Map(rows.map(({ session, count }) => [session, count]));
  }

  #waiting(now: number) {
    return this.db
      .selectFrom("approvals")
      .where("status", "=", "pending")
      .where("expires_at", ">", now)
      .orderBy("created_at");
  }

  /** Every approval of a run, the oldest first. */
  async approvalsOf({ id, session }: Run): Promise<Approval[]> {
    const query = this.db
      .selectFrom("approvals")
      .selectAll()
      .where("session", "=", session)
      .where("run", "=", id);
    return (await query.orderBy("created_at").execute()).map(approvalFrom);
  }
}

function storedRecord({ body, hash, kept }: Tables["records"]): StoredRecord {
  return { record: parseJson(body), hash, kept: kept === null ? undefined : parseJson(kept) };
}
