import { spawn } from "node:child_process";
import { once } from "node:events";
import { generateText } from "ai";
import pg from "pg";
import { afterAll, beforeAll, describe, expect, onTestFinished, test, vi } from "vitest";
import { receiptOf } from "../../src/audit/receipts.js";
import { identitiesOf } from "../../src/auth/people.js";
import { followPolicy } from "../../src/config/policy.js";
import { asOwner } from "../../src/core/gate/access.js";
import { closeSession, nextRun, ownerOf, startSession } from "../../src/core/sessions/sessions.js";
import { NOTHING } from "../../src/core/spending/caps.js";
import { capsOf } from "../../src/models/spending/usage.js";
import { ADMIN, DECLARATION } from "../support/guarded.js";
import { lacksPostgres, startPostgres } from "../support/postgres.js";
import { CLI } from "../support/project.js";
import { BUDGET, paying, thrown } from "./paying.js";

const ROUTE = { name: "main", model: "scripted" };
const DEMAND = {
  input: 100,
  replies: 1,
  output: { least: 100, most: 100 },
  price: { input: 1e6, output: 1e6 },
};
const DAY = 86_400_000;

/** A provider that bills all that it can: a token for each byte, and the whole output. */
const greedy = ({ raw }) => ({ text: "More", usage: { input: raw.length, output: 1e6 } });

async function inRun(desk, policy = desk.policy) {
  const session = await startSession(desk.ledger, ownerOf(policy(), ADMIN.name), desk.time.now);
  const run = await nextRun(desk.ledger, session.id, policy(), { starter: ADMIN }, desk.time.now);
  return desk.seat({ starter: ADMIN, run }, { policy }).guard;
}

/** A `serve` process of its own, and a way to ask it. */
async function replica({ config, env, ledger, machine }) {
  const child = spawn(process.execPath, [CLI, "serve", "--port", "0", "--config", config], { env });
  onTestFinished(() => void child.kill("SIGKILL"));
  const [url] = /http:\/\/[\d.]+:\d+/.exec((await once(child.stdout, "data"))[0]);
  const { credentials, directory } = identitiesOf(ledger, machine, config);
  await directory.save({ name: "ada", role: "editor" }, Date.now());
  const { secret } = await credentials.delegate(
    "token",
    "ada",
    { name: "t", agents: ["helper"], autonomy: "propose" },
    DAY,
    Date.now(),
  );
  const body = JSON.stringify({
    model: "main",
    max_tokens: 200,
    messages: [{ role: "user", content: "Hi" }],
  });
  const ask = async () => {
    const response = await fetch(`${url}/v1/chat/completions`, {
      method: "POST",
      headers: { authorization: `Bearer ${secret}` },
      body,
    });
    return response.json();
  };
  return { child, ask };
}

describe("on SQLite", () => contract(async () => undefined));

describe.skipIf(lacksPostgres())("on PostgreSQL", () => {
  let cluster;
  beforeAll(() => {
    cluster = startPostgres();
  });
  afterAll(() => cluster.stop());
  contract(() => cluster.newDatabase());

  test("a caller does not wait for another's lock", async () => {
    const url = await cluster.newDatabase();
    const desk = await paying({ url });
    desk.write("agents/second.yaml", { ...DECLARATION, name: "second", budget: BUDGET });
    await desk.ask();
    const holder = new pg.Client(url);
    await holder.connect();
    await holder.query("begin; select * from accounts for update; select * from spending for update");
    const order = [];
    const held = desk.ask().then(() => order.push("helper"));
    const second = await inRun(desk, followPolicy(desk.config, "second", desk.machine));
    await generateText({ model: await desk.modelOf(second), prompt: "Hi" });
    order.push("second");
    await holder.end();
    await held;
    expect(order).toEqual(["second", "helper"]);
  });
});

