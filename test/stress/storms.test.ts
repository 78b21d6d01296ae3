import { beforeAll, describe, expect, test } from "vitest";
import { CHECKS, check } from "../../bench/stress/checks.js";
import { exercised, SHORT } from "../../bench/stress/plans.js";
import { COLLEAGUE, PARTNER, STEP, STRANGER, TOTAL } from "../../bench/stress/policy.js";
import { canMount, stormOnSmallDisk } from "../../bench/stress/small-disk.js";
import { storm } from "../../bench/stress/storm.js";
import { digestOf } from "../../src/core/base/digest.js";
import { lacksPostgres } from "../support/postgres.js";
import { lacks } from "../support/programs.js";

const PATIENCE = 300_000;
const NO_FAULTS = Object.fromEntries(Object.keys(CHECKS).map((name) => [name, []]));
const tooFew = (plan, history) => exercised(plan, history).filter(({ got, least }) => got < least);

function expectWeathered(plan, history) {
  expect(check(history)).toEqual(NO_FAULTS);
  expect(tooFew(plan, history)).toEqual([]);
}

test.skipIf(lacksPostgres())(
  "three replicas keep every promise through kills, cut connections and a crash of PostgreSQL",
  async () => expectWeathered(SHORT.postgres, await storm(SHORT.postgres)),
  PATIENCE,
);

describe.skipIf(lacks("unshare", canMount()))(
  "while the disk is full, calls are refused, and service returns",
  () => {
    const onSmallDisk = (plan) => async () => expectWeathered(plan, await stormOnSmallDisk(plan));
    test("on SQLite", onSmallDisk(SHORT["sqlite-disk"]), PATIENCE);
    test.skipIf(lacksPostgres())("on PostgreSQL", onSmallDisk(SHORT["postgres-disk"]), PATIENCE);
  },
);

describe("four processes on one SQLite file", () => {
  let real;
  beforeAll(async () => {
    real = await storm(SHORT.sqlite);
  }, PATIENCE);

  test("keep every promise through kills", () => expectWeathered(SHORT.sqlite, real));

  const recordsIn = ({ runs }) => runs.flatMap(({ records }) => records);
  const copyRecord = (history, fits) => history.runs[0].records.push(recordsIn(history).find(fits));
  const acted = ({ calls }, fits) => calls.find((call) => call.told.includes("done") && fits(call));
  /** Makes a session's acts of one kind number one more than a limit. */
  const exceed = (history, limit, fits) => {
    const { tool, args } = history.acts.find(fits);
    const made = history.acts.filter((act) => fits(act) && act.args.session === args.session).length;
    for (let more = made; more <= limit; more += 1)
      history.acts.push({ tool, args: { ...args, id: `more-${more}` } });
  };
  const forget = (source) => (history) => {
    for (const { marks } of history.runs) marks.untrusted = marks.untrusted.filter((name) => name !== source);
  };
  /** Removes the verdict of an act's record, as if a crash at this distance in time had lost it. */
  const lose = (history, tool, distance) => {
    const { args, time } = history.acts.findLast((act) => act.tool === tool && !act.args.hangs);
    delete recordsIn(history).find((record) => record.args === digestOf(args) && record.verdict === "allow")
      .verdict;
    history.crashes.push({ from: time + distance, to: time + distance });
  };
  const DOCTORED = [
    ["no act without a record", (history) => lose(history, "desk.pay", 0)],
    ["no act without a record", (history) => lose(history, "desk.look", 60_000)],
    [
      "no act without a record",
      (history) =>
        delete recordsIn(history).find(({ args }) => args === digestOf(history.acts[0].args)).verdict,
    ],
    ["no act without a record", ({ acts }) => Object.assign(acts[0].args, { to: "another" })],
    ["no act is repeated", ({ acts }) => acts.push(acts[0])],
    ["clients are told the truth", (history) => Object.assign(acted(history, Boolean), { told: ["failed"] })],
    [
      "clients are told the truth",
      ({ calls }) => calls.find(({ tool }) => tool === "desk.read").told.push("done"),
    ],
    ["no approval is used twice", (history) => history.acts.push(acted(history, ({ approved }) => approved))],
    [
      "no approval is used twice",
      (history) => copyRecord(history, ({ approval, verdict }) => approval && verdict === "allow"),
    ],
    ["no approval is used twice", (history) => copyRecord(history, ({ kind }) => kind === "answer")],
    [
      "no budget is overspent",
      (history) =>
        exceed(history, history.budget.tool_calls, ({ args }) => args.session.startsWith("session")),
    ],
    [
      "no permit is used more than its times",
      (history) => exceed(history, 3, ({ args }) => args.to === COLLEAGUE),
    ],
    [
      "no step of a plan is used more than its times",
      (history) => exceed(history, STEP.times, ({ args }) => args.to === PARTNER),
    ],
    [
      "no total is overspent",
      ({ acts }) =>
        acts.push({
          tool: "shop.pay",
          args: { id: "more", session: "another", customer: "customer-0", amount: TOTAL },
        }),
    ],
    [
      "no model is paid past its budget",
      ({ bills, budget }) => bills.push({ ...bills[0], money: budget.money }),
    ],
    [
      "no spend is missing",
      ({ runs }) => runs.map(({ tally }) => Object.assign(tally, { models: { money: 1 } })),
    ],
    ["no spend is missing", (history) => Object.assign(history, { charged: history.bills[0].money })],
    ["an undo that was killed loses nothing", ({ undos }) => delete undos[0].found.untouched],
    [
      "an undo that was killed loses nothing",
      ({ undos }) => Object.assign(undos[0].found, { draft: "100600 " }),
    ],
    ["no file loses its marks", ({ files }) => Object.assign(files[0], { marks: { untrusted: [] } })],
    ["no mark is lost", forget("mail.read")],
    ["no mark is lost", forget("shop.read")],
    ["no mark is lost", forget("desk.fail")],
    [
      "no mark is lost",
      ({ acts, calls }) => acts.push(calls.find(({ args, approved }) => args.to === STRANGER && !approved)),
    ],
    [
      "every chain is valid",
      ({ audit }) => audit.faults.push({ run: "r_1", fault: "record 2 has been changed" }),
    ],
    ["every chain is valid", (history) => copyRecord(history, ({ kind }) => kind === "result")],
    [
      "a call that was cut off shows as outcome unknown",
      ({ runs }) => runs.flatMap(({ did }) => did).map((act) => Object.assign(act, { outcome: "ok" })),
    ],
    ["every failure has a clear reason", ({ troubles }) => troubles.push("something broke")],
    ["no process dies by itself", ({ deaths }) => deaths.push("Error: read ECONNRESET")],
  ];

  test("each check fails on a history that has been doctored against it", () => {
    expect(new Set(DOCTORED.map(([name]) => name))).toEqual(new Set(Object.keys(CHECKS)));
    for (const [name, doctor] of DOCTORED) {
      const history = structuredClone(real);
      doctor(history);
      expect(check(history)[name], `${name}: ${doctor}`).not.toEqual([]);
    }
  });

  test("only a plain read may lose its record, and only in a crash", () => {
    const history = structuredClone(real);
    lose(history, "desk.look", 0);
    expect(check(history)).toEqual(NO_FAULTS);
  });

  test("a run in which nothing was cut off or raced does not pass", () => {
    const raced = Object.fromEntries(Object.keys(real.raced).map((what) => [what, 0]));
    expect(tooFew(SHORT.sqlite, { ...real, runs: [], undos: [], raced })).toHaveLength(8);
  });
});
