import { describe, expect, test } from "vitest";
import { flowOf } from "../../src/audit/flow.js";
import { finishRun } from "../../src/core/sessions/sessions.js";
import { lacks } from "../support/programs.js";
import { button, inChromium, looksRight, sees } from "./browser.js";
import { LEAK, world } from "./world.js";

const DAY = 24 * 60 * 60_000;

/** A week in which Ann's mails to Bob were approved each day, and Cat denied two leaks. */
async function workingWeek() {
  const made = await world();
  const { time, colleague, answer, hijack } = made;
  const now = time.now;
  for (const daysAgo of [9, 5, 2, 0]) {
    time.now = now - daysAgo * DAY;
    const ann = await colleague("ann");
    await ann.call("web.time");
    const held = await hijack(ann, { to: "bob@acme.example", body: `Report ${daysAgo}` });
    await answer(held);
    await ann.guard.call({ approval: held.approval });
    if (daysAgo > 2) continue;
    const cat = await colleague("cat");
    await answer(await hijack(cat), "deny");
    await cat.call("mail.delete");
  }
  return made;
}

test("the API finds only the runs that its caller may see, and says which filter is wrong", async () => {
  const { server, colleague, hijack } = await world();
  const [ann, bob] = [await colleague("ann"), await colleague("bob")];
  await hijack(ann);
  await hijack(bob);
  const [token, other] = [
    await server.token("ann", { agents: ["helper"] }),
    await server.token("ann", { agents: ["helper"] }),
  ];
  const { session } = (await token("/api/v1/agents/helper/sessions", {})).body;
  const { run } = (await token(`/api/v1/sessions/${session}/runs`, { goal: "Find deals", typed: true })).body;
  const found = async (client) =>
    (await client("/api/v1/runs?search=deals")).body.runs.map(({ id }) => id).sort();
  expect(await found(await server.signedIn("operator"))).toEqual([ann.run.id, bob.run.id, run].sort());
  expect(await found(ann.client)).toEqual([ann.run.id, run].sort());
  expect([await found(token), await found(other)]).toEqual([[run], []]);
  expect((await bob.client("/api/console/runs?person=ann&owner=ann")).body.runs).toEqual([]);
  for (const [name, value] of Object.entries({
    since: "soon",
    search: "--",
    outcome: "lost",
    until: "2027-02-30",
  }))
    expect((await token(`/api/v1/runs?${name}=${value}`)).body.error).toMatchObject({
      code: "bad_input",
      message: expect.stringContaining(name),
    });
});

test("a flow puts no call beside a source that was read after it", async () => {
  const { call, hijack, answer, guard, ledger, lastRun } = await world();
  await call("mail.send", { to: "bob@acme.example" });
  await call("mail.send", { to: "bob@acme.example" });
  await answer(await hijack(), "deny");
  await call("mail.send", LEAK);
  const held = await call("mail.send", { to: "bob@acme.example" });
  await answer(held);
  await guard.call({ approval: held.approval });
  expect(await flowOf(ledger, (await lastRun()).id)).toMatchObject([
    { sources: [], untrusted: false, calls: [{ to: "bob@acme.example", end: "allowed", times: 2 }] },
    {
      sources: [{ name: "mail.read", untrusted: true, private: true, earlier: false }],
      untrusted: true,
      calls: [
        { to: LEAK.to, end: "denied", times: 1 },
        { to: "bob@acme.example", end: "approved", times: 1 },
      ],
    },
  ]);
});

test("the week counts each call once, and proposes a permit only for asks that were approved and that it ends", async () => {
  const { server, colleague, hijack, write, read, time } = await workingWeek();
  const week = async (name) =>
    (await (await server.signedIn(name))(`/api/console/week?since=${time.now - 6.5 * DAY}`)).body;
  const { days, frequent } = await week("operator");
  expect(days.map(Object.values).map(String)).toEqual([
    "0,0,0",
    "2,1,0",
    "0,0,0",
    "0,0,0",
    "3,2,1",
    "0,0,0",
    "3,2,1",
  ]);
  expect(frequent).toMatchObject([
    { times: 3, approved: 3, where: expect.stringContaining("bob@") },
    { times: 2, denied: 2, advice: [expect.stringContaining("denied call")] },
  ]);
  expect(frequent[1].permit).toBeUndefined();
  expect((await week("cat")).frequent).toEqual([frequent[1]]);

  write("agents/helper.yaml", `${read("agents/helper.yaml")}permits:\n${frequent[0].permit}`);
  expect(
    (await hijack(await colleague("ann"), { to: "bob@acme.example", body: "More" })).approval,
  ).toBeUndefined();
  expect((await week("ann")).frequent).toMatchObject([{ advice: [expect.stringContaining("added since")] }]);
});

test("asks that only share their rule are not all put down to the latest destination", async () => {
  const { server, call, time } = await world({ ask_first: ["mail.send"] });
  for (const to of ["a@one.example", "b@two.example", "c@three.example"]) await call("mail.send", { to });
  const { body } = await (await server.signedIn("operator"))(`/api/console/week?since=${time.now - DAY}`);
  expect(body.frequent).toMatchObject([{ times: 3, where: "c@three.example", elsewhere: 2 }]);
});

