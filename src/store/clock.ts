// Handles clock jumps in the ledger: data is deleted only by time that is known to have passed, and setting
// the clock back does not extend an approval.
import { existsSync, readFileSync } from "node:fs";
import { hostname, uptime } from "node:os";
import type { Kysely } from "kysely";
import { afterReading, believed, CLOCK_TOLERANCE, type ClockState } from "../core/gate/clock.js";
import { takeLock } from "./locks.js";
import type { Tables } from "./tables.js";

const BOOT_ID = "/proc/sys/kernel/random/boot_id";
/** How old the stored reading may grow while calls are made. */
const INTERVAL = 60_000;
/** The reading of a machine that has been silent for this long is dropped. */
const KEPT_FOR = 30 * 24 * 3_600_000;

/** Returns `time` minus any forward clock jump that is not yet accepted. Deletion by age is measured against this. */
export async function surely(db: Kysely<Tables>, time: number): Promise<number> {
  return time - (await readClock(db)).state.lead;
}

/** Keeps this machine's reading in the ledger, and acts on a jump. */
export class ClockWatch {
  readonly #db: Kysely<Tables>;
  #checked?: { readonly offset: number; readonly at: number };

  constructor(db: Kysely<Tables>) {
    this.#db = db;
  }

  /** Call it before an approval is made or used. Within a minute of the last check it reads nothing, unless the clock has jumped. */
  async check(): Promise<void> {
    const at = performance.now();
    const offset = Date.now() - at;
    const last = this.#checked;
    if (last && at - last.at < INTERVAL && Math.abs(offset - last.offset) <= CLOCK_TOLERANCE) return;
    const { jump, age } = await readClock(this.#db);
    if (jump !== 0 || age > INTERVAL) await this.#store();
    this.#checked = { offset, at };
  }

  /** As `check`, for a command that may only read: it writes only if the clock has jumped. */
  async glance(): Promise<void> {
    if ((await readClock(this.#db)).jump !== 0) await this.#store();
  }

  /** Accepts the current clock as correct, when a person says so. */
  believe(): Promise<void> {
    return this.#store(believed);
  }

  surely(time: number): Promise<number> {
    return surely(this.#db, time);
  }

  #store(judged = (state: ClockState) => state): Promise<void> {
    return this.#db.transaction().execute(async (db) => {
      await takeLock(db, "clock");
      const { machine, state, jump, silent } = await readClock(db);
      const reading = JSON.stringify(judged(state));
      await db
        .insertInto("clocks")
        .values({ machine, reading })
        .onConflict((conflict) => conflict.column("machine").doUpdateSet({ reading }))
        .execute();
      for (const other of silent) await db.deleteFrom("clocks").where("machine", "=", other).execute();
      if (jump >= 0) return;
      await db
        .updateTable("approvals")
        .set((row) => ({ expires_at: row("expires_at", "+", jump) }))
        .where("status", "in", ["pending", "approved"])
        .where("expires_at", ">", state.time)
        .execute();
    });
  }
}

/**
 * Reads the clock and compares it with the last reading. A new or restarted machine starts from any machine's
 * latest.
 */
async function readClock(db: Kysely<Tables>) {
  const machine = `${hostname()} ${existsSync(BOOT_ID) ? readFileSync(BOOT_ID, "utf8").trim() : ""}`;
  const rows = await db.selectFrom("clocks").selectAll().execute();
  const stored = new Map(rows.map((row): [string, ClockState] => [row.machine, JSON.parse(row.reading)]));
  const own = stored.get(machine);
  const last = own ?? [...stored.values()].sort((a, b) => b.time - a.time)[0] ?? (await firstState(db));
  const reading = { time: Date.now(), uptime: Math.round(uptime() * 1000) };
  const { state, jump } = afterReading(last, reading, own !== undefined);
  const silent = [...stored].flatMap(([name, { time }]) =>
    name !== machine && time < state.time - state.lead - KEPT_FOR ? [name] : [],
  );
  return { machine, state, jump, silent, age: own ? Math.abs(reading.uptime - own.uptime) : Infinity };
}

/** The initial clock state. With no earlier reading, the newest run shows how much time has surely passed. */
async function firstState(db: Kysely<Tables>): Promise<ClockState> {
  const newest = db.selectFrom("runs").select("started_at").orderBy("started_at", "desc").limit(1);
  const { started_at = Infinity } = (await newest.executeTakeFirst()) ?? {};
  return believed({ time: Math.min(started_at, Date.now()), uptime: 0 });
}
