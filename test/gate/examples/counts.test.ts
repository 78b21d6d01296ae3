import { expect, test } from "vitest";
import { decide } from "../../../src/core/gate/decide.js";
import { factsFrom } from "../../../src/core/gate/facts.js";
import { overlaps } from "../../../src/core/gate/fields.js";
import { ExactNumber, isBetween, sameJson } from "../../../src/core/gate/json.js";
import {
  argumentRules,
  constraintFault,
  constraintsOn,
  withInherited,
} from "../../../src/core/gate/permits/constraints.js";
import {
  counterKey,
  countersOf,
  countFault,
  countsAfter,
  entriesOf,
  incrementsOf,
  spanText,
} from "../../../src/core/gate/permits/counts.js";
import { usesAfterEdit } from "../../../src/core/gate/permits/permits.js";
import { ANA, delegate, grant, host, permit, state, tool } from "./facts.js";

const tools = ["mail.send"];
const constraint = (more) => ({ tools, args: {}, total: {}, ...more });
const bound = (...constraints) => grant({ constraints: constraints.map(constraint) });
const fact = (name) => ({ kind: "fact", name });
const COUNTER = { agent: "helper", tools };

test("a call adds 1 to a count and its amount to a total, for each value of a fact", () => {
  const granted = bound(
    { times: 3, total: { amount: 9e6 }, per: "customer", within: 60_000 },
    { per: "missing" },
    { tools: ["other"], times: 1 },
  );
  const counter = { ...COUNTER, per: { fact: "customer", value: "7" }, within: 60_000 };
  const call = tool({ args: { amount: 1.5, note: "a" } });
  const { increments } = incrementsOf(granted, call, { customer: 7 });
  expect(increments).toEqual([
    { counter, amount: 1, limit: 3 },
    { counter: { ...counter, argument: "amount" }, amount: 1_500_000, limit: 9e6 },
  ]);
  expect(countersOf([granted], call, { customer: "7" })).toEqual(increments.map((each) => each.counter));
  expect(incrementsOf(bound({ total: { amount: 1 } }), call, {}).increments).toEqual([
    { counter: { ...COUNTER, argument: "amount" }, amount: 1_500_000, limit: 1 },
  ]);
  for (const facts of [{}, { customer: "" }, { customer: ["7"] }])
    expect(incrementsOf(granted, call, facts)).toEqual({
      increments: [],
      fault: expect.stringContaining("run.customer"),
    });
});

test("an amount is rounded up, summed over a list, and refused unless it is a number of 0 or more", () => {
  const added = (args, name = "amount") => incrementsOf(bound({ total: { [name]: 1 } }), tool({ args }), {});
  const amounts = [
    0,
    0.1,
    1e-9,
    new ExactNumber("1.00000000000000000001"),
    new ExactNumber("0.99999960000000000001"),
  ];
  expect(amounts.map((amount) => added({ amount }).increments[0].amount)).toEqual([
    0, 100_000, 1, 1_000_001, 1_000_000,
  ]);
  expect(added({ lines: [{ amount: 1 }, { amount: 2 }] }, "lines.amount").increments[0].amount).toBe(3e6);
  for (const args of [{}, { amount: -1 }, { amount: "1" }, { amount: 1, Amount: 9 }])
    expect(added(args)).toEqual({
      increments: [],
      fault: expect.stringContaining("amount counts towards a total"),
    });
});

test("a counter fills to its limit, and the refusal says which", () => {
  const times = {
    counter: { ...COUNTER, per: { fact: "customer", value: "a" }, within: 7_200_000 },
    amount: 1,
    limit: 2,
  };
  const total = { counter: { ...COUNTER, argument: "amount" }, amount: 3e6, limit: 5e6 };
  const once = state({ counts: countsAfter(state({ counts: { other: 4 } }), [times, times, total]) });
  expect(once.counts).toEqual({ other: 4, [counterKey(times.counter)]: 1, [counterKey(total.counter)]: 3e6 });
  expect([countFault([times], once), countsAfter(state(), [])]).toEqual([undefined, undefined]);
  expect(countFault([times, total], once)).toContain("(a total amount of 5)");
  expect(countFault([times], state({ counts: countsAfter(once, [times]) }))).toContain(
    "(times: 2 for each run.customer within 2h)",
  );
  expect([90_000, 120_000].map((within) => spanText(undefined, within))).toEqual([
    " within 90s",
    " within 2m",
  ]);
});

test("each increment is kept once for its fact, and once for the agent", () => {
  const per = { fact: "customer", value: "a" };
  const increments = [
    { ...COUNTER, per },
    { ...COUNTER, per, within: 1 },
  ].map((counter) => ({ counter, amount: 1, limit: 9 }));
  expect(entriesOf(increments)).toEqual([
    { agent: "helper", per, amount: 1 },
    { agent: "helper", amount: 1 },
  ]);
});

