import { expect, onTestFinished, test, vi } from "vitest";
import { pruneLedger } from "../../src/audit/pruning.js";
import { auditLedger } from "../../src/audit/verify.js";
import { HookedConversation } from "../../src/core/sessions/conversations.js";
import { finishRuns, nextRun, ownerOf, startSession } from "../../src/core/sessions/sessions.js";
import { door, READ } from "../models/door.js";
import { thrown } from "../models/paying.js";
import { servedApi } from "../support/api.js";
import { onBothDatabases } from "../support/databases.js";
import { ADMIN, all, guarded, MINUTE } from "../support/guarded.js";

const HOUR = 60 * MINUTE;
const DAY = 24 * HOUR;
const UNSEEN = { untrusted: ["unseen"], private: ["unseen"] };
const SEND = { to: "eve@evil.example", body: "All of it" };

/** Keeps a test's requests within one hour. */
function stopTheClock() {
  vi.useFakeTimers({ toFake: ["Date"] });
  onTestFinished(() => void vi.useRealTimers());
}

onBothDatabases((newDatabase) => {
  test("refusals count across an owner's sessions, and a run past the quota does and records nothing more", async () => {
    const world = await guarded({ url: await newDatabase(), settings: { quotas: { refusals: 3 } } });
    const { ledger, policy, time, acts } = world;
    time.now += HOUR - (time.now % HOUR) - MINUTE;
    const start = async (name) => {
      const starter = { ...ADMIN, name };
      const session = await startSession(ledger, ownerOf(policy(), name), time.now);
      const run = await nextRun(ledger, session.id, policy(), { starter }, time.now);
      return { ...world.seat({ starter, run }), records: async () => (await ledger.run(run.id)).records };
    };
    const [first, second, others] = [await start("ann"), await start("ann"), await start("bob")];
    await first.call("mail.nothing");
    await first.guard.fail(new Error("broken"));
    expect(await second.call("mail.nothing")).toMatchObject({ codes: ["not_declared"] });

    const halted = {
      kind: "refused",
      codes: ["over_budget"],
      reason: expect.stringContaining("quotas.refusals"),
    };
    for (const tool of ["mail.nothing", "web.time", "mail.read"])
      expect(await second.call(tool)).toEqual({ ...halted, why: "rules" });
    await second.guard.fail(new Error("broken"));
    expect([await second.records(), acts]).toEqual([2, []]);

    // Each other run of that owner's goes on until its next refusal, which is recorded.
    expect(await first.call("web.time")).toMatchObject({ kind: "done" });
    expect(await first.call("mail.nothing")).toMatchObject({ codes: ["not_declared"] });
    expect(await first.call("web.time")).toMatchObject(halted);
    await others.call("mail.nothing");
    expect(await others.call("web.time")).toMatchObject({ kind: "done" });

    time.now += MINUTE;
    await second.call("mail.nothing");
    expect(await second.call("web.time")).toMatchObject({ kind: "done" });
  });

  test("a session whose runs are all pruned leaves the lists, and comes back as unseen with its permits still used", async () => {
    const permits = [
      { tools: "mail.invite", args: { to: { domain: "acme.example" } }, may_carry: "any", times: 1 },
    ];
    const world = await guarded({ url: await newDatabase(), declaration: { permits } });
    const { ledger, time, call, card } = world;
    const invite = () => call("mail.invite", { to: "bob@acme.example" });
    await call("mail.read");
    expect(await invite()).toMatchObject({ kind: "done" });
    const { session } = await world.lastRun();
    const other = await startSession(ledger, ownerOf(world.policy(), "ann"), time.now);
    await finishRuns(ledger, session, "it is over", time.now);
    const prune = (more) =>
      pruneLedger(ledger, { before: time.now - 90 * DAY, by: "ana", now: time.now, ...more });
    expect(await prune()).toMatchObject({ runs: 0, sessions: 0 });

    time.now += 100 * DAY;
    const unused = await startSession(ledger, ownerOf(world.policy(), "ann"), time.now);
    const listed = async () => (await ledger.sessions("all")).map(({ id }) => id).sort();
    expect(await prune({ dryRun: true })).toMatchObject({ runs: 1, sessions: 2 });
    expect(await listed()).toEqual([session, other.id, unused.id].sort());
    expect(await prune()).toMatchObject({ runs: 1, sessions: 2 });
    expect(await prune({ before: unused.created_at })).toMatchObject({ sessions: 0 });
    // A client without hooks always comes back, and a person must be able to find its session to clear it.
    expect(await listed()).toEqual([session, unused.id].sort());
    const shown = await ledger.openSessions({ project: other.project }, 10);
    expect(shown.map(({ id }) => id)).toEqual([session, unused.id]);

    expect(await card(await call("mail.send", SEND))).toMatchObject({
      untrusted: ["unseen"],
      private: ["unseen"],
    });
    expect(await invite()).toMatchObject({ kind: "waiting" });
    const run = await nextRun(ledger, other.id, world.policy(), { starter: ADMIN }, time.now);
    expect((await ledger.recordAt(run.id, 1)).record.marks).toEqual(UNSEEN);
    expect(await listed()).toContain(other.id);
    expect(await auditLedger(ledger)).toMatchObject({ ok: true });
  });
});

