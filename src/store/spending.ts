import type { Kysely } from "kysely";
import type { Spend } from "../core/ledger.js";
import { type Account, type Caps, UNUSED } from "../core/spending/caps.js";
import type { Statements } from "./statements.js";
import type { Tables } from "./tables.js";

/** Callers' caps, and what they have spent on models. */
export class Spending {
  readonly #db: Kysely<Tables>;
  readonly #statements: Statements;

  constructor(db: Kysely<Tables>, statements: Statements) {
    this.#db = db;
    this.#statements = statements;
  }

  /** Does the work and commits it durably, for a payer that has no session to lock. */
  transaction<T>(work: (spending: Spending) => Promise<T>): Promise<T> {
    return this.#db.transaction().execute((db) => work(new Spending(db, this.#statements)));
  }

  /** Locks these callers' accounts until the transaction ends. Always in one order, so that none deadlocks. */
  async lock(project: string, callers: readonly string[]): Promise<Account[]> {
    const accounts: Account[] = [];
    for (const caller of [...new Set(callers)].sort()) accounts.push(await this.#lock(project, caller));
    return accounts;
  }

  /** Saves the meters of locked accounts, and adds to the day's spending. */
  async charge(accounts: readonly Account[], spend: Spend): Promise<void> {
    const { project, day, agent, caller, route, requests, tokens, money, estimated } = spend;
    for (const account of accounts) {
      await this.#statements.saveMeters(this.#db, JSON.stringify(account.meters), project, account.caller);
    }
    const amounts = [requests, tokens, money, estimated.tokens, estimated.money];
    await this.#statements.addSpend(this.#db, project, day, agent, caller, route, ...amounts);
  }

  /** Changes some of a caller's caps. One that is given as `undefined` goes back to its default. */
  setCaps(project: string, caller: string, changes: Caps): Promise<void> {
    return this.transaction(async (spending) => {
      const caps = JSON.stringify({ ...(await spending.#lock(project, caller)).caps, ...changes });
      const update = spending.#db.updateTable("accounts").set({ caps });
      await update.where("project", "=", project).where("caller", "=", caller).execute();
    });
  }

  /** The account of every caller that has spent, or whose caps were set. */
  async accounts(project: string): Promise<Account[]> {
    const query = this.#db.selectFrom("accounts").selectAll().where("project", "=", project);
    return (await query.orderBy("caller").execute()).map(accountFrom);
  }

  /** What was spent on a day, given as YYYY-MM-DD, and after it. */
  async since(project: string, day: string): Promise<Spend[]> {
    const query = this.#db.selectFrom("spending").selectAll().where("project", "=", project);
    const rows = await query
      .where("day", ">=", day)
      .orderBy("day")
      .orderBy("agent")
      .orderBy("route")
      .execute();
    return rows.map(({ estimated_tokens: tokens, estimated_money: money, ...row }) => ({
      ...row,
      estimated: { tokens, money },
    }));
  }

  async #lock(project: string, caller: string): Promise<Account> {
    for (;;) {
      const [row] = (await this.#statements.lockAccount(this.#db, project, caller)).rows;
      if (row) return accountFrom(row);
      await this.#db
        .insertInto("accounts")
        .values({ project, caller, caps: "{}", meters: JSON.stringify(UNUSED) })
        .onConflict((conflict) => conflict.doNothing())
        .execute();
    }
  }
}

function accountFrom({ caller, caps, meters }: Tables["accounts"]): Account {
  return { caller, caps: JSON.parse(caps), meters: JSON.parse(meters) };
}
