import { setTimeout as sleep } from "node:timers/promises";

/** Tracks the work that a server should finish before it stops. */
export class UnderWay {
  readonly #works = new Set<Promise<unknown>>();

  /** Tracks a promise, and returns it. */
  add<T>(work: Promise<T>): Promise<T> {
    const forget = () => this.#works.delete(ended);
    const ended: Promise<unknown> = work.then(forget, forget);
    this.#works.add(ended);
    return work;
  }

  /** Waits at most this many milliseconds for all of it, and says whether it has ended. */
  async endsWithin(limit: number): Promise<boolean> {
    const waited = new AbortController();
    const late = sleep(limit, true, { signal: waited.signal }).catch(() => true);
    let isLate = false;
    while (this.#works.size > 0 && !isLate)
      isLate = await Promise.race([late, Promise.all(this.#works).then(() => false)]);
    waited.abort();
    return this.#works.size === 0;
  }
}
