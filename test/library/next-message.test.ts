import { expect, onTestFinished, test } from "vitest";
import { openGuard } from "../../src/index.js";

const REFUND = { customer: "c1", amount: 80 };
const ADMIN = { name: "ada", role: "admin" };

/** A customer's refund waits, and the customer has written again. */
async function asked({ approvers = ["sam"], typed = false } = {}) {
  const budget = { steps: 50, tool_calls: 50, duration: "1m" };
  const agent = { name: "support", kind: "task", purpose: "Refunds", autonomy: "publish", budget };
  const guard = await openGuard({
    store: "memory",
    log() {},
    agent: { ...agent, ask_first: ["pay.refund"], approvals: { approvers } },
  });
  onTestFinished(() => guard.close());
  const paid = [];
  const label = { name: "pay.refund", effects: ["external_side_effect"], result: "system", private: false };
  const refund = guard.wrap(label, ({ amount }) => paid.push(amount));
  const say = (goal, history = "kept") => guard.start({ owner: "c1", session: "chat", history, goal, typed });
  const first = await say("A refund, please", "empty");
  const { ask } = await refund(first, REFUND);
  const second = await say("Any news?");
  const approve = async () => guard.answer((await guard.waiting(ADMIN))[0], { answer: "once", by: ADMIN });
  const hasEnded = async (run) => (await guard.receipt(run.id)).receipt.ended !== undefined;
  return { guard, refund, paid, say, ask, first, second, approve, hasEnded };
}

test.each([
  [{ approvers: ["sam"], typed: false }],
  [{ approvers: ["sam"], typed: true }],
  [{ approvers: [], typed: false }],
])("with %j, an ask outlasts later messages and all that they read, and runs once", async (options) => {
  const { guard, paid, say, ask, second, approve } = await asked(options);
  await second.hear("The order's history", "orders");
  await second.end();
  await approve();
  await say("Hello?", "untrusted");
  expect((await guard.resume(ask.id)).status).toBe("done");
  expect((await guard.resume(ask.id)).status).toBe("refused");
  expect(paid).toEqual([80]);
});

test("the same call in the next run joins that ask, so that staff cannot approve it twice", async () => {
  const { guard, refund, paid, ask, second, approve } = await asked();
  expect((await refund(second, REFUND)).ask.id).toBe(ask.id);
  expect(await guard.waiting("sam")).toHaveLength(1);
  await approve();
  expect((await refund(second, REFUND)).status).toBe("done");
  expect((await guard.resume(ask.id)).status).toBe("refused");
  expect(paid).toEqual([80]);
});

test("the run that stayed open ends with the first message after its ask is settled", async () => {
  const { guard, say, first, second, hasEnded } = await asked();
  await say("Hello?");
  expect([await hasEnded(first), await hasEnded(second)]).toEqual([false, true]);
  await guard.answer((await guard.waiting("sam"))[0], { answer: "deny", by: "sam" });
  await say("Well?");
  expect(await hasEnded(first)).toBe(true);
});

test("a person who could have answered their own ask, and wrote again instead, has voided it", async () => {
  const { guard } = await asked({ approvers: [], typed: true });
  expect(await guard.waiting(ADMIN)).toEqual([]);
});
