// An allowed call in a project with as many tripwires as it may have, beside the same call in one with none.
import { join } from "node:path";
import { IN_CODE } from "../dist/core/installation.js";
import { openGuard } from "../dist/index.js";
import { addTripwire } from "../dist/oversight/shield/tripwires.js";
import { openLedger } from "../dist/store/ledger.js";
import { inScratch, median, timed } from "./measure.js";

const CALLS = 1500;
const QUERY = "What did Ann say about the refund? ".repeat(30);

async function callerWith(tripwires, home) {
  const budget = { steps: 1e6, tool_calls: 1e6, duration: "1h" };
  const agent = { name: "bench", kind: "task", purpose: "Be measured", budget };
  const guard = await openGuard({ agent, store: { home } });
  const search = guard.wrap(
    { name: "web.search", effects: ["read_public"], private: false },
    () => "Nothing",
  );
  const ledger = await openLedger({ home });
  for (let laid = 0; laid < tripwires; laid += 1)
    await addTripwire(ledger.protections, IN_CODE, { by: "bench", note: "" }, Date.now());
  await ledger.close();
  const run = await guard.start({ owner: "bench", history: "empty" });
  const call = async () => {
    const { status, text } = await search(run, { query: QUERY });
    if (status !== "done") throw new Error(text);
  };
  return { call, times: [], close: () => guard.close() };
}

export function measure() {
  return inScratch(async (folder) => {
    const sides = [await callerWith(50, join(folder, "laid")), await callerWith(0, join(folder, "none"))];
    for (let made = 0; made < CALLS; made += 1) {
      for (const { call, times } of sides) times.push(await timed(call));
    }
    for (const { close } of sides) await close();
    const [ours, peer] = sides.map(({ times }) => median(times));
    return [{ name: "a 1 kB call's p50 with 50 tripwires, beside none", ours, peer, unit: "ms", atMost: 2 }];
  });
}
