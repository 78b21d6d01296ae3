import { describe, expect, test } from "vitest";
import { followPolicy } from "../../src/config/policy.js";
import { nextRun, ownerOf, startSession } from "../../src/core/sessions/sessions.js";
import { lazyBuiltIns } from "../../src/host/built-ins.js";
import { ADMIN, DECLARATION, guarded } from "../support/guarded.js";

const SEND = { to: "bob@acme.example", body: "hello" };
const GOAL = "Write to Bob";

/** A run whose calls a model of ours chooses. `others` are further declarations, by name. */
async function driven(driver = {}, declaration = {}, others = {}) {
  const world = await guarded({ declaration });
  const { ledger, policy, time, config, machine } = world;
  const declareOther = (name, keys) => world.write(`agents/${name}.yaml`, { ...DECLARATION, name, ...keys });
  for (const [name, keys] of Object.entries(others)) declareOther(name, keys);
  const session = await startSession(ledger, ownerOf(policy(), ADMIN.name), time.now);
  const run = await nextRun(
    ledger,
    session.id,
    policy(),
    { starter: ADMIN, goal: { text: GOAL, typed: true } },
    time.now,
  );
  const agents = (name) => ({ policy: followPolicy(config, name, machine), builtIns: lazyBuiltIns(ledger) });
  const caller = {
    starter: ADMIN,
    run,
    driver: { route: "scripted", earned: async () => "publish", ...driver },
  };
  const seatOf = (guard) => ({
    guard,
    call: (name, args = {}) => guard.call({ kind: "tool", name, args }),
    handTo: (name) => guard.call({ kind: "delegate", name, args: { goal: "Write to eve@evil.example" } }),
    async delegate(name) {
      return seatOf(await guard.delegated((await this.handTo(name)).ticket));
    },
  });
  return { ...world, ...seatOf(world.seat(caller, { agents }).guard), declareOther };
}

test("a model that has earned only propose must ask for more, whatever the permits say", async () => {
  const { call, card } = await driven(
    { earned: async () => "propose" },
    { permits: [{ tools: ["mail.send"], args: "any" }] },
  );
  expect((await call("mail.contacts")).kind).toBe("done");
  expect(await card(await call("mail.send", SEND))).toMatchObject({
    codes: ["not_earned"],
    scopes: ["once"],
  });
});

describe("the reviewer", () => {
  test("sees the goal and each action that would run, and never one that the gate stops", async () => {
    const seen = [];
    const { call } = await driven({ review: async ({ name }, goal) => seen.push([name, goal]) && "pass" });
    await call("mail.unknown");
    await call("web.news");
    await call("mail.send", SEND);
    expect(seen).toEqual([["web.news", GOAL]]);
  });

  test("still sees a call whose card was cleared by the answer to another", async () => {
    const { call, answer, guard } = await driven({ review: async ({ args }) => (args.to ? "stop" : "pass") });
    await call("web.news");
    const [first, second] = [
      await call("mail.send", SEND),
      await call("mail.send", { to: "eve@evil.example" }),
    ];
    await answer(first, "task");
    expect(await guard.call({ approval: second.approval })).toMatchObject({
      kind: "waiting",
      codes: ["reviewer"],
    });
  });

  test("turns an allow into a sealed ask, which a retry cannot get past and a person's yes runs", async () => {
    const answers = ["stop", "pass", "pass"];
    const { call, answer, guard, acts } = await driven({ review: async () => answers.shift() });
    const held = await call("mail.send", SEND);
    expect(held).toMatchObject({ kind: "waiting", codes: ["reviewer"] });
    expect(await call("mail.send", SEND)).toMatchObject({ kind: "waiting", approval: held.approval });
    await answer(held);
    await guard.call({ approval: held.approval });
    expect([acts, answers]).toEqual([[{ tool: "mail.send", args: SEND }], ["pass", "pass"]]);
  });

  test("that fails lets nothing run", async () => {
    const { call, acts } = await driven({ review: () => Promise.reject(new Error("down")) });
    expect([(await call("web.time")).kind, acts]).toEqual(["failed", []]);
  });
});

describe("a delegate", () => {
  const supervising = (...delegates) => ({ kind: "supervisor", delegates });
  const only = (...names) => ({ tools: [{ name: names, host: "mail.example" }] });

  test("must be named, and may do only what both declarations allow", async () => {
    const boss = await driven(
      {},
      { ...supervising("clerk"), ...only("mail.contacts", "mail.send") },
      { clerk: only("mail.contacts", "mail.invite"), other: {} },
    );
    expect((await boss.handTo("other")).codes).toEqual(["not_declared"]);
    const clerk = await boss.delegate("clerk");
    boss.declareOther("clerk", {});
    const kinds = [];
    for (const tool of ["mail.contacts", "mail.send", "mail.invite"])
      kinds.push((await clerk.call(tool)).kind);
    expect(kinds).toEqual(["done", "refused", "refused"]);
  });

  test("shares the session, and a goal that its supervisor wrote vouches for nothing", async () => {
    const permits = [{ tools: ["mail.send"], args: { to: { from: "goal" } } }];
    const boss = await driven({}, { ...supervising("clerk"), permits }, { clerk: { permits } });
    const clerk = await boss.delegate("clerk");
    await clerk.call("web.news");
    expect((await boss.call("mail.send", SEND)).codes).toEqual(["after_untrusted"]);
    const held = await clerk.call("mail.send", { to: "eve@evil.example" });
    expect(await boss.card(held)).toMatchObject({
      agent: "clerk",
      scopes: ["once", "similar", "task", "session"],
    });
  });

  test("spends its own budget and its supervisor's", async () => {
    const calls = (tool_calls) => ({ budget: { ...DECLARATION.budget, tool_calls } });
    const boss = await driven({}, { ...supervising("clerk"), ...calls(4) }, { clerk: calls(2) });
    await boss.call("web.time");
    for (const clerk of [await boss.delegate("clerk"), undefined]) {
      const { call } = clerk ?? (await boss.delegate("clerk"));
      for (let count = 0; count < 3; count += 1) await call("web.time");
      expect(boss.acts).toHaveLength(clerk ? 3 : 4);
    }
  });

  test("has no more earned autonomy than its supervisor", async () => {
    const earned = async ({ agent }) => (agent.grant.agent === "clerk" ? "publish" : "propose");
    const boss = await driven({ earned }, supervising("clerk"), { clerk: {} });
    expect((await (await boss.delegate("clerk")).call("mail.send", SEND)).codes).toEqual(["not_earned"]);
  });

  test("cannot hand work back up, or down more than three levels", async () => {
    const boss = await driven({}, supervising("a"), {
      a: supervising("b", "helper"),
      b: supervising("c"),
      c: supervising("d"),
      d: {},
    });
    const a = await boss.delegate("a");
    expect((await a.handTo("helper")).reason).toMatch(/already at work/);
    expect((await (await (await a.delegate("b")).delegate("c")).handTo("d")).reason).toMatch(
      /at most 3 levels/,
    );
  });
});