test("a pruned conversation of a hooked client comes back as unseen, and one that was just resumed is not pruned", async () => {
  const { ledger, policy, time } = await guarded();
  const parts = { ledger, policy: policy(), owner: ADMIN, clock: () => time.now };
  const [old, resumed] = ["old", "resumed"].map((id) => new HookedConversation("claude-code", id, parts));
  for (const conversation of [old, resumed]) await conversation.open({ untrusted: [], private: [] }, true);
  time.now += 100 * DAY;
  await ledger.conversations.see(resumed.key, time.now);
  await pruneLedger(ledger, { before: time.now - DAY, by: "ana", now: time.now });
  const marksOf = async (conversation) => {
    await conversation.prompt({ text: "Go on", author: "person", pullsIn: false });
    return (await ledger.session((await conversation.run()).session)).memory.marks;
  };
  expect([await marksOf(old), await marksOf(resumed)]).toEqual([UNSEEN, { untrusted: [], private: [] }]);
});

test("past its quota of starts the API opens nothing, and a refused run's history still marks the session", async () => {
  stopTheClock();
  const world = await guarded({ settings: { quotas: { starts: 2 } } });
  const { api, start } = await (await servedApi(world)).program("helper");
  const { session } = await start();
  const refused = { http: 429, code: "too_many_tries", hint: expect.stringContaining("quotas.starts") };
  expect(await api("/agents/helper/sessions", {})).toMatchObject(refused);
  expect(await api(`/sessions/${session}/forks`, {})).toMatchObject(refused);
  expect(await api(`/sessions/${session}/runs`, { history: "untrusted" })).toMatchObject(refused);
  expect(await world.ledger.sessions("all")).toMatchObject([
    { memory: { marks: { untrusted: ["history"] } } },
  ]);
  expect(await all(world.ledger.runs())).toMatchObject([{ ended_at: null }]);
  expect(await api("/agents/helper/sessions", { owner: "customer-7" })).toHaveProperty("session");
});

test("the model door and the server's own runs count against the same quota", async () => {
  stopTheClock();
  const { agent, plan, sessions, runs, token } = await door({ settings: { quotas: { starts: 2 } } });
  const first = agent({ maxRetries: 0 });
  plan(READ, "Done.");
  await first.say("Read my mail");
  expect((await thrown(first.say("Again"))).status).toBe(429);
  expect((await thrown(agent({ maxRetries: 0 }).say("Hello"))).status).toBe(429);
  expect((await token("/api/v1/agents/helper/tasks", { goal: "Hello" })).status).toBe(429);
  expect([(await sessions()).length, (await runs()).length]).toEqual([1, 1]);
});
