import { describe, expect, test, vi } from "vitest";
import { lacks } from "../support/programs.js";
import { axeFindings, button, inChromium, looksRight, sees } from "./browser.js";
import { LEAK, world } from "./world.js";

/** A project in which long mails wait, five in each colleague's run, the oldest first. */
async function busy(count) {
  const made = await world();
  const held = [];
  let sender;
  for (let at = 0; at < count; at += 1) {
    if (at % 5 === 0) {
      sender = await made.colleague(`person${at / 5}`);
      await sender.call("mail.read");
    }
    made.time.now += 1;
    held.push(
      await sender.call("mail.send", { to: `to${at}@deals.example`, body: "A long line.\n".repeat(80) }),
    );
  }
  const statuses = () =>
    Promise.all(held.map(async (one) => (await made.ledger.approval(one.approval)).status));
  return { ...made, held, statuses };
}

const rows = (tab) => tab.getByRole("region", { name: "Waiting calls" }).getByRole("listitem");
const opens = (tab, to) => sees(tab.locator(".answers"), to);

test("the list reads no session's history, and a card reads it once", async () => {
  const { server, held } = await busy(3);
  const admin = await server.signedIn("operator");
  const reads = vi.spyOn(server.service.ledger, "runs");
  const { body } = await admin("/api/console/approvals");
  expect(body.rows.map(({ where }) => where)).toEqual([0, 1, 2].map((at) => `to${at}@deals.example`));
  expect(reads).not.toHaveBeenCalled();
  const look = async () => (await admin(`/api/console/approvals/${held[0].approval}`)).body;
  expect(await look()).toEqual(await look());
  expect(reads).toHaveBeenCalledTimes(1);
});

test("an approval that expired unused says so", async () => {
  const { server, hijack, answer, time } = await world({ approvals: { expires: "1m" } });
  time.now = Date.now() - 120_000;
  const held = await hijack();
  await answer(held, "once");
  const admin = await server.signedIn("operator");
  expect((await admin(`/api/console/approvals/${held.approval}`)).body.status).toBe("unused");
});

