import type { Kysely } from "kysely";
import { sha256 } from "../core/base/digest.js";
import { type Counter, counterKey, entriesOf, type Increment } from "../core/gate/permits/counts.js";
import { takeLock } from "./locks.js";
import type { Tables } from "./tables.js";

/** What calls have added to constraints' `times` and `total`. Rows outlive their runs, so pruning frees nothing. */
export class Counts {
  readonly #db: Kysely<Tables>;

  constructor(db: Kysely<Tables>) {
    this.#db = db;
  }

  /** Each counter's count, by its key. Until the transaction ends, no other session can read or change it. */
  async lock(project: string, counters: readonly Counter[], now: number): Promise<Record<string, number>> {
    // Locks are always taken in one order, so that none deadlocks.
    const names = counters.map(({ agent, per }) =>
      JSON.stringify(["counts", project, agent, subjectOf(per)]),
    );
    for (const name of [...new Set(names)].sort()) await takeLock(this.#db, name);
    const counts: Record<string, number> = {};
    for (const counter of counters) counts[counterKey(counter)] ??= await this.#count(project, counter, now);
    return counts;
  }

  /** Counts a call that goes ahead. */
  async add(project: string, tool: string, increments: readonly Increment[], at: number): Promise<void> {
    for (const { agent, per, argument = "", amount } of entriesOf(increments)) {
      const row = { project, agent, subject: subjectOf(per), argument, tool, at, amount };
      await this.#db.insertInto("counts").values(row).execute();
    }
  }

  async #count(project: string, counter: Counter, now: number): Promise<number> {
    const { agent, tools, per, within, argument = "" } = counter;
    // The window has no end, so what a replica with a fast clock wrote counts at once.
    const { sum } = await this.#db
      .selectFrom("counts")
      .select(({ fn }) => fn.sum<string | number | null>("amount").as("sum"))
      .where((row) => row.and({ project, agent, subject: subjectOf(per), argument }))
      .where("at", ">", within === undefined ? -1 : now - within)
      .where("tool", "in", tools)
      .executeTakeFirstOrThrow();
    return Number(sum ?? 0);
  }
}

/** Returns the digest of a `per` fact. The fact itself is not stored, since it may name a person. */
function subjectOf(per: Counter["per"]): string {
  return per === undefined ? "" : sha256(JSON.stringify([per.fact, per.value]));
}
