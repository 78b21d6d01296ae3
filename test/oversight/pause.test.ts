import { expect, test } from "vitest";
import { liftPause, pauseAgent } from "../../src/oversight/shield/pauses.js";
import { guarded, MINUTE } from "../support/guarded.js";
import { SEND, times } from "./watched.js";

async function pausable(options) {
  const world = await guarded(options);
  const { ledger, config, time } = world;
  const pausing = { by: "operator", reason: "a private matter", length: MINUTE };
  return {
    ...world,
    pause: (agent = "helper", project = config) =>
      pauseAgent(ledger.protections, { project, agent }, pausing, time.now),
    lift: () => liftPause(ledger.protections, { project: config, agent: "helper" }, time.now),
  };
}

test("a pause stops a run in flight at its next call, and ends by itself", async () => {
  const { call, pause, time, acts } = await pausable();
  await call("web.time");
  await pause();
  const refused = await call("web.time");
  expect(refused).toMatchObject({ kind: "refused", codes: ["paused"] });
  expect(refused.reason).not.toContain("private matter");
  time.now += MINUTE - 1;
  expect((await call("web.time")).codes).toEqual(["paused"]);
  expect(acts).toHaveLength(1);
  time.now += 1;
  expect((await call("web.time")).kind).toBe("done");
});

test("a pause of another agent, or in another project, stops nothing", async () => {
  const { call, pause } = await pausable();
  await pause("other");
  await pause("helper", "/elsewhere/mastbound.yaml");
  expect((await call("web.time")).kind).toBe("done");
});

test("a yes does not get a call past a pause, nor keep until the pause is lifted", async () => {
  const { call, guard, answer, pause, lift, acts } = await pausable({
    declaration: { ask_first: ["mail.send"] },
  });
  const waiting = await call("mail.send", SEND);
  await answer(waiting);
  await pause();
  expect((await guard.call({ approval: waiting.approval })).codes).toEqual(["paused"]);
  expect([await lift(), await lift()]).toMatchObject([[{ name: "helper" }], []]);
  expect((await guard.call({ approval: waiting.approval })).kind).toBe("refused");
  expect(acts).toEqual([]);
});

test("a run that goes on trying long after its steps are spent adds no more records, and learns nothing", async () => {
  const { call, guard, lastRun, acts } = await pausable({
    declaration: { budget: { steps: 2, tool_calls: 2, duration: "1h" } },
  });
  await times(102, () => call("web.time"));
  const { records, tally } = await lastRun();
  expect([tally.steps, acts.length]).toEqual([102, 2]);
  const refused = await call("web.time");
  expect(refused.codes).toEqual(["over_budget"]);
  expect(await call("mail.delete")).toEqual(refused);
  expect(await call("files.read", { path: "../a" })).toEqual(refused);
  expect((await guard.fail(new Error("unreadable"))).kind).toBe("failed");
  expect((await lastRun()).records).toBe(records);
});

test("only the first hundred of a run's refused requests to a model are recorded", async () => {
  const { guard, pause, lastRun } = await pausable();
  await pause();
  const holds = await times(103, () => guard.modelBudget.reserve({ name: "main", model: "m" }, {}));
  expect(holds.at(-1).codes).toEqual(["paused"]);
  expect((await lastRun()).records).toBe(101);
});
