import { expect, test } from "vitest";
import { budgetLimits, decideRequest, measureText } from "../../../src/core/gate/spending.js";
import { BUDGET, grant } from "./facts.js";

/** At its least it takes 110 tokens and 250 millionths, and each further token of output 2 and 10 more. */
const DEMAND = { input: 100, replies: 2, output: { least: 5, most: 50 }, price: { input: 2e6, output: 5e6 } };
const limit = (measure, left, more) => ({ name: measure, measure, left, ...more });
const decided = (...limits) => decideRequest({}, DEMAND, limits);

test.each([
  [50, limit("requests", 1), limit("duration", 1)],
  [5, limit("tokens", 110)],
  [10, limit("tokens", 121), limit("money", 1000)],
  [5, limit("money", 250)],
  [10, limit("money", 309)],
])("example %# is cut to %i tokens of output, whose worst case is held", (output, ...limits) => {
  const held = { requests: 1, tokens: 100 + 2 * output, money: 200 + 10 * output };
  expect(decided(...limits)).toEqual({ verdict: "allow", output, held });
});

test.each([
  ["has spent its budget (duration)", limit("duration", 0)],
  [
    "the budget's tokens cannot cover this request to the model: it could take 110, with 109 left",
    limit("tokens", 109),
  ],
  [
    "the cap money of ci cannot cover this request to the model: it could take 0.00025, with 0.00 left",
    limit("money", -5, { caller: "ci" }),
  ],
  ["it could take 1, with 0 left", limit("requests", 0)],
])("a request is refused: %s", (reason, short) =>
  expect(decided(short)).toEqual({
    verdict: "refuse",
    codes: ["over_budget"],
    limit: short,
    reason: expect.stringContaining(reason),
  }),
);

test("the limit that is named is the one that lasts longest", () => {
  const [minute, month, run] = [1, 2, undefined].map((resets_at) => limit("requests", 0, { resets_at }));
  expect([decided(minute, month).limit, decided(month, run, minute).limit]).toEqual([month, run]);
});

test("money is rounded up, a free model needs none, and a paused agent gets no request", () => {
  expect(decideRequest({}, { ...DEMAND, price: { input: 1, output: 0 } }, [limit("money", 1)])).toMatchObject(
    { output: 50, held: { money: 1 } },
  );
  expect(decideRequest({}, { ...DEMAND, price: { input: 0, output: 0 } }, [limit("money", -1)]).verdict).toBe(
    "allow",
  );
  expect(decideRequest({ paused: true }, DEMAND, [])).toMatchObject({ verdict: "refuse", codes: ["paused"] });
  expect([12_500_000, 1_000_001].map((amount) => measureText("money", amount))).toEqual([
    "12.50",
    "1.000001",
  ]);
});

test("what is left of a budget is the least that any grant leaves", () => {
  const grants = [grant(), grant({ budget: { ...BUDGET, tokens: 50, money: 900 } })];
  expect(budgetLimits(grants, { duration: 1, tokens: 2, money: 3 })).toEqual([
    limit("duration", 999),
    limit("tokens", 48),
    limit("money", 197),
  ]);
});
