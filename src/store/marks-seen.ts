import { Outage } from "../core/base/outage.js";
import type { Session } from "../core/chain/rows.js";
import { addMarks, type Marks } from "../core/gate/marks.js";

const MOST_SESSIONS = 1000;

/** A session's marks, and whether this process knows them to be on disk. */
export interface SeenMarks {
  readonly marks: Marks;
  /** Pruning replaces the marks, and moves this forward. */
  readonly created_at: number;
  synced: boolean;
}

/**
 * The marks that this process last saw on its recent sessions. Marks only grow, so a session that has lost
 * some, or is gone, means that the database was restored while this process's models still remember what they
 * read.
 */
export class MarksSeen {
  readonly #marks = new Map<string, SeenMarks>();
  #restored = false;

  /** Notes a session as it was committed. */
  note(session: Session): SeenMarks {
    const { id, created_at, memory } = session;
    const { marks } = memory;
    const known = this.#known(id, session);
    const seen =
      known && addMarks(known.marks, marks) === known.marks ? known : { marks, created_at, synced: false };
    this.#marks.delete(id);
    this.#marks.set(id, seen);
    const [oldest = id] = this.#marks.keys();
    if (this.#marks.size > MOST_SESSIONS) this.#marks.delete(oldest);
    return seen;
  }

  /** Throws, now and on every later call, if the stored session is missing or has fewer marks than were noted. */
  check(id: string, stored: Session | undefined): void {
    const [seen, marks] = [this.#known(id, stored)?.marks, stored?.memory.marks];
    if (seen && (marks === undefined || addMarks(marks, seen) !== marks)) this.#restored = true;
    this.requireIntact();
  }

  requireIntact(): void {
    if (this.#restored) throw new Outage("replaced");
  }

  /** What was noted of a session, unless it has been pruned since. */
  #known(id: string, stored: Session | undefined): SeenMarks | undefined {
    const known = this.#marks.get(id);
    return known && stored && stored.created_at > known.created_at ? undefined : known;
  }
}
