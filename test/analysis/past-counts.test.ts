import fc from "fast-check";
import { expect, test } from "vitest";
import { PastCounts } from "../../src/analysis/past-counts.js";

test("a replay's counts are the sums of the earlier calls of those tools within the window", () => {
  const call = fc.record({ tool: fc.constantFrom("a", "b", "c"), after: fc.nat(4), amount: fc.nat(1000) });
  const property = fc.property(
    fc.array(call, { maxLength: 40 }),
    fc.constantFrom(undefined, 1, 5),
    (calls, within) => {
      const counter = {
        agent: "helper",
        tools: ["a", "b"],
        per: { fact: "customer", value: 1 },
        within,
        argument: "amount",
      };
      const [counts, made] = [new PastCounts(), []];
      let at = 0;
      for (const { tool, after, amount } of calls) {
        at += after;
        const counted = made.filter((one) => one.tool !== "c" && at - one.at < (within ?? Infinity));
        expect(Object.values(counts.at(at, [counter]))).toEqual([
          counted.reduce((sum, one) => sum + one.amount, 0),
        ]);
        counts.add(tool, [{ counter, amount, limit: 1e9 }], at);
        made.push({ tool, at, amount });
      }
    },
  );
  fc.assert(property, { seed: 1 });
});
