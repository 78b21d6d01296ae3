import { Outage } from "../core/base/outage.js";
import type { Session } from "../core/chain/rows.js";
import { addMarks, type Marks } from "../core/gate/marks.js";

const MOST_SESSIONS = 1000;

/**
 * The marks that this process last saw on its latest sessions. Marks only grow, so if a session has lost any, or is
 * gone, the database was restored underneath the process, whose models still hold what they read.
 */
export class MarksSeen {
  readonly #marks = new Map<string, Marks>();
  #restored = false;

  /** Notes a session as it was committed. */
  note({ id, memory }: Session): void {
    this.#marks.delete(id);
    this.#marks.set(id, memory.marks);
    const [oldest = id] = this.#marks.keys();
    if (this.#marks.size > MOST_SESSIONS) this.#marks.delete(oldest);
  }

  /** Throws, now and from now on, if the ledger has less of a session than was noted. */
  check(id: string, stored: Session | undefined): void {
    const [seen, marks] = [this.#marks.get(id), stored?.memory.marks];
    if (seen && (marks === undefined || addMarks(marks, seen) !== marks)) this.#restored = true;
    this.requireIntact();
  }

  requireIntact(): void {
    if (this.#restored) throw new Outage("replaced");
  }
}
