import type { Kysely } from "kysely";
import { canonical } from "../core/base/digest.js";
import { chained, GENESIS } from "../core/chain/records.js";
import type { JsonObject } from "../core/gate/json.js";
import type { Signer } from "./signing.js";
import type { Tables } from "./tables.js";
import { inTransaction } from "./write.js";

const PAGE = 500;

/** What a person can change outside any run. */
export type Action =
  | "agent.paused"
  | "agent.removed"
  | "pause.lifted"
  | "flag.cleared"
  | "case.closed"
  | "tripwire.added"
  | "tripwire.removed"
  | "person.added"
  | "person.changed"
  | "person.removed"
  | "token.created"
  | "token.revoked"
  | "connection.created"
  | "connection.revoked"
  | "link.created"
  | "pin.changed"
  | "permit.added"
  | "run.undone"
  | "restore.confirmed"
  | "project.moved";

/** Who makes a change, and through which door. */
export interface Author {
  readonly by: string;
  readonly via: "cli" | "console" | "evaluation" | "automatic";
}

/** One change. It never holds a secret or a tripwire's value. */
export interface Change extends Author {
  readonly at: number;
  readonly action: Action;
  /** The name or id of what was changed. */
  readonly subject: string;
  /** Left out for people, who belong to the whole ledger. */
  readonly project?: string;
  readonly details?: JsonObject;
  readonly reason?: string;
}

/** A change in its place in the chain. */
export type HistoryRecord = Change & { readonly kind: "change"; readonly seq: number; readonly hash: string };

/** Which changes to list. */
export interface HistoryFilter {
  /** Only this project's changes, and those to people. */
  readonly project?: string;
  readonly before?: number;
  readonly actions?: readonly Action[];
  /** Only the changes to this case, and to the pauses and flags that it set. */
  readonly case?: string;
}

/** Who changed what outside any run: one hash chain for the ledger, each link of which is signed. */
export class History {
  readonly #db: Kysely<Tables>;
  readonly #signer: Signer;

  constructor(db: Kysely<Tables>, signer: Signer) {
    this.#db = db;
    this.#signer = signer;
  }

  /** Call it last in the transaction that makes the change, since every other change then waits for that to end. */
  add(change: Change): Promise<void> {
    return inTransaction(this.#db, async (db) => {
      for (;;) {
        const last = await new History(db, this.#signer).end();
        const seq = last.seq + 1;
        const body = canonical({ ...change, kind: "change", seq });
        const hash = chained(last.hash, body);
        const signature = this.#signer.sign(historyLink({ seq, hash }));
        const { numInsertedOrUpdatedRows } = await db
          .insertInto("history")
          .values({ seq, project: change.project ?? null, body, hash, signature })
          .onConflict((conflict) => conflict.doNothing())
          .executeTakeFirstOrThrow();
        if (numInsertedOrUpdatedRows === 1n) return;
      }
    });
  }

  /** The number and hash of the last change. */
  async end(): Promise<{ seq: number; hash: string }> {
    const last = this.#db.selectFrom("history").select(["seq", "hash"]).orderBy("seq", "desc").limit(1);
    return (await last.executeTakeFirst()) ?? { seq: 0, hash: GENESIS };
  }

  /** Every change as it is stored, in order. */
  async *chain(): AsyncGenerator<Tables["history"]> {
    const query = this.#db.selectFrom("history").selectAll().orderBy("seq").limit(PAGE);
    for (let seq: number | undefined = 0; seq !== undefined; ) {
      const rows: Tables["history"][] = await query.where("seq", ">", seq).execute();
      yield* rows;
      seq = rows[PAGE - 1]?.seq;
    }
  }

  /** The newest changes that match a filter. */
  async latest(
    limit: number,
    { project, before, actions, case: id }: HistoryFilter = {},
  ): Promise<HistoryRecord[]> {
    let query = this.#db.selectFrom("history").selectAll().orderBy("seq", "desc").limit(limit);
    if (before !== undefined) query = query.where("seq", "<", before);
    if (project !== undefined)
      query = query.where((row) => row("project", "=", project).or("project", "is", null));
    // A body is canonical JSON, in which a quote inside a text is escaped, so no reason can pass for a key.
    const holding = (members: readonly string[]) =>
      query.where((row) => row.or(members.map((member) => row("body", "like", `%${member}%`))));
    if (actions) query = holding(actions.map((action) => `"action":"${action}"`));
    if (id) query = holding([`"subject":"${id}"`, `"case":"${id}"`]);
    return (await query.execute()).map(historyRecord);
  }
}

/** A change from its row. */
export function historyRecord({ body, hash }: Tables["history"]): HistoryRecord {
  return { ...JSON.parse(body), hash };
}

/** What is signed for each change, so that the history cannot be written anew without the key. */
export function historyLink({ seq, hash }: { seq: number; hash: string }): JsonObject {
  return { type: "mastbound history", seq, hash };
}
