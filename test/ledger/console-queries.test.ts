import { expect, test, vi } from "vitest";
import { identitiesOf } from "../../src/auth/people.js";
import { localAdministration } from "../../src/host/administration.js";
import { openDrivenRun } from "../../src/runner/model/opening.js";
import { onBothDatabases } from "../support/databases.js";
import { ADMIN, guarded } from "../support/guarded.js";

onBothDatabases((newDatabase) => {
  test("a token's use is written at most once a minute, however many requests carry it", async () => {
    const { ledger, machine, config } = await guarded({ url: await newDatabase() });
    const { credentials } = identitiesOf(ledger, machine, config);
    const now = Date.now();
    const scope = { name: "nightly", agents: ["helper"], autonomy: "propose" };
    const { credential } = await credentials.delegate("token", "operator", scope, 3_600_000, now);
    const writes = vi.spyOn(ledger.db, "transaction");
    const usedAt = async (...times) => {
      await Promise.all(times.map((at) => ledger.credentialUses.note(credential, at)));
      return Date.parse((await credentials.summaries("token", now))[0].used_at);
    };
    expect(await usedAt()).toBeNaN();
    expect(await usedAt(now, now + 1, now + 59_999)).toBe(now);
    expect(await usedAt(now + 60_000, now + 60_001)).toBe(now + 60_000);
    expect(writes).toHaveBeenCalledTimes(2);
  });

  test("the history is filtered by action and by case, and no reason can pass for either", async () => {
    const { ledger, machine, config } = await guarded({ url: await newDatabase() });
    const administration = localAdministration(ledger, machine, { file: config });
    await administration.pause("helper", { reason: "", length: 60_000 });
    await administration.savePerson({ name: "ann", role: "viewer" }, '"action":"agent.paused","case":"k_1"');
    await ledger.history.add({ by: "ann", via: "cli", at: 1, action: "case.closed", subject: "k_1" });
    const found = async (filter) => (await ledger.history.latest(10, filter)).map(({ action }) => action);
    expect(await found({ actions: ["agent.paused"] })).toEqual(["agent.paused"]);
    expect(await found({ case: "k_1" })).toEqual(["case.closed"]);
  });

  test("chats come by their newest message, and only the newest runs are searched for a text", async () => {
    const { ledger, policy, config, call, time } = await guarded({ url: await newDatabase() });
    await call("web.time");
    const say = async (after, session) =>
      (await openDrivenRun(ledger, policy(), { starter: ADMIN, session }, time.now + after)).session;
    const [first, second] = [await say(1), await say(2)];
    await say(3, first);
    const page = (offset) =>
      ledger.drivenRuns.chats({ project: config, owner: ADMIN.name }, { offset, limit: 1 });
    expect([await page(0), await page(1), await page(2)]).toEqual([[first], [second], []]);
    const within = (runs) => ledger.recentRecordsWith(config, runs, '"name":"web.time"');
    expect([await within(3), await within(4)]).toMatchObject([[], [{ kind: "decision" }]]);
  });
});
