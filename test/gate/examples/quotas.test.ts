import { expect, test } from "vitest";
import { haltedBy, isHalted, mayStart } from "../../../src/core/gate/quotas.js";

const NOON = Date.parse("2027-01-01T12:00:00Z");
const HOUR = 3_600_000;

test("the last start that a quota allows is the one that reaches it", () => {
  expect([2, 3, 4].map((used) => mayStart(used, 3))).toEqual([true, true, false]);
});

test("the refusal that reaches a quota, and each later one, halts its run for the rest of that hour", () => {
  const haltedAt = (used, time) => isHalted({ halted_in: haltedBy(used, 3, NOON + 5) }, time);
  expect([2, 3, 4].map((used) => haltedAt(used, NOON + 5))).toEqual([false, true, true]);
  expect([-1, 0, HOUR - 1, HOUR].map((after) => haltedAt(3, NOON + after))).toEqual([
    false,
    true,
    true,
    false,
  ]);
});
