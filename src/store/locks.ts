// The ledger's locks: one that lasts for a transaction, and a readers-writer lock for work that outlasts one.

import { randomUUID } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import type { Kysely } from "kysely";
import { LOCK_WAIT, Outage } from "../core/base/outage.js";
import type { LastingCommand, Use } from "../core/ledger.js";
import type { Statements } from "./statements.js";
import type { Tables } from "./tables.js";

/** Until this transaction ends, every other that asks for the same name waits, on whichever replica. */
export async function takeLock(transaction: Kysely<Tables>, name: string): Promise<void> {
  await transaction
    .insertInto("locks")
    .values({ name })
    .onConflict((conflict) => conflict.column("name").doUpdateSet({ name }))
    .execute();
}

interface Queue {
  /** Settles once the latest change has ended. */
  readonly changed: Promise<unknown>;
  /** Settles once all work so far has ended. */
  readonly idle: Promise<unknown>;
}

/** An in-process read-write lock for each key: reads run together, and a change runs alone. */
export class ReadWriteLock {
  readonly #queues = new Map<string, Queue>();

  /** Does the work once all earlier work that it conflicts with has ended. */
  take<T>(key: string, use: Use, work: () => Promise<T>): Promise<T> {
    const { changed = Promise.resolve(), idle = changed } = this.#queues.get(key) ?? {};
    const done = (use === "reads" ? changed : idle).then(work);
    const ended = Promise.allSettled([idle, done]).then(() => {
      if (this.#queues.get(key)?.idle === ended) this.#queues.delete(key);
    });
    this.#queues.set(key, { changed: use === "reads" ? changed : ended, idle: ended });
    return done;
  }
}

/**
 * Where this process's transactions wait for a session's lock. Waiting at the database, each would keep a
 * connection, and one stuck session could take them all.
 */
export class SessionQueue {
  readonly #lock = new ReadWriteLock();

  /** Runs `work` in its turn, or throws if the turn comes too late, so that waits for a stuck session do not add up. */
  take<T>(session: string, work: () => Promise<T>): Promise<T> {
    const deadline = performance.now() + LOCK_WAIT;
    return this.#lock.take(session, "changes", async () => {
      if (performance.now() > deadline) throw new Outage("locked");
      return work();
    });
  }
}

/** The lock of a process that has died expires after this long. */
const LEASE = 15_000;
const RENEWAL = 3000;
const POLL = 25;

/** How often a running command looks for a file tool that waits. */
const COMMAND_POLL = 100;

type LockRow = Omit<Tables["file_turns"], "held_until">;

/** Whether a row waits for the lock or holds it. The others are of commands that have given it up. */
const isQueued = (use: LockRow["use"]) => use !== "running" && use !== "suspended";

/**
 * A session's read-write lock across replicas. Each holder is a row: a database lock would tie up a
 * connection while a tool runs.
 */
export class ReplicaLock {
  readonly #db: Kysely<Tables>;
  readonly #statements: Statements;
  readonly #sessions: SessionQueue;
  readonly #here = new ReadWriteLock();

  constructor(db: Kysely<Tables>, statements: Statements, sessions: SessionQueue) {
    this.#sessions = sessions;
    this.#db = db;
    this.#statements = statements;
  }

  /** Runs `work` once all earlier conflicting work has ended. If taking the lock throws, `work` was not run. */
  take<T>(session: string, use: Use, work: () => Promise<T>): Promise<T> {
    return this.#here.take(session, use, async () => {
      return this.#holding(session, use, async (turn) => {
        if (turn.place > 1) await this.#wait(turn);
        return work();
      });
    });
  }

  /** Lets a command run on without the lock. Whenever it is a file tool's turn, on any replica, the command is suspended. */
  runBeside(session: string, { giveUp, ended, suspendedDuring }: LastingCommand): Promise<void> {
    const isWanted = () => !ended.aborted && this.#isToolsTurn(session);
    const standStill = async ({ id }: LockRow) => {
      // It says that it runs, and then looks for a tool, which does the same the other way round.
      do {
        await this.#say(id, "suspended");
        while (await isWanted()) await sleep(POLL);
        await this.#say(id, "running");
      } while (await isWanted());
    };
    // After a failure a tool may be at work, so the command stays suspended.
    const surely = async (turn: LockRow) => {
      while (!ended.aborted && (await standStill(turn).catch(() => "failed"))) await sleep(COMMAND_POLL);
    };
    return this.#holding(session, "running", async (turn) => {
      giveUp();
      const giveWay = async () => (await isWanted()) && suspendedDuring(() => surely(turn));
      for (; !ended.aborted; await sleep(COMMAND_POLL, undefined, { signal: ended }).catch(() => {}))
        await giveWay().catch(() => {});
    });
  }

  async #holding<T>(session: string, use: LockRow["use"], work: (turn: LockRow) => Promise<T>): Promise<T> {
    const turn = await this.#sessions.take(session, () => this.#queue(session, use));
    const renewing = setInterval(() => this.#renew(turn).catch(() => {}), RENEWAL).unref();
    try {
      return await work(turn);
    } finally {
      clearInterval(renewing);
      // The work's result matters more, and a row that stays runs out by itself.
      await this.#leave(turn).catch(() => {});
    }
  }

  #queue(session: string, use: LockRow["use"]): Promise<LockRow> {
    return this.#db.transaction().execute(async (db) => {
      await this.#statements.lockSession(db, session);
      const now = Date.now();
      await db
        .deleteFrom("file_turns")
        .where("session", "=", session)
        .where("held_until", "<=", now)
        .execute();
      const queued = await db
        .selectFrom("file_turns")
        .select("place")
        .where("session", "=", session)
        .execute();
      const place = queued.reduce((last, { place }) => Math.max(last, place), 0) + 1;
      const turn = { id: randomUUID(), session, use, place };
      await db
        .insertInto("file_turns")
        .values({ ...turn, held_until: now + LEASE })
        .execute();
      return turn;
    });
  }

  async #wait(turn: LockRow): Promise<void> {
    const blocks = ({ use, place }: Pick<LockRow, "use" | "place">) =>
      isQueued(use)
        ? place < turn.place && (use !== "reads" || turn.use !== "reads")
        : use === "running" && turn.use !== "command";
    while ((await this.#rowsOf(turn.session)).some(blocks)) await sleep(POLL);
    if (!(await this.#renew(turn)))
      throw new Error("its turn at the session's files ran out while it waited");
  }

  async #isToolsTurn(session: string): Promise<boolean> {
    const first = (await this.#rowsOf(session)).find(({ use }) => isQueued(use));
    return first !== undefined && first.use !== "command";
  }

  #rowsOf(session: string) {
    return this.#db
      .selectFrom("file_turns")
      .select(["use", "place"])
      .where("session", "=", session)
      .where("held_until", ">", Date.now())
      .orderBy("place")
      .execute();
  }

  async #say(id: string, use: LockRow["use"]): Promise<void> {
    await this.#db.updateTable("file_turns").set({ use }).where("id", "=", id).execute();
  }

  async #renew({ id }: LockRow): Promise<boolean> {
    const now = Date.now();
    const update = this.#db.updateTable("file_turns").set({ held_until: now + LEASE });
    const live = update.where("id", "=", id).where("held_until", ">", now);
    return (await live.executeTakeFirst()).numUpdatedRows === 1n;
  }

  async #leave({ id }: LockRow): Promise<void> {
    await this.#db.deleteFrom("file_turns").where("id", "=", id).execute();
  }
}
