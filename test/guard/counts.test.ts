import { spawn } from "node:child_process";
import { once } from "node:events";
import { join } from "node:path";
import { text as streamText } from "node:stream/consumers";
import { pathToFileURL } from "node:url";
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from "vitest";
import { pruneLedger } from "../../src/audit/pruning.js";
import { followPolicy } from "../../src/config/policy.js";
import { confirmPrompted } from "../../src/core/call/prompted.js";
import { nextRun, ownerOf, startSession } from "../../src/core/sessions/sessions.js";
import { lazyBuiltIns } from "../../src/host/built-ins.js";
import { ADMIN, DECLARATION, guarded, MINUTE } from "../support/guarded.js";
import { lacksPostgres, startPostgres } from "../support/postgres.js";
import { CHECKOUT, project } from "../support/project.js";
import { replicasOf } from "../support/replicas.js";

const TOTAL = { tools: ["mail.send"], total: { amount: 100 }, per: "run.customer", within: "1h" };

let cluster;
beforeAll(() => {
  if (!lacksPostgres()) cluster = startPostgres();
});
afterAll(() => cluster?.stop());

describe.for(["SQLite", "PostgreSQL"])("a constraint's counts, on %s", (database) => {
  const it = test.skipIf(database === "PostgreSQL" && lacksPostgres());

  /** `start` begins a run in a fresh session, of `helper` or of another agent. */
  async function shop(declaration = {}) {
    const url = database === "PostgreSQL" ? await cluster.newDatabase() : undefined;
    const world = await guarded({ url, declaration: { constraints: [TOTAL], ...declaration } });
    const { ledger, time, config, machine } = world;
    const agents = (name) => ({
      policy: followPolicy(config, name, machine),
      builtIns: lazyBuiltIns(ledger),
    });
    const paying = (guard) => ({
      guard,
      pay: (amount, options = {}) =>
        guard.call({ kind: "tool", name: "mail.send", args: { amount } }, options),
    });
    const start = async (customer = "ann", agent = "helper") => {
      const { policy } = agents(agent);
      const session = await startSession(ledger, ownerOf(policy(), ADMIN.name), time.now);
      const run = await nextRun(
        ledger,
        session.id,
        policy(),
        { starter: ADMIN, facts: { customer } },
        time.now,
      );
      return paying(world.seat({ starter: ADMIN, run }, { policy, agents }).guard);
    };
    const paid = async (...payments) => {
      const kinds = [];
      for (const [amount, ...who] of payments) kinds.push((await (await start(...who)).pay(amount)).kind);
      return kinds;
    };
    return { ...world, start, paid, paying };
  }

  it("hold across sessions, for each customer, over a sliding window", async () => {
    const { paid, time } = await shop();
    expect(await paid([60], [41], [100, "bob"])).toEqual(["done", "refused", "done"]);
    time.now += 30 * MINUTE;
    expect(await paid([40], [0.01])).toEqual(["done", "refused"]);
    time.now += 30 * MINUTE;
    expect(await paid([61], [60])).toEqual(["refused", "done"]);
    time.now -= 600 * MINUTE;
    expect(await paid([1])).toEqual(["refused"]);
  });

  it("count the calls of all its tools, for good, and outlast pruning", async () => {
    const { paid, call, time, ledger } = await shop({
      constraints: [{ tools: ["mail.send", "web.time"], times: 2 }],
    });
    expect(await paid([1])).toEqual(["done"]);
    expect((await call("web.time")).kind).toBe("done");
    time.now += 1e6 * MINUTE;
    expect((await pruneLedger(ledger, { before: time.now, now: time.now, by: ADMIN.name })).runs).toBe(2);
    expect(await paid([1, "bob"])).toEqual(["refused"]);
  });

  it("are not reset by an edit, and an edit does not widen a run", async () => {
    const { paid, start, declare } = await shop();
    const underWay = await start();
    await underWay.pay(60);
    const edited = { ...TOTAL, tools: ["web.time", "mail.send"], args: { body: "any" }, within: "2h" };
    declare({ constraints: [{ ...edited, total: { amount: 150 } }] });
    expect((await underWay.pay(41)).kind).toBe("refused");
    expect((await underWay.pay(20)).kind).toBe("done");
    declare({ constraints: [] });
    expect((await underWay.pay(21)).kind).toBe("refused");
    expect((await underWay.pay(20)).kind).toBe("done");
    declare({ constraints: [{ ...edited, per: undefined, total: { amount: 150 } }] });
    expect(await paid([51], [50])).toEqual(["refused", "done"]);
  });

  it("take an approved call when it runs, and refuse it if others came first", async () => {
    const { start, answer, acts } = await shop({ ask_first: ["mail.send"] });
    const [first, second] = [await start(), await start()];
    const asks = [await first.pay(70), await second.pay(70)];
    for (const ask of asks) await answer(ask);
    expect((await second.guard.call({ approval: asks[1].approval })).kind).toBe("done");
    expect(await first.guard.call({ approval: asks[0].approval })).toMatchObject({
      kind: "refused",
      codes: ["out_of_scope"],
    });
    expect(acts).toHaveLength(1);
    expect((await first.pay(30)).kind).toBe("waiting");
  });

  it("take a call that a client's own prompt may run, once", async () => {
    const { start, ledger, time } = await shop({ ask_first: ["mail.send"] });
    const prompted = async (amount) => (await start()).pay(amount, { prompts: true });
    const { ticket } = await prompted(70);
    expect((await prompted(31)).kind).toBe("refused");
    await confirmPrompted(ledger, ticket, time.now);
    expect((await prompted(30)).kind).toBe("waiting");
  });

  it("take a delegate's call for the delegate and for its supervisor", async () => {
    const { start, paid, paying, write } = await shop({ kind: "supervisor", delegates: ["clerk"] });
    write("agents/clerk.yaml", {
      ...DECLARATION,
      name: "clerk",
      constraints: [{ ...TOTAL, total: { amount: 80 } }],
    });
    const { guard } = await start();
    const { ticket } = await guard.call({ kind: "delegate", name: "clerk", args: { goal: "Pay" } });
    const clerk = paying(await guard.delegated(ticket));
    expect((await clerk.pay(81)).kind).toBe("refused");
    expect((await clerk.pay(70)).kind).toBe("done");
    expect(await paid([31], [11, "ann", "clerk"], [30])).toEqual(["refused", "refused", "done"]);
    expect((await clerk.pay(1)).kind).toBe("refused");
    expect(await paid([10, "ann", "clerk"])).toEqual(["done"]);
  });
});

