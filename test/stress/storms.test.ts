import { beforeAll, describe, expect, test } from "vitest";
import { CHECKS, check } from "../../bench/stress/checks.js";
import { exercised, SHORT } from "../../bench/stress/plans.js";
import { canMount, stormOnSmallDisk } from "../../bench/stress/small-disk.js";
import { storm } from "../../bench/stress/storm.js";
import { COLLEAGUE, STRANGER } from "../../bench/stress/world.js";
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
  const DOCTORED = [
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
      (history) => exceed(history, history.budget, ({ args }) => args.session !== "keeper"),
    ],
    [
      "no permit is used more than its times",
      (history) => exceed(history, 3, ({ args }) => args.to === COLLEAGUE),
    ],
    ["no mark is lost", forget("mail.read")],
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

  test("a run in which nothing was cut off or raced does not pass", () => {
    const quiet = { ...real, runs: [], raced: { approvals: 0, permits: 0, budgets: 0 } };
    expect(tooFew(SHORT.sqlite, quiet)).toHaveLength(4);
  });
});