function contract(newUrl) {
  const open = async (options = {}) => {
    const desk = await paying({ url: await newUrl(), ...options });
    const cap = (caps) => desk.ledger.spending.setCaps(desk.config, "agent:helper", caps);
    const used = async () => (await desk.ledger.spending.accounts(desk.config))[0].meters;
    return { ...desk, cap, used };
  };

  test("fifty parallel runs and a second process never overspend a cap, by the provider's own bill", async () => {
    const desk = await open({ script: greedy, route: { default_output: 200 } });
    const other = await replica(desk);
    await desk.cap({ money_per_month: 60_000 });
    const guards = await Promise.all(Array.from({ length: 50 }, () => inRun(desk)));
    const runs = guards.map(async (guard) => {
      const model = await desk.modelOf(guard);
      for (;;) await generateText({ model, prompt: "Hi" });
    });
    const outside = Array.from({ length: 10 }, async () => {
      for (;;) {
        const { error } = await other.ask();
        if (error) return error.limit;
      }
    });
    const ends = await Promise.all([
      ...runs.map(async (run) => (await thrown(run)).refusal?.limit.name),
      ...outside,
    ]);
    expect(new Set(ends)).toEqual(new Set(["money_per_month"]));
    expect(desk.provider.billed().money).toBeLessThanOrEqual(60_000);
    expect(desk.provider.billed().money).toBeGreaterThan(30_000);
    expect((await desk.used()).month).toMatchObject(desk.provider.billed());
  });

  test("one person spends at most half of an agent's cap with all their tokens, unless an admin made one", async () => {
    const desk = await open();
    await desk.cap({ tokens_per_day: 1200 });
    const ed = { name: "ed", role: "editor", via: "person" };
    const token = (id, more) => ({
      ...ed,
      via: "token",
      credential: { id, name: id, agents: ["helper"], autonomy: "propose", ...more },
    });
    const reserve = (starter) => desk.seat({ starter }).guard.modelBudget.reserve(ROUTE, DEMAND);
    const first = await reserve(ed);
    for (const id of ["c_1", "c_2"]) expect((await reserve(token(id))).verdict).toBe("allow");
    expect((await reserve(token("c_3"))).reason).toContain(
      "one person's half of the cap tokens_per_day of agent:helper",
    );
    await first.settle(NOTHING);
    for (const starter of [ed, { ...ed, name: "flo" }, token("c_4", { by_admin: true }), ADMIN])
      expect((await reserve(starter)).verdict).toBe("allow");
    const listed = await capsOf(desk.ledger, desk.policy().project, desk.time.now);
    expect(listed.filter(({ caller }) => !/^(agent|token):/.test(caller))).toEqual([]);
  });

  test("one customer of a shop's token spends at most half of an agent's cap", async () => {
    const desk = await open();
    await desk.cap({ tokens_per_day: 800 });
    const credential = { id: "c_1", name: "shop", agents: ["helper"], autonomy: "propose", by_admin: true };
    const shop = { name: "ed", role: "editor", via: "token", credential };
    const verdicts = [];
    for (const owner of ["bob", "bob", "bob", "ann"]) {
      const { guard } = desk.seat({ starter: asOwner(shop, owner) });
      verdicts.push((await guard.modelBudget.reserve(ROUTE, DEMAND)).verdict);
    }
    expect(verdicts).toEqual(["allow", "allow", "refuse", "allow"]);
  });

  test("a process that dies is charged what it had reserved", async () => {
    const desk = await open({ script: () => new Promise(() => {}) });
    const { child, ask } = await replica(desk);
    const asked = thrown(ask());
    await vi.waitFor(() => expect(desk.provider.requests).toHaveLength(1), 10_000);
    child.kill("SIGKILL");
    await asked;
    expect((await desk.used()).month.tokens).toBeGreaterThan(desk.provider.requests[0].raw.length + 200);
  });

  test("each period starts afresh, and neither a late refund nor a slow clock adds to it", async () => {
    const { guard, time, cap, used } = await open({ budget: { duration: "90d" } });
    time.now = Date.UTC(2030, 0, 30, 23, 59, 59);
    await cap({ tokens_per_day: 200, tokens_per_month: 400 });
    const reserve = () => guard.modelBudget.reserve(ROUTE, DEMAND);
    const first = await reserve();
    expect((await reserve()).limit).toMatchObject({
      name: "tokens_per_day",
      resets_at: Date.UTC(2030, 0, 31),
    });
    time.now += 1000;
    await reserve();
    expect((await reserve()).limit.resets_at).toBe(Date.UTC(2030, 1));
    await Promise.all([first.settle(NOTHING), first.settle(NOTHING)]);
    expect(await used()).toMatchObject({ day: { tokens: 200 }, month: { tokens: 200 } });
    time.now -= 1000;
    expect((await reserve()).limit.name).toBe("tokens_per_day");
    time.now = Date.UTC(2030, 1);
    expect((await reserve()).verdict).toBe("allow");
  });
}

