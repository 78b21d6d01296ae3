import { expect, test } from "vitest";
import { groupsIn, permitting } from "./vectors.js";

test.each(groupsIn("permits.yaml"))(
  "a permit cannot be stretched: $name",
  ({ arg, args, matches, misses, ...rest }) => {
    const send = permitting(arg ? { value: arg } : args, rest);
    const decide = (vector) => send(arg ? { value: vector } : vector);
    const asksAndNamesTheArgument = ({ verdict, misses: [miss] }) => verdict === "ask" && "arg" in miss;
    expect(matches.filter((vector) => decide(vector).permits.length === 0)).toEqual([]);
    expect(misses.filter((vector) => !asksAndNamesTheArgument(decide(vector)))).toEqual([]);
  },
);

test("the person is told which argument missed, and how", () => {
  const send = permitting({ to: { domain: "acme.example" } });
  expect(send({ to: "eve@evil.example" }).misses).toMatchObject([{ why: "not_met", arg: "to" }]);
  expect(send({ to: "ann@acme.example", bcc: "x" }).misses).toMatchObject([{ why: "not_named", arg: "bcc" }]);
  expect(send({}).misses).toMatchObject([{ why: "not_sent", arg: "to" }]);
});
