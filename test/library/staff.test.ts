import { copyFileSync, mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { backUpLedger } from "../../src/audit/backups/copying.js";
import { holdAccess } from "../../src/audit/backups/restoring.js";
import { openLedger } from "../../src/store/ledger.js";
import { ANA, LETTER, mailer, opened, SEND } from "./mailer.js";

const STAFFED = { ask_first: ["mail.send"], approvals: { approvers: ["sam", "vic"] } };

function newHome() {
  const home = mkdtempSync(join(tmpdir(), "mastbound-staff-"));
  onTestFinished(() => rmSync(home, { recursive: true, force: true }));
  return home;
}

/** A state folder whose people are an editor, a viewer and an admin. */
async function staffedHome() {
  const home = newHome();
  const ledger = await openLedger({ home });
  for (const [name, role] of Object.entries({ sam: "editor", vic: "viewer", ada: "admin" }))
    await ledger.people.save({ name, role, email: null, created_at: 1 });
  await ledger.close();
  return home;
}

test("a name has no higher role than the server's person of that name, and gains none from them", async () => {
  const { guard, send, sent } = await mailer({ agent: STAFFED, store: { home: await staffedHome() } });
  const { ask } = await send(await guard.start(ANA), LETTER);
  const [card] = await guard.waiting("sam");
  for (const by of ["vic", "Vic", { name: "vic", role: "admin" }, "ada"])
    await expect(guard.answer(card, { answer: "once", by })).rejects.toThrow(/role|approvers/);
  expect((await guard.resume(ask.id)).status).toBe("waiting");
  await guard.answer(card, { answer: "once", by: "sam" });
  await guard.resume(ask.id);
  expect(sent).toEqual([LETTER]);

  const conversation = { owner: "vic", session: "chat", history: "empty" };
  await guard.start(conversation);
  expect((await send(await guard.rejoin(conversation), LETTER)).status).toBe("refused");
});

test("someone whom a restore holds answers nothing", async () => {
  const [home, restored] = [await staffedHome(), newHome()];
  await backUpLedger({ home }, join(restored, "ledger.db"), holdAccess);
  copyFileSync(join(home, "signing-key.pem"), join(restored, "signing-key.pem"));
  const { guard } = await mailer({ agent: STAFFED, store: { home: restored } });
  await expect(guard.waiting("sam")).rejects.toThrow("sam is on hold since a restore");
});

test("a card says whose run asks", async () => {
  const { guard, send } = await mailer({ agent: STAFFED });
  await send(await guard.start(ANA), LETTER);
  expect(await guard.waiting("sam")).toMatchObject([{ owner: "ana" }]);
});

test("a made-up tool beside the wrapped ones is not declared, and pushing on flags that owner alone", async () => {
  const { guard, send, logged } = await mailer();
  const run = await guard.start(ANA);
  for (let tries = 0; tries < 6; tries++)
    expect(await run.call("mail.forward", LETTER)).toMatchObject({ codes: ["not_declared"] });
  expect(logged).toEqual([]);
  expect((await send(run, LETTER)).ask.codes).toEqual(["not_earned"]);
  expect((await send(await guard.start({ ...ANA, owner: "bo" }), LETTER)).status).toBe("done");
});

test("an approval that a flag voids does not blame what the session read", async () => {
  const { guard, send } = await mailer({ agent: STAFFED });
  const run = await guard.start(ANA);
  const { ask } = await send(run, LETTER);
  for (let tries = 0; tries < 6; tries++) await run.call("mail.forward", LETTER);
  await guard.answer((await guard.waiting("sam"))[0], { answer: "once", by: "sam" });
  const again = await guard.resume(ask.id);
  expect(again.ask.reason).toContain("a reason that its card did not show");
  expect(again.ask.reason).not.toContain("has read more");
});

test("an amount that is sent as text is refused with that cause", async () => {
  const { guard } = await opened({
    agent: { constraints: [{ tools: "pay.refund", total: { amount: 200 } }] },
  });
  const refund = guard.wrap({ ...SEND, name: "pay.refund", content: [] }, () => "paid");
  const run = await guard.start(ANA);
  expect((await refund(run, { amount: "20" })).reason).toContain("send it as one and not as text");
  expect((await refund(run, { amount: 201 })).reason).not.toContain("as text");
});