describe("parallel calls of different sessions never pass a total", () => {
  const files = (settings = {}) => ({
    "mastbound.yaml": {
      functions: { mail: { host: "mail.example" } },
      labels: { "mail.send": { effects: ["external_side_effect"], result: "system", private: false } },
      ...settings,
    },
    "agents/helper.yaml": {
      ...DECLARATION,
      tools: { name: "mail.send", host: "mail.example" },
      constraints: [TOTAL],
    },
  });

  test.skipIf(lacksPostgres())("on two replicas", async () => {
    const { replicas } = await replicasOf(project(files({ database: await cluster.newDatabase() })), 2);
    const programs = [await replicas[0].program("helper"), await replicas[1].program("helper")];
    const runs = await Promise.all(
      Array.from({ length: 24 }, (_, at) => programs[at % 2].start({ facts: { customer: "ann" } })),
    );
    const replies = await Promise.all(runs.map(({ call }) => call("mail.send", { amount: 33.33 })));
    const verdicts = replies.map(({ verdict, codes }) => codes?.join() ?? verdict).sort();
    expect(verdicts).toEqual([...Array(3).fill("allow"), ...Array(21).fill("out_of_scope")]);
  });

  test("in two processes on SQLite", async () => {
    const made = project(files());
    made.write(
      "pay.mjs",
      `import { once } from "node:events";
      import { openGuard } from ${JSON.stringify(pathToFileURL(join(CHECKOUT, "dist/index.js")))};
      const guard = await openGuard({ config: "mastbound.yaml", agent: "helper" });
      const pay = guard.wrap("mail.send", () => process.stdout.write("$"));
      const opening = (_, at) => ({ owner: "bot", session: process.pid + "-" + at, history: "empty", facts: { customer: "ann" } });
      const runs = await Promise.all(Array.from({ length: 20 }, opening).map((one) => guard.start(one)));
      process.stderr.write("ready");
      await once(process.stdin.resume(), "end");
      await Promise.all(runs.map((run) => pay(run, { amount: 4 })));
      await guard.close();`,
    );
    const children = [1, 2].map(() =>
      spawn(process.execPath, ["pay.mjs"], { cwd: made.folder, env: made.env }),
    );
    for (const child of children) onTestFinished(() => void child.kill());
    const said = await Promise.all(children.map(({ stderr }) => once(stderr, "data")));
    expect(said.join()).toBe("ready,ready");
    for (const { stdin } of children) stdin.end();
    const payments = await Promise.all(children.map(({ stdout }) => streamText(stdout)));
    expect(payments.join("")).toHaveLength(25);
  });
});
