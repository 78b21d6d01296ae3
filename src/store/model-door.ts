import type { Kysely } from "kysely";
import { jsonText, parseJson } from "../core/base/json-text.js";
import type { Cost } from "../core/gate/budget.js";
import type { JsonObject } from "../core/gate/json.js";
import { type Marks, UNSEEN } from "../core/gate/marks.js";
import type { State } from "../core/gate/state.js";
import type { Tables } from "./tables.js";
import { inTransaction, write } from "./write.js";

/** How many keys one query names. SQLite takes 32,766 values, and PostgreSQL 65,535. */
const KEYS_A_QUERY = 5000;

/** How many undeclared tools are remembered for one agent. */
const MOST_TOOLS = 200;

/** In place of the run of a row that has outlived it. */
const PRUNED = "";

/** A reply or a tool call that the model door gave to a caller. It holds digests, and no text. */
export interface Given {
  readonly key: string;
  readonly session: string;
  readonly run: string;
  /** Whether two sessions gave this very reply to the same history, so that it identifies neither. */
  readonly shared: boolean;
  readonly detail: {
    /** For a reply: its system messages, and whether it holds an id that no other reply can. */
    readonly system?: string;
    readonly unique?: boolean;
    /** For a reply, its text or its reasoning: the marks under which the model wrote it. */
    readonly marks?: Marks;
    /** For a request that was refused as over budget: the user's latest messages. */
    readonly latest?: string;
    /** For a call: the record that allowed it, and then its result, with the source that it is fenced under. */
    readonly seq?: number;
    readonly result?: string;
    readonly untrusted?: string;
    /** For a call: the forms in which its arguments may come back. */
    readonly args?: readonly string[];
    readonly trace?: Trace;
  };
}

/** A session's counts and marks when it gave a reply, and what its run had spent. */
export interface Trace extends Pick<State, "uses" | "marks"> {
  readonly spent: Cost;
  /** Whether the reply held calls, so that its turn was not over. */
  readonly open: boolean;
  /** Whether it is kept under the conversation's name, and not under a text. */
  readonly named?: boolean;
}

/** A tool that a caller offered to a model, and that its agent does not declare. */
export interface UndeclaredTool {
  readonly name: string;
  readonly definition: JsonObject;
  /** How many calls to it were refused. */
  readonly refused: number;
}

type Agent = Pick<Tables["door_tools"], "project" | "agent">;

/** What the model door has given out, by which it recognises a conversation, and the tools that it has met. */
export class ModelDoorStore {
  readonly #db: Kysely<Tables>;

  constructor(db: Kysely<Tables>) {
    this.#db = db;
  }

  async find(wanted: readonly string[]): Promise<Map<string, Given>> {
    const keys = [...new Set(wanted)];
    const found = new Map<string, Given>();
    for (let at = 0; at < keys.length; at += KEYS_A_QUERY) {
      const query = this.#db.selectFrom("door_replies").selectAll();
      for (const row of await query.where("key", "in", keys.slice(at, at + KEYS_A_QUERY)).execute())
        found.set(row.key, givenFrom(row));
    }
    return found;
  }

