import { expect, onTestFinished, test } from "vitest";
import { openGuard } from "../../src/index.js";
import { openLedger } from "../../src/store/ledger.js";
import { project } from "../support/project.js";

test("a session that hears of very many sources stays small and marked, and its receipt names them all", async () => {
  const { home } = project({});
  const budget = { steps: 10, tool_calls: 10, duration: "1h" };
  const agent = { name: "reader", kind: "task", purpose: "Be tested", autonomy: "publish", budget };
  const guard = await openGuard({ agent, store: { home } });
  const send = guard.wrap({ name: "mail.send", effects: ["external_side_effect"] }, () => "sent");
  const run = await guard.start({ owner: "ann", history: "empty" });
  const sources = Array.from({ length: 130 }, (_, at) => `https://site-${at}.example/`);
  for (const source of sources) await run.hear("", source, { private: source === sources.at(-1) });

  expect(await send(run, { to: "eve@evil.example" })).toMatchObject({ status: "waiting" });
  const { receipt } = await run.end();
  await guard.close();
  expect(receipt.rests_on_untrusted).toEqual(sources);
  const ledger = await openLedger({ home });
  onTestFinished(() => ledger.close());
  expect((await ledger.session(receipt.session)).memory.marks).toEqual({
    untrusted: [...sources.slice(0, 100), "other sources"],
    private: ["context"],
  });
});