test("a call under two grants counts under both", () => {
  expect(decide([bound({ times: 1 }), bound({ times: 2 })], state(), tool()).increments).toMatchObject([
    { limit: 1 },
    { limit: 2 },
  ]);
  expect(decide([grant(), grant()], state(), tool()).increments).toBeUndefined();
});

test("a constraint is on its tools alone, and its refusal says what to mend", () => {
  const granted = bound({ args: { amount: [{ max: 5 }] } });
  expect(
    [tool(), tool({ name: "other" }), host("mail.send"), delegate("mail.send")].map(
      (call) => constraintsOn(granted, call).length,
    ),
  ).toEqual([1, 0, 0, 0]);
  expect(argumentRules([{ ...granted, permits: [permit()] }])).toEqual([permit(), ...granted.constraints]);
  const fault = (args, ...conditions) =>
    constraintFault(bound({ args: { amount: conditions } }), tool({ args }), state());
  expect(fault({ amount: "1" }, { max: 5 }, { min: 7 })).toContain("not as text");
  for (const [amount, ...conditions] of [
    [6, { max: 5 }],
    ["1", { max: 5 }, { one_of: ["a"] }],
    ["1", { max: 5 }, "absent"],
  ])
    expect(fault({ amount }, ...conditions)).toBe("amount is outside what its constraint allows");
  expect(fault({}, { max: 5 })).toContain("must be sent");
  expect(fault({ amount: 1, AMOUNT: 9 }, { max: 5 })).toContain("just that spelling");
  expect(fault({ amount: 1, mount: 9 }, { max: 5 })).toBeUndefined();
  expect(fault({ amount: 1 }, { from: fact("paid") })).toContain("against run.paid");
});

test("a permit inherits the strictest condition for each argument that it does not name", () => {
  const [ours, free, five] = [[{ one_of: ["a"] }], ["any"], [{ max: 5 }]];
  const granted = bound(
    { args: { amount: free, "to.name": five } },
    { args: { amount: five } },
    { args: { amount: free } },
  );
  expect(withInherited(permit({ args: { to: ours } }), granted, tool()).args).toEqual({
    to: ours,
    amount: five,
  });
  expect(withInherited(permit({ args: "any" }), granted, tool()).args).toBe("any");
  expect([overlaps("to", "to.name"), overlaps("to.name", "to"), overlaps("to", "top")]).toEqual([
    true,
    true,
    false,
  ]);
});

test("a permit that replaces another for the same tool takes over its uses", () => {
  const [old, kept, other] = [
    permit({ id: "old", tools: ["x", "mail.send"] }),
    permit({ id: "kept" }),
    permit({ id: "other", tools: ["y"] }),
  ];
  const uses = { old: 2, kept: 7, other: 9 };
  const edited = (...permits) =>
    usesAfterEdit(uses, grant({ permits: [old, kept, other] }), grant({ permits }));
  expect(edited(permit({ id: "new" }), kept)).toEqual({ ...uses, new: 2 });
  expect(edited(permit({ id: "new", tools: ["z"] }), kept)).toBe(uses);
});

test("only an admin, or their token, gives a fact that something tests", () => {
  const editor = { ...ANA, role: "editor" };
  const permits = [
    permit({ args: "any" }),
    permit({
      args: {
        to: ["any", { from: fact("customer") }, { from: { kind: "goal", name: "note" } }, { one_of: [1] }],
      },
    }),
  ];
  const grants = [
    grant({ permits }),
    bound({ per: "order" }, { args: { amount: [{ max: { fact: "paid" } }] } }),
  ];
  expect(factsFrom(ANA, grants, { customer: "a" })).toEqual({ facts: { customer: "a" } });
  expect(factsFrom(editor, grants, { note: "a" })).toEqual({ facts: {} });
  for (const refused of ["customer", "order", "paid"])
    expect(factsFrom(editor, grants, { [refused]: 1 })).toEqual({ refused });
});

test("a long number that rounds to a bound is outside it, and equals only itself", () => {
  const long = (text) => new ExactNumber(`${text}.00000000000000000001`);
  expect([0, 1, 2, 3, 4].map((whole) => isBetween(long(whole), 1, 3))).toEqual([
    false,
    false,
    true,
    false,
    false,
  ]);
  expect([sameJson(long(1), long(1)), sameJson(long(1), 1), sameJson(1, "1")]).toEqual([true, false, false]);
  expect(JSON.stringify(long(1))).toBe('"1.00000000000000000001"');
});