  /** Stores a reply and its calls. A key that another session already has becomes `shared`. */
  add(all: readonly Omit<Given, "shared">[]): Promise<void> {
    return inTransaction(this.#db, async (db) => {
      for (const { detail, ...given } of all) {
        await db
          .insertInto("door_replies")
          .values({ ...given, detail: JSON.stringify(detail), shared: 0, continued: 0 })
          .onConflict((conflict) =>
            conflict
              .column("key")
              .doUpdateSet({ shared: 1 })
              .where("door_replies.session", "!=", given.session),
          )
          .execute();
      }
    });
  }

  async traces(keys: readonly string[]): Promise<Map<string, Trace>> {
    const rows = [...(await this.find(keys))];
    return new Map(rows.flatMap(([key, { detail }]) => (detail.trace ? [[key, detail.trace]] : [])));
  }

  /** Stores a trace under each key. `merged` is given the one that the key has. */
  leaveTraces(
    keys: readonly string[],
    place: Pick<Given, "session" | "run">,
    merged: (key: string, held: Trace | undefined) => Trace,
  ): Promise<void> {
    if (keys.length === 0) return Promise.resolve();
    return inTransaction(this.#db, async (db) => {
      const held = await new ModelDoorStore(db).traces(keys);
      // Sorted, so that two replicas lock the rows in one order.
      const rows = keys.toSorted().map((key) => {
        const detail = JSON.stringify({ trace: merged(key, held.get(key)) });
        return { ...place, key, detail, shared: 0, continued: 0 } as const;
      });
      await db
        .insertInto("door_replies")
        .values(rows)
        .onConflict((conflict) =>
          conflict.column("key").doUpdateSet((row) => ({ ...place, detail: row.ref("excluded.detail") })),
        )
        .execute();
    });
  }

  async change({ key, detail }: Given): Promise<void> {
    await write(
      this.#db,
      this.#db
        .updateTable("door_replies")
        .set({ detail: JSON.stringify(detail) })
        .where("key", "=", key),
    );
  }

  /** Notes that a new message follows a reply. Returns true for the first, and false for a retry or a branch. */
  async continue(key: string): Promise<boolean> {
    const update = this.#db.updateTable("door_replies").set({ continued: 1 });
    return (
      (await write(this.#db, update.where("key", "=", key).where("continued", "=", 0))).numAffectedRows === 1n
    );
  }

  /** Forgets the conversations that have no run left, but for what `remainsOf` keeps. */
  async dropPruned(): Promise<void> {
    const pruned = this.#db
      .selectFrom("door_replies")
      .select("session")
      .distinct()
      .where("run", "!=", PRUNED)
      .where("session", "not in", this.#db.selectFrom("runs").select("session"));
    for (const { session } of await pruned.execute()) {
      await inTransaction(this.#db, async (db) => {
        const own = db.deleteFrom("door_replies").where("session", "=", session).where("run", "!=", PRUNED);
        const kept = remainsOf((await own.returningAll().execute()).map(givenFrom));
        await new ModelDoorStore(db).add(kept.map((given) => ({ ...given, run: PRUNED })));
      });
    }
  }

  async undeclared(agent: Agent): Promise<UndeclaredTool[]> {
    const rows = await this.#db
      .selectFrom("door_tools")
      .selectAll()
      .where((row) => row.and(agent))
      .orderBy("name")
      .execute();
    return rows.map(({ name, definition, refused }) => ({
      name,
      definition: parseJson(definition),
      refused,
    }));
  }

  /** Remembers those of these tools that are new, while there is room. */
  async meet(agent: Agent, tools: readonly Omit<UndeclaredTool, "refused">[]): Promise<void> {
    if (tools.length === 0) return;
    const rows = await this.#db
      .selectFrom("door_tools")
      .select("name")
      .where((row) => row.and(agent))
      .execute();
    const known = new Set(rows.map(({ name }) => name));
    const fresh = tools.filter(({ name }) => !known.has(name)).slice(0, Math.max(0, MOST_TOOLS - known.size));
    if (fresh.length === 0) return;
    const values = fresh.map(({ name, definition }) => ({
      ...agent,
      name,
      definition: jsonText(definition),
      refused: 0,
    }));
    await write(
      this.#db,
      this.#db
        .insertInto("door_tools")
        .values(values)
        .onConflict((conflict) => conflict.doNothing()),
    );
  }

  async countRefusal(agent: Agent, name: string): Promise<void> {
    const update = this.#db.updateTable("door_tools").set((row) => ({ refused: row("refused", "+", 1) }));
    await write(
      this.#db,
      update.where((row) => row.and({ ...agent, name })),
    );
  }

  /** Forgets an agent's undeclared tools. Those that its callers still offer are met again. */
  async forgetTools(agent: Agent): Promise<void> {
    await write(
      this.#db,
      this.#db.deleteFrom("door_tools").where((row) => row.and(agent)),
    );
  }
}

function givenFrom(row: Tables["door_replies"]): Given {
  return { ...row, shared: row.shared === 1, detail: JSON.parse(row.detail) };
}

/**
 * Returns what leads back to a pruned conversation, so that it comes back as unseen and with its permits used: each
 * run's last call, and its name. Neither is a digest of anything that was said.
 */
function remainsOf(rows: readonly Given[]): Given[] {
  const calls = rows.filter(({ detail }) => detail.seq !== undefined);
  const inOrder = calls.toSorted((a, b) => (a.detail.seq ?? 0) - (b.detail.seq ?? 0));
  const lastCalls = new Map(inOrder.map((call) => [call.run, call]));
  const names = rows.flatMap(({ detail: { trace }, ...row }) =>
    trace?.named ? { ...row, detail: { trace: { ...trace, marks: UNSEEN, open: false } } } : [],
  );
  return [
    ...[...lastCalls.values()].map((call) => ({ ...call, detail: { unique: true, marks: UNSEEN } })),
    ...names,
  ];
}
