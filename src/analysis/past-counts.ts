import { type Counter, counterKey, entriesOf, type Increment } from "../core/gate/permits/counts.js";
import type { State } from "../core/gate/state.js";

/** Simulates the ledger's counts while recorded calls are replayed in their original order. */
export class PastCounts {
  readonly #entries = new Map<string, { tool: string; at: number; amount: number }[]>();

  /** What the gate would be told of these counters at that moment. */
  at(now: number, counters: readonly Counter[]): State["counts"] {
    const countOf = (counter: Counter) =>
      (this.#entries.get(keyOf(counter)) ?? [])
        .filter(({ tool, at }) => counter.tools.includes(tool) && now - at < (counter.within ?? Infinity))
        .reduce((sum, { amount }) => sum + amount, 0);
    return Object.fromEntries(counters.map((counter) => [counterKey(counter), countOf(counter)]));
  }

  /** Counts a call that would have gone ahead. */
  add(tool: string, increments: readonly Increment[], at: number): void {
    for (const entry of entriesOf(increments)) {
      const entries = this.#entries.get(keyOf(entry)) ?? [];
      entries.push({ tool, at, amount: entry.amount });
      this.#entries.set(keyOf(entry), entries);
    }
  }
}

function keyOf({ agent, per, argument }: Pick<Counter, "agent" | "per" | "argument">): string {
  return JSON.stringify([agent, per, argument]);
}
