import { expect, onTestFinished, test } from "vitest";
import { pacedFilter } from "../src/platform/pacer.js";
import { guarded } from "./support/guarded.js";

/** Whether the event loop has turned since this was called. */
function turns() {
  const seen = { turned: false };
  const immediate = setImmediate(() => Object.assign(seen, { turned: true }));
  onTestFinished(() => clearImmediate(immediate));
  return seen;
}

test("a long series of queries on SQLite lets other work run", async () => {
  const { ledger } = await guarded();
  const seen = turns();
  for (let count = 0; count < 100_000 && !seen.turned; count += 1) await ledger.session("s_none");
  expect(seen.turned).toBe(true);
});

test("so does long work on a list, which keeps its order", async () => {
  const seen = turns();
  const block = () => Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 11);
  expect(await pacedFilter([1, 2, 3], () => block() && seen.turned)).toEqual([2, 3]);
});
