import { Outage } from "../core/base/outage.js";
import type { LateWrite } from "../core/ledger.js";
import type { SessionQueue } from "./locks.js";

/** How long a write waits for its next try, if its session does nothing else. */
const RETRY = 1000;

/** Commits one write in a transaction of its own. The caller has the session's turn. */
type Commit = (session: string, write: LateWrite["write"]) => Promise<void>;

/** The writes that met an outage. They are kept in memory, and committed in order once the database is back. */
export class LateWrites {
  readonly #queue: SessionQueue;
  readonly #commit: Commit;
  readonly #waiting = new Map<string, LateWrite[]>();
  #timer?: NodeJS.Timeout;

  constructor(queue: SessionQueue, commit: Commit) {
    this.#queue = queue;
    this.#commit = commit;
  }

  add(session: string, late: LateWrite): void {
    const waiting = this.#waiting.get(session) ?? [];
    waiting.push(late);
    this.#waiting.set(session, waiting);
    this.#retryLater();
  }

  /** Commits a session's writes, during that session's turn. Throws only if the outage goes on. */
  async catchUp(session: string): Promise<void> {
    const waiting = this.#waiting.get(session) ?? [];
    for (let late = waiting[0]; late !== undefined; late = waiting[0]) {
      try {
        await this.#commit(session, late.write);
      } catch (error) {
        if (error instanceof Outage) throw error;
        late.onFailure(error);
      }
      waiting.shift();
      if (waiting.length === 0) this.#waiting.delete(session);
    }
  }

  /** Tries each write for the last time. */
  async close(): Promise<void> {
    await this.#catchUpAll().catch((error) => {
      for (const { onFailure } of [...this.#waiting.values()].flat()) onFailure(error);
    });
    this.#waiting.clear();
    clearTimeout(this.#timer);
  }

  async #catchUpAll(): Promise<void> {
    const tries = [...this.#waiting.keys()].map((id) => this.#queue.take(id, () => this.catchUp(id)));
    // One locked session must not hold up the others.
    await Promise.allSettled(tries);
    await Promise.all(tries);
  }

  #retryLater(): void {
    this.#timer ??= setTimeout(async () => {
      await this.#catchUpAll().catch(() => {});
      this.#timer = undefined;
      if (this.#waiting.size > 0) this.#retryLater();
    }, RETRY).unref();
  }
}