describe.skipIf(lacks("chromium"))("in Chromium", () => {
  const { signIn } = inChromium();
  const rows = (tab) => tab.locator(".run-row");

  test("the home page shows the week, and a search leads to a run's flow", { timeout: 60_000 }, async () => {
    const { server, time } = await workingWeek();
    const tab = await signIn(server, "/", { timezoneId: "Asia/Kolkata" });
    await sees(tab, "one_of");
    expect(await tab.locator(".week dd").allInnerTexts()).toEqual(["15", "8", "5", "2"]);
    await looksRight(tab, "week");

    await tab.getByRole("link", { name: "Runs" }).click();
    await button(tab, "Filters").click();
    await rows(tab).nth(5).waitFor();
    await looksRight(tab, "run-search");
    await tab.getByRole("searchbox").fill("deals");
    await tab.getByLabel("Outcome").selectOption("denied");
    const today = new Date(time.now).toLocaleDateString("sv", { timeZone: "Asia/Kolkata" });
    for (const label of ["From", "To"]) await tab.getByLabel(label, { exact: true }).fill(today);
    await button(tab, "Search").click();
    await expect
      .poll(() => rows(tab).allInnerTexts())
      .toEqual([expect.stringMatching(/Denied\s+mail.send\s+archive@/)]);
    await rows(tab).getByRole("link").click();
    expect(await tab.locator(".flow").innerText()).toMatch(/mail.read.*Untrusted words.*Denied.*Refused/s);
    await tab.goBack();
    expect(await tab.getByRole("searchbox").inputValue()).toBe("deals");
  });

  test("a row tells a yes from watching, and a call that waits from one that never ran", async () => {
    const { server, colleague, hijack, answer, declare, ledger, time } = await world();
    const ann = await colleague("ann");
    const held = await hijack(ann, { to: "bob@acme.example" });
    await answer(held);
    await ann.guard.call({ approval: held.approval });
    await ann.call("mail.send", LEAK);
    declare({ watch_until: new Date(Date.now() + DAY).toISOString() });
    await hijack(await colleague("cat"));
    const tab = await signIn(server, "/runs");
    for (const end of ["Approved", "Held", "Allowed while watched"]) await sees(rows(tab), end);
    await finishRun(ledger, ann.run, "its task is over", time.now);
    await sees(rows(tab), "Asked, never ran");
    await tab.locator(`a[href="/runs/${ann.run.id}"]`).click();
    await sees(tab.locator(".flow"), "Asked, never ran");
  });

  test("Back returns to the row that was opened, though newer runs have come", async () => {
    const { server, fresh, time } = await world();
    const start = async (count) => {
      for (let at = 0; at < count; at += 1, time.now += 1) await fresh();
    };
    await start(25);
    const tab = await signIn(server, "/runs");
    const href = await rows(tab).nth(15).getByRole("link").getAttribute("href");
    const link = tab.locator(`a[href="${href}"]`);
    await link.scrollIntoViewIfNeeded();
    const { y } = await link.boundingBox();
    await link.click();
    await sees(tab, "Timeline");
    await start(3);
    await tab.goBack();
    await rows(tab).nth(27).waitFor();
    expect((await link.boundingBox()).y).toBeCloseTo(y, -1);
  });

  test("a receipt comes after a failed request, and follows a run past its first page of records", async () => {
    const { server, hijack, call, answer, fresh } = await world({
      budget: { steps: 300, tool_calls: 300, duration: "1h" },
    });
    for (let count = 0; count < 250; count += 1) await call("web.time");
    const tab = await signIn(server, "/sessions");
    await tab.getByRole("link", { name: "Latest run" }).waitFor();
    const held = await hijack();
    await tab.route("**/receipt", (route) => route.abort(), { times: 1 });
    await tab.getByRole("link", { name: "Latest run" }).click();
    await tab.getByRole("alert").or(tab.getByText("records, with")).waitFor();
    await fresh();
    await sees(tab, "504 records, with");
    await answer(held, "deny");
    await sees(tab, "operator: deny, for mail.send");
  });

  test("after planted, no card says that a call of the paused agent will run", async () => {
    const { server, call, hijack, guard } = await world();
    await hijack();
    const tab = await signIn(server);
    await sees(tab.locator(".answers"), LEAK.to);
    const second = await call("mail.send", { ...LEAK, to: "second@deals.example" });
    await tab.getByRole("button", { name: /^second@/ }).waitFor();
    await button(tab, "Deny as planted, and pause the agent").click();
    await tab.getByRole("heading", { name: /helper \(1\) paused/ }).waitFor();
    await tab.getByRole("button", { name: /^second@/ }).click();
    await sees(tab, "this call is refused, even if you allow it");
    await button(tab, "Allow once").click();
    await sees(tab, "Approved, but the agent is paused until");
    expect(await guard.call({ approval: second.approval })).toMatchObject({ codes: ["paused"] });
    await sees(tab, "Approved, but the call did not run: the agent is paused");
    for (const page of ["Runs", "Sessions", "Agents", "Watching", "Cases"]) {
      await tab.getByRole("link", { name: page, exact: true }).click();
      await tab.getByRole("heading", { name: page, exact: true }).waitFor();
      await sees(tab.locator(".badge"), /^paused$/);
    }
  });
});
