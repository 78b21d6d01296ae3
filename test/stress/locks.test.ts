// No test here is timed. A lock is held until the other work has ended, so work that waited for it would fail.
import pg from "pg";
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from "vitest";
import { BUDGET } from "../models/paying.js";
import { SEND, watched } from "../oversight/watched.js";
import { servedApi } from "../support/api.js";
import { eventually } from "../support/gateway.js";
import { ADMIN, guarded } from "../support/guarded.js";
import { lacksPostgres, startPostgres } from "../support/postgres.js";

const ROUTE = { name: "main", model: "m" };
const DEMAND = { input: 10, replies: 1, output: { least: 1, most: 10 }, price: { input: 1, output: 1 } };
const TELLING = {
  settings: { notifications: { contacts: { team: { slack: "${SLACK}" } }, approvals: ["team"] } },
  env: { SLACK: "http://127.0.0.1:1/never-sent" },
  declaration: { budget: BUDGET },
};

describe.skipIf(lacksPostgres())("on PostgreSQL", () => {
  let cluster;
  beforeAll(() => {
    cluster = startPostgres();
  });
  afterAll(() => cluster.stop());

  /** Runs a statement in a transaction that stays open until it is let go. */
  async function holding(url, statement) {
    const client = new pg.Client(url);
    await client.connect();
    onTestFinished(() => client.end());
    await client.query(`begin; ${statement}`);
    return () => client.query("rollback");
  }
  const waiters = async (url) =>
    (await cluster.query(url, "select 1 from pg_stat_activity where wait_event_type = 'Lock'")).length;

  test("while one session is locked, another of the same agent spends, strikes, asks and is told of", async () => {
    const url = await cluster.newDatabase();
    const world = await watched({ ...TELLING, url });
    const stuck = await world.fresh();
    const letGo = await holding(url, "select 1 from sessions for update");
    const waiting = stuck.call("web.time");
    await eventually(async () => expect(await waiters(url)).toBe(1));

    const { call, guard } = await world.fresh();
    await world.ledger.spending.setCaps(world.config, "agent:helper", { tokens_per_day: 1000 });
    await (await guard.modelBudget.reserve(ROUTE, DEMAND)).settle({ requests: 1, tokens: 7, money: 1 });
    await call("mail.read");
    await call("mail.unknown");
    await call("mail.unknown");
    const held = await call("mail.send", SEND);
    await world.answer(held);
    expect((await guard.call({ approval: held.approval })).kind).toBe("done");
    expect(await world.ledger.spending.since(world.config, "2000-01-01")).toMatchObject([{ tokens: 7 }]);
    expect([await world.strikes(), (await world.unsent()).length, await waiters(url)]).toEqual([1, 1, 1]);
    await letGo();
    expect((await waiting).kind).toBe("done");
  });

  test("a transaction that has spent, struck and told holds up no other person's calls, mistakes or asks", async () => {
    const url = await cluster.newDatabase();
    const world = await watched({ ...TELLING, url });
    const [busy, other] = [await world.fresh(), await world.fresh({ ...ADMIN, name: "bo" })];
    await busy.call("mail.read");
    await busy.call("mail.unknown");
    await busy.call("mail.unknown");
    await busy.call("mail.send", SEND);
    await busy.guard.modelBudget.reserve(ROUTE, DEMAND);
    const tables = ["accounts", "spending", "watched", "tries", "outbox", "grants"];
    for (const table of tables)
      expect(await cluster.query(url, `select 1 from ${table}`), table).not.toEqual([]);
    const letGo = await holding(url, tables.map((table) => `select 1 from ${table} for update;`).join(""));
    const replies = [
      await other.call("mail.read"),
      await other.call("mail.unknown"),
      await other.call("mail.send", SEND),
    ];
    expect(replies.map(({ kind }) => kind)).toEqual(["done", "refused", "waiting"]);
    expect(await world.unsent()).toHaveLength(2);
    await letGo();
  });

  test("one stuck session takes one connection, however many of its calls wait", async () => {
    const url = await cluster.newDatabase();
    const world = await watched({ url });
    const stuck = await world.fresh();
    const letGo = await holding(url, "select 1 from sessions for update");
    const waiting = Array.from({ length: 40 }, (_, at) =>
      at % 2 ? stuck.call("web.time") : stuck.call("files.read", { path: "a.txt" }),
    );
    await eventually(async () => expect(await waiters(url)).toBeGreaterThan(0));
    expect((await (await world.fresh()).call("web.time")).kind).toBe("done");
    expect(await waiters(url)).toBe(1);
    await letGo();
    expect(new Set((await Promise.all(waiting)).map(({ kind }) => kind))).toEqual(new Set(["done"]));
  });

  test("a call in a session that stays locked is refused, and says why", async () => {
    const url = await cluster.newDatabase();
    const world = await watched({ url: `${url}&lock_timeout=100` });
    const { call } = await world.fresh();
    const letGo = await holding(url, "select 1 from sessions for update");
    expect(await call("web.time")).toMatchObject({
      kind: "failed",
      reason: expect.stringContaining("is locked"),
    });
    await letGo();
    expect((await call("web.time")).kind).toBe("done");
  });

  test("a run ends while another session's result cannot be written", async () => {
    const url = await cluster.newDatabase();
    const functions = { app: { host: "local" } };
    const labels = { "app.time": { effects: ["read_public"], result: "system", private: false } };
    const world = await guarded({
      settings: { database: url, integrations: {}, functions, labels },
      declaration: { tools: [{ name: "app.time", host: "local" }] },
    });
    const { start } = await (await servedApi(world)).program("helper");
    const [stuck, other] = [await start(), await start()];
    const { call } = await stuck.call("app.time");
    const letGo = await holding(url, `select 1 from sessions where id = '${stuck.session}' for update`);
    await stuck.post("results", { call, text: "noon" });
    await eventually(async () => expect(await waiters(url)).toBe(1));
    expect((await other.post("end", {})).receipt.ended).toBeDefined();
    expect(await waiters(url)).toBe(1);
    await letGo();
    expect((await stuck.post("end", {})).receipt.read).toMatchObject([{ calls: 1 }]);
  });

  test("an idempotency key is claimed while another claim is deleting old ones", async () => {
    const url = await cluster.newDatabase();
    const { idempotencyKeys } = (await guarded({ url })).ledger;
    await idempotencyKeys.claim({ credential: "c_1", key: "old" }, "request", 0);
    await holding(url, "delete from retries");
    expect(await idempotencyKeys.claim({ credential: "c_2", key: "new" }, "request", Date.now())).toBe(true);
  });
});
