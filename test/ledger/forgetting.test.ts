import { expect, test } from "vitest";
import { guarded } from "../support/guarded.js";

const WORDS = "Prefers to be reached by mail";

test("forgetting one person's memory leaves the same words of another, and their waiting call", async () => {
  const { seat, ledger, time } = await guarded({
    declaration: {
      capabilities: ["remember", "recall"],
      memory: { retention: "24h" },
      ask_first: ["mail.send"],
    },
  });
  const asks = {};
  for (const name of ["ann", "bob"]) {
    const { guard, call } = seat({ starter: { name, role: "editor", via: "connection" } });
    await guard.call({ kind: "capability", name: "remember", args: { text: WORDS } });
    await guard.call({ kind: "capability", name: "recall", args: {} });
    asks[name] = (await call("mail.send", { to: "cy@acme.example", body: WORDS })).approval;
  }
  await ledger.erasure.forget(await ledger.memories.list({ owner: "ann" }, time.now));
  const left = async (name) => {
    const { status, ask } = await ledger.approval(asks[name]);
    return [status, ask.args.body];
  };
  expect(await left("ann")).toEqual(["void", "(erased)"]);
  expect(await left("bob")).toEqual(["pending", WORDS]);
});
