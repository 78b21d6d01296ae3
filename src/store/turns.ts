import type { Use } from "../core/ledger.js";

interface Queue {
  /** Settles once the latest change has ended. */
  readonly changed: Promise<unknown>;
  /** Settles once all work so far has ended. */
  readonly idle: Promise<unknown>;
}

/** An in-process read-write lock for each key: reads run together, and a change runs alone. */
export class Turns {
  readonly #queues = new Map<string, Queue>();

  /** Does the work once all earlier work that it conflicts with has ended. */
  take<T>(key: string, use: Use, work: () => Promise<T>): Promise<T> {
    const { changed = Promise.resolve(), idle = changed } = this.#queues.get(key) ?? {};
    const done = (use === "changes" ? idle : changed).then(work);
    const ended = Promise.allSettled([idle, done]).then(() => {
      if (this.#queues.get(key)?.idle === ended) this.#queues.delete(key);
    });
    this.#queues.set(key, { changed: use === "changes" ? ended : changed, idle: ended });
    return done;
  }
}
