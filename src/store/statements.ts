import { type CompiledQuery, type Kysely, type QueryResult, sql } from "kysely";
import type { Tables } from "./tables.js";

/** Runs a statement with values in the order of its placeholders. */
type Statement<Values extends unknown[], Row> = (
  db: Kysely<Tables>,
  ...values: Values
) => Promise<QueryResult<Row>>;

/** The statements that every gated call runs. Building one anew costs more than running it. */
export function compileStatements(db: Kysely<Tables>, locksRows: boolean) {
  const later = sql<never>`${null}`;
  return {
    lockSession: statement<[id: string], Tables["sessions"]>(
      db
        .selectFrom("sessions")
        .selectAll()
        .where("id", "=", later)
        .$if(locksRows, (query) => query.forUpdate()),
    ),
    run: statement<[id: string, session: string], Tables["runs"]>(
      db.selectFrom("runs").selectAll().where("id", "=", later).where("session", "=", later),
    ),
    protections: statement<
      [project: string, everyone: string, owner: string, now: number],
      Tables["protections"]
    >(
      db
        .selectFrom("protections")
        .selectAll()
        .where("project", "=", later)
        .where("owner", "in", [later, later])
        .where("until", ">", later),
    ),
    conversationsSeen: statement<[owner: string, since: number], Tables["conversations"]>(
      db.selectFrom("conversations").selectAll().where("owner", "=", later).where("seen_at", ">", later),
    ),
    append: statement<[run: string, seq: number, body: string, hash: string, kept: string | null], never>(
      db.insertInto("records").values({ run: later, seq: later, body: later, hash: later, kept: later }),
    ),
    lockAccount: statement<[project: string, caller: string], Tables["accounts"]>(
      db
        .selectFrom("accounts")
        .selectAll()
        .where("project", "=", later)
        .where("caller", "=", later)
        .$if(locksRows, (query) => query.forUpdate()),
    ),
    saveMeters: statement<[meters: string, project: string, caller: string], never>(
      db
        .updateTable("accounts")
        .set({ meters: later })
        .where("project", "=", later)
        .where("caller", "=", later),
    ),
    addSpend: statement<
      [project: string, day: string, agent: string, caller: string, route: string, ...amount: number[]],
      never
    >(
      db
        .insertInto("spending")
        .values({
          project: later,
          day: later,
          agent: later,
          caller: later,
          route: later,
          requests: later,
          tokens: later,
          money: later,
          estimated_tokens: later,
          estimated_money: later,
        })
        .onConflict((conflict) =>
          conflict.columns(["project", "day", "agent", "caller", "route"]).doUpdateSet({
            requests: sql`spending.requests + excluded.requests`,
            tokens: sql`spending.tokens + excluded.tokens`,
            money: sql`spending.money + excluded.money`,
            estimated_tokens: sql`spending.estimated_tokens + excluded.estimated_tokens`,
            estimated_money: sql`spending.estimated_money + excluded.estimated_money`,
          }),
        ),
    ),
    advanceRun: statement<[tally: string, records: number, head: string, id: string], never>(
      db.updateTable("runs").set({ tally: later, records: later, head: later }).where("id", "=", later),
    ),
  };
}

/** The result of `compileStatements`. */
export type Statements = ReturnType<typeof compileStatements>;

function statement<Values extends unknown[], Row>(query: {
  compile(): CompiledQuery<unknown>;
}): Statement<Values, Row> {
  const compiled = query.compile();
  return (db, ...parameters) => db.executeQuery<Row>({ ...compiled, parameters });
}
