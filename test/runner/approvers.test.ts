import { expect, test } from "vitest";
import { closeSession } from "../../src/core/sessions/sessions.js";
import { forgetChat } from "../../src/runner/transcripts.js";
import { call, calls, desk, inTurn, TO_BOB } from "./desk.js";

const SEND = calls(call("mail__send", TO_BOB));
const STAFFED = { ask_first: ["mail.send"], approvals: { approvers: ["sam"] } };
const starter = { name: "ann", role: "editor", via: "person" };

/** A chat whose first message waits for staff, and whose second has been answered. */
async function wroteAgain() {
  const script = (request) =>
    request.messages.at(-1).text === "Any news?" ? "Not yet." : inTurn(SEND)(request);
  const world = await desk(script, { agent: STAFFED });
  await world.ledger.people.save({ ...starter, email: null, created_at: 1 });
  const held = await world.run({ starter });
  const next = await world.run({ starter, session: held.session, goal: { text: "Any news?", typed: true } });
  expect(next).toMatchObject({ ending: "answered", answer: "Not yet." });
  return { ...world, held };
}

test("a run that waits for staff goes on after their answer, though its chat has gone on meanwhile", async () => {
  const { held, answer, resume, sent } = await wroteAgain();
  await answer(held);
  expect((await resume(held)).ending).toBe("answered");
  expect(sent()).toHaveLength(1);
});

test.each([
  ["closing the session", (ledger, session) => closeSession(ledger, session, "ann", Date.now())],
  ["deleting the chat", (ledger, session) => forgetChat(ledger, session, "ann")],
])("%s ends that run too", async (_, end) => {
  const { held, ledger } = await wroteAgain();
  await end(ledger, held.session);
  expect((await ledger.approval(held.approval)).status).toBe("void");
});

test("a delegate that names no approvers has its supervisor's", async () => {
  const handOver = inTurn(calls(call("delegate", { agent: "clerk", goal: "Write to Bob" })));
  const script = (request) => (request.system.startsWith("You are clerk") ? inTurn(SEND) : handOver)(request);
  const agent = { ...STAFFED, kind: "supervisor", delegates: ["clerk"] };
  const { run, ledger } = await desk(script, { agent, others: { clerk: {} } });
  expect((await ledger.approval((await run()).approval)).ask).toMatchObject({
    agent: "clerk",
    approvers: ["sam"],
  });
});