test("an agent that nobody has capped still has caps", async () => {
  const { guard } = await paying({ budget: { money: 1000 } });
  const dear = { ...DEMAND, price: { input: 2e11, output: 0 } };
  expect((await guard.modelBudget.reserve(ROUTE, dear)).reason).toBe(
    "the cap money_per_day of agent:helper cannot cover this request to the model: it could take 20.00, with 10.00 left",
  );
});

test("an edit can lower a run's tokens, and never raise them", async () => {
  const { guard, declare } = await paying({ budget: { tokens: 500 } });
  const verdictWith = async (tokens) => {
    declare({ budget: { ...BUDGET, tokens } });
    return (await guard.modelBudget.reserve(ROUTE, DEMAND)).verdict;
  };
  expect([
    await verdictWith(500),
    await verdictWith(300),
    await verdictWith(9000),
    await verdictWith(9000),
  ]).toEqual(["allow", "refuse", "allow", "refuse"]);
});

test("a reply that comes after its run has ended is still settled, in a chain that verifies", async () => {
  const { guard, ledger, lastRun, time, cli } = await paying({ budget: { tokens: 300 } });
  const hold = await guard.modelBudget.reserve(ROUTE, DEMAND);
  await guard.modelBudget.reserve(ROUTE, DEMAND);
  await closeSession(ledger, (await lastRun()).session, "operator", time.now);
  await hold.settle({ requests: 1, tokens: 70, money: 90 });
  const { receipt } = await receiptOf(ledger, await lastRun());
  expect(receipt).toMatchObject({
    spent: { tokens: 70, money: 90 },
    stopped: [{ tool: "model:main", codes: ["over_budget"] }],
  });
  const [shown, printed] = await Promise.all([cli(["runs", "show", "last"]), cli(["receipt", "last"])]);
  expect(shown.stdout).toMatch(
    /reserved 200 tokens, costing 0\.0002.*over_budget.*charge for 2: 70 tokens, costing 0\.00009/s,
  );
  expect(printed.stdout).toContain("70 of 300 tokens, cost 0.00009 of 1.00");
});

test("gateway budget sets the caps that hold, and gateway usage shows what was billed", async () => {
  const { cli, json, ask, provider } = await paying();
  await ask();
  const set = await cli([
    "gateway",
    "budget",
    "agent:helper",
    "--money-per-day",
    "0.0001",
    "--money-per-month",
    "60.00",
    "--requests-per-minute",
    "none",
  ]);
  expect(set.stdout).toMatch(/money_per_month +0\.0000\d+ +60\.00 USD +\d{4}-\d\d-01 00:00:00Z\n/);
  expect(set.stdout).not.toContain("requests");
  expect((await thrown(ask())).refusal.limit.name).toBe("money_per_day");
  const [reset, usage, ...wrong] = await Promise.all([
    json(["gateway", "budget", "agent:helper", "--money-per-day", "default"]),
    json(["gateway", "usage", "agent:helper"]),
    cli(["gateway", "budget", "agent:helpr", "--money-per-day", "5"]),
    cli(["gateway", "budget", "agent:helper", "--money-per-day", "5,00"]),
    cli(["gateway", "budget", "--money-per-day", "5"]),
  ]);
  expect(reset.callers[0].caps).toMatchObject([
    { cap: 10e6, stated: false },
    { cap: 60e6, stated: true },
  ]);
  expect(usage).toMatchObject({
    total: { requests: 1, ...provider.billed() },
    spending: [{ agent: "helper", route: "main" }],
  });
  expect(wrong.map(({ code }) => code)).toEqual([2, 2, 2]);
});
