// Keeps long work from holding the thread, on which a server also decides every call.
import { setImmediate as nextTurn } from "node:timers/promises";

/** For how many milliseconds work may go on before other work gets a turn. */
const SLICE = 10;

/** Cuts one piece of work into slices. */
export class Pacer {
  #since = performance.now();

  /** Whether the slice is used up. */
  get isDue(): boolean {
    return performance.now() - this.#since > SLICE;
  }

  /** Lets the event loop turn, and begins the next slice. */
  async rest(): Promise<void> {
    await nextTurn();
    this.#since = performance.now();
  }
}

/** As `items.map(work)`, in slices. */
export async function pacedMap<T, R>(items: Iterable<T>, work: (item: T) => R): Promise<R[]> {
  const [pacer, results]: [Pacer, R[]] = [new Pacer(), []];
  for (const item of items) {
    results.push(work(item));
    if (pacer.isDue) await pacer.rest();
  }
  return results;
}

/** As `items.filter(test)`, in slices. */
export async function pacedFilter<T>(items: readonly T[], test: (item: T) => boolean): Promise<T[]> {
  const passed = await pacedMap(items, test);
  return items.filter((_, at) => passed[at]);
}
