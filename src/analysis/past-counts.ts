import { type Counter, counterKey, entriesOf, type Increment } from "../core/gate/permits/counts.js";
import type { State } from "../core/gate/state.js";

/** A counted call: when it was made, and the total of its tool's calls up to and with it. */
interface Entry {
  readonly at: number;
  readonly total: bigint;
}

/** Simulates the ledger's counts while recorded calls are replayed in their original order. */
export class PastCounts {
  readonly #entries = new Map<string, Entry[]>();

  /** What the gate would be told of these counters at that moment. */
  at(now: number, counters: readonly Counter[]): State["counts"] {
    const countOf = (counter: Counter) =>
      [...new Set(counter.tools)]
        .map((tool) => this.#entries.get(keyOf(counter, tool)) ?? [])
        .reduce((sum, entries) => sum + totalAfter(entries, now - (counter.within ?? Infinity)), 0);
    return Object.fromEntries(counters.map((counter) => [counterKey(counter), countOf(counter)]));
  }

  /** Counts a call that would have gone ahead. */
  add(tool: string, increments: readonly Increment[], at: number): void {
    for (const entry of entriesOf(increments)) {
      const entries = this.#entries.get(keyOf(entry, tool)) ?? [];
      const last = entries.at(-1) ?? { at, total: 0n };
      entries.push({ at: Math.max(at, last.at), total: last.total + BigInt(entry.amount) });
      this.#entries.set(keyOf(entry, tool), entries);
    }
  }
}

/** Sums the entries after a time, by a binary search. */
function totalAfter(entries: readonly Entry[], time: number): number {
  let [low, high] = [0, entries.length];
  while (low < high) {
    const middle = (low + high) >>> 1;
    if ((entries[middle]?.at ?? time) > time) high = middle;
    else low = middle + 1;
  }
  return Number((entries.at(-1)?.total ?? 0n) - (entries[low - 1]?.total ?? 0n));
}

function keyOf({ agent, per, argument }: Pick<Counter, "agent" | "per" | "argument">, tool: string): string {
  return JSON.stringify([agent, per, argument, tool]);
}
