import { LOCK_WAIT, Outage } from "../core/base/outage.js";
import { Turns } from "./turns.js";

/**
 * Where this process's transactions wait for a session's lock. Waiting at the database, each would keep a
 * connection, and one stuck session could take them all.
 */
export class SessionQueue {
  readonly #turns = new Turns();

  /** Runs `work` in its turn, or throws if the turn comes too late, so that waits for a stuck session do not add up. */
  take<T>(session: string, work: () => Promise<T>): Promise<T> {
    const deadline = performance.now() + LOCK_WAIT;
    return this.#turns.take(session, "changes", async () => {
      if (performance.now() > deadline) throw new Outage("locked");
      return work();
    });
  }
}
