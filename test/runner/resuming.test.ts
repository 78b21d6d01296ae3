import { setTimeout as sleep } from "node:timers/promises";
import { expect, test } from "vitest";
import { leaving } from "../../src/runner/runner.js";
import { eventually } from "../support/gateway.js";
import { served } from "../support/server.js";
import { BUDGET, call, calls, desk, inTurn, TO_BOB, TO_EVE } from "./desk.js";

const ASKS = { agent: { ask_first: ["mail.send"] } };
const SEND = calls(call("mail__send", TO_BOB));

test("a suspended run resumes exactly once, however many try, part-way through a turn", async () => {
  const turn = calls(
    call("mail__time"),
    call("mail__send", TO_BOB),
    call("mail__send", TO_EVE),
    call("mail__key"),
  );
  const { run, answer, resume, newService, sent, servers, model } = await desk(inTurn(turn), ASKS);
  const others = await Promise.all([1, 2, 3, 4].map(newService));
  let standing = await run();
  expect(await resume(standing)).toEqual({ ...standing, spent: expect.anything() });
  for (const _ of [TO_BOB, TO_EVE]) {
    await answer(standing);
    const taken = (await Promise.all(others.map((other) => resume(standing, other)))).filter(Boolean);
    expect(taken).toHaveLength(1);
    [standing] = taken;
  }
  expect([standing.ending, sent(), model.requests.length]).toEqual(["answered", [TO_BOB, TO_EVE], 2]);
  expect(servers.mail.received("tools/call").map(({ params }) => params.name)).toEqual([
    "time",
    "send",
    "send",
    "key",
  ]);
  expect(await resume(standing)).toBeUndefined();
});

test("a call that was cut off is never made again, and the process that lost the run can begin no other", async () => {
  const { start, go, service, resume, newService, servers, receipt, sent } = await desk(
    inTurn(calls(call("mail__hang"), call("mail__send", TO_BOB))),
  );
  const held = await start();
  const stalled = go(service, held);
  await eventually(() => expect(servers.mail.calls("hang")).toHaveLength(1));
  const other = await newService();
  expect(await resume(held, other)).toBeUndefined();
  expect((await resume(held, other, Date.now() + 60_000)).ending).toBe("cut_off");
  expect([(await stalled).ending, servers.mail.calls("hang").length, sent()]).toEqual(["cut_off", 1, []]);
  expect((await receipt(held)).did).toMatchObject([{ tool: "mail.hang", outcome: "unknown" }]);
});

test("a run that is put down while its model speaks goes on in another process", async () => {
  const stop = new AbortController();
  const script = (request) =>
    request.number === 2 ? { text: "Hm", midway: () => stop.abort(leaving()) } : inTurn(SEND)(request);
  const { run, resume, newService, sent } = await desk(script);
  const left = await run({}, { signal: stop.signal });
  expect([left.status, (await resume(left, await newService())).answer, sent()]).toEqual([
    "working",
    "Done.",
    [TO_BOB],
  ]);
});

test("the time until someone resumes is not charged, and a question that expires ends the run", async () => {
  const agent = { ...ASKS.agent, budget: { ...BUDGET, duration: "1m" } };
  const { run, answer, resume, declare, sent } = await desk(inTurn(SEND), { agent });
  const held = await run();
  await answer(held);
  await sleep(700);
  const resumed = Date.now();
  expect((await resume(held)).spent.duration).toBeLessThanOrEqual(held.spent.duration + Date.now() - resumed);
  declare({ approvals: { expires: "0.3s" } });
  expect([(await run({}, { wait: () => {} })).ending, sent().length]).toEqual(["unanswered", 1]);
});

test("the server runs a token's task, and resumes it and the command line's once a person answers", async () => {
  const world = await desk(inTurn(SEND), ASKS);
  const server = await served(world);
  const send = await server.token("ann", { agents: ["agent"] }, "editor");
  const started = async (body) => (await send("/api/v1/agents/agent/tasks", body)).body;
  const settled = async ({ run }) => (await send(`/api/v1/runs/${run}/task?wait=10`)).body;
  const held = await settled(await started({ goal: "Write to Bob" }));
  expect(held).toMatchObject({
    status: "waiting",
    rests_on_untrusted: ["goal"],
    url: expect.stringContaining(held.approval),
  });
  await world.answer(held);
  const ended = await settled(held);
  expect(ended).toMatchObject({ ending: "answered", answer: "Done." });
  expect(ended.passages.map(({ kind }) => kind)).toEqual(["goal", "call", "said"]);

  const typed = await settled(await started({ goal: "Write to Bob", typed: true }));
  const local = await world.run();
  expect(typed.rests_on_untrusted).toEqual([]);
  await world.ledger.people.revoke(send.id, Date.now());
  for (const one of [typed, local]) await world.answer(one);
  await eventually(async () => {
    const endings = await Promise.all(
      [typed, local].map(async (one) => (await world.receipt(one)).ended?.reason),
    );
    expect(endings).toEqual([expect.stringMatching(/revoked/), "the model gave its answer"]);
  });
  expect(world.sent()).toHaveLength(2);
});
