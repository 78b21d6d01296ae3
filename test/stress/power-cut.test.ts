import { describe, expect, test } from "vitest";
import { checkCuts, exercisedByCuts, POWER_SHORT, powerCut } from "../../bench/stress/power-cut.js";
import { lacksPostgres } from "../support/postgres.js";
import { lacks } from "../support/programs.js";

const PATIENCE = 300_000;

/** The cuts must also have lost some reads, and a disk that ignores syncs must fail the checks. */
const survives = (plan) => async () => {
  const outcome = await powerCut(plan);
  expect(Object.values(checkCuts(outcome)).flat()).toEqual([]);
  expect(exercisedByCuts(plan, outcome).filter(({ got, least }) => got < least)).toEqual([]);
};

describe.skipIf(process.platform !== "linux" || lacks("cc"))(
  "a power cut loses reads, and no high-impact act, mark, count, spend or answer",
  () => {
    test("on SQLite", survives(POWER_SHORT["sqlite-power"]), PATIENCE);
    test.skipIf(lacksPostgres())("on PostgreSQL", survives(POWER_SHORT["postgres-power"]), PATIENCE);
  },
);