describe.skipIf(lacks("chromium"))("in Chromium", () => {
  const { signIn } = inChromium();

  test.each([1100, 360])("25 calls are a list beside one card, at a width of %i", async (width) => {
    const { server } = await busy(25);
    const tab = await signIn(server, "/", { viewport: { width, height: 800 } });
    await opens(tab, "to0@");
    expect([await rows(tab).count(), await tab.getByRole("article").count()]).toEqual([25, 1]);
    expect(await tab.evaluate("document.documentElement.scrollWidth")).toBe(width);
    expect(await axeFindings(tab)).toEqual([]);
    await rows(tab).last().getByRole("button").click();
    await opens(tab, "to24@");
    await tab.getByRole("searchbox").fill("PERSON1 to7");
    expect(await rows(tab).allInnerTexts()).toEqual([expect.stringContaining("to7@deals.example")]);
  });

  test("a second click on Deny reaches no other card, and a key goes on to the next", async () => {
    const { server, statuses } = await busy(3);
    const tab = await signIn(server);
    await opens(tab, "to0@");
    await tab.keyboard.press("j");
    await opens(tab, "to1@");
    await button(tab, "Deny").scrollIntoViewIfNeeded();
    const { x, y } = await button(tab, "Deny").boundingBox();
    await tab.mouse.click(x + 5, y + 5);
    await sees(tab, "Denied. The call did not run.");
    await rows(tab).nth(2).waitFor({ state: "detached" });
    await tab.mouse.click(x + 5, y + 5);
    await tab.keyboard.press("j");
    await opens(tab, "to2@");
    expect(await statuses()).toEqual(["pending", "denied", "pending"]);
  });

  test("while a slow server shows no outcome yet, the card says so, and a second click is not sent", async () => {
    const { server, hijack, ledger } = await world();
    const { approval } = await hijack();
    const tab = await signIn(server);
    await opens(tab, LEAK.to);
    const stalled = [];
    await tab.route(`**/approvals/${approval}`, (route) => stalled.push(route));
    await Promise.all([tab.waitForResponse("**/answer"), button(tab, "Deny").click()]);
    await sees(tab, "Sending your answer…");
    await expect.poll(() => stalled.length, { timeout: 20_000 }).toBe(1);
    const answers = [];
    tab.on("request", (request) => request.method() === "POST" && answers.push(request.url()));
    await button(tab, "Deny").click();
    await stalled[0].continue();
    await tab.unrouteAll();
    await sees(tab, "Denied. The call did not run.");
    expect([answers, (await ledger.approval(approval)).status]).toEqual([[], "denied"]);
  });

  test("a key keeps the open row in sight, and Back returns to its card and the filter", async () => {
    const { server } = await busy(25);
    const tab = await signIn(server);
    await opens(tab, "to0@");
    await tab.getByRole("searchbox").fill("deals");
    await tab.getByRole("searchbox").blur();
    for (let at = 1; at <= 20; at += 1) {
      await tab.keyboard.press("j");
      await opens(tab, `to${at}@`);
    }
    const { y, height } = await rows(tab).nth(20).boundingBox();
    expect([y >= 0, y + height <= 901]).toEqual([true, true]);
    const [deny, allow] = await Promise.all(
      ["Deny", "Allow once"].map((name) => button(tab, name).boundingBox()),
    );
    expect(allow.x).toBeGreaterThan(deny.x + deny.width);
    await tab.getByRole("link", { name: "See the run" }).click();
    await sees(tab, "Timeline");
    await tab.goBack();
    await opens(tab, "to20@");
    expect(await tab.getByRole("searchbox").inputValue()).toBe("deals");
    await tab.getByRole("link", { name: "Runs" }).click();
    await tab.getByRole("link", { name: /^Inbox/ }).click();
    await opens(tab, "to0@");
    expect(await tab.getByRole("searchbox").inputValue()).toBe("");
  });

  test("on a phone, an answered card leads to the next call, and any card back to the list", async () => {
    const { server, statuses } = await busy(3);
    const tab = await signIn(server, "/", { viewport: { width: 375, height: 700 } });
    await button(tab, "Deny").click();
    await button(tab, "Next call").waitFor();
    await looksRight(tab, "answered");
    await tab.setViewportSize({ width: 375, height: 700 });
    await button(tab, "Next call").click();
    await opens(tab, "to1@");
    expect((await tab.getByRole("article").boundingBox()).y).toBeGreaterThanOrEqual(0);
    await button(tab, "Back to the list").click();
    expect((await rows(tab).first().boundingBox()).y).toBeGreaterThanOrEqual(0);
    expect(await statuses()).toEqual(["denied", "pending", "pending"]);
  });

  test("the row and the buttons of a call that stays on this machine name its file", async () => {
    const { server, call, write, folder } = await world();
    write(".npmrc", "save-exact=true\n");
    await call("mail.read");
    await call("files.write", { path: `${folder}/.npmrc`, body: "registry=<b>elsewhere</b>\n" });
    const tab = await signIn(server);
    await opens(tab, "/.npmrc");
    await sees(rows(tab), "/.npmrc");
    await sees(tab, "What changes: if body replaces");
    await sees(tab, "+registry=<b>elsewhere</b>");
  });

  test("an answer that comes after a colleague's says that it was not taken", async () => {
    const { server, hijack, answer } = await world();
    const held = await hijack();
    const tab = await signIn(server);
    await opens(tab, LEAK.to);
    await tab.route("**/answer", (route) => answer(held, "once").then(() => route.continue()));
    await button(tab, "Deny").click();
    await sees(tab, "answered once: only this call");
    await sees(tab, /Your answer was not taken: .* has been approved/);
    await sees(tab, "What became of the call is below.");
  });

  test("denying many covers only those that are shown, and names one that a colleague allowed first", async () => {
    const { server, held, answer, statuses } = await busy(7);
    const tab = await signIn(server);
    await tab.getByRole("checkbox", { name: "Select all of helper" }).check();
    await tab.getByRole("searchbox").fill("person0");
    await tab.route(`**/${held[1].approval}/answer`, (route) =>
      answer(held[1], "once").then(() => route.continue()),
    );
    await button(tab, "Deny 5 selected…").click();
    await button(tab, "Deny 5").click();
    await sees(tab, "Denied 4.");
    await sees(tab, /to1@deals.example.*: the approval .* has been approved/);
    expect(await statuses()).toEqual([
      "denied",
      "approved",
      "denied",
      "denied",
      "denied",
      "pending",
      "pending",
    ]);
  });
});
