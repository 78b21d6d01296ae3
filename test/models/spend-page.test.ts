import { describe, expect, test } from "vitest";
import { followPolicy } from "../../src/config/policy.js";
import { callerBudget } from "../../src/core/spending/spending.js";
import { inChromium, looksRight, sees } from "../console/browser.js";
import { ADMIN, DECLARATION } from "../support/guarded.js";
import { lacks } from "../support/programs.js";
import { served } from "../support/server.js";
import { BUDGET, paying } from "./paying.js";

const DAY = 86_400_000;

describe.skipIf(lacks("chromium"))("in Chromium", () => {
  const { signIn } = inChromium();

  test("the console charts the last 30 days of spend by agent and by route", {
    timeout: 90_000,
  }, async () => {
    const desk = await paying();
    desk.write("agents/writer.yaml", { ...DECLARATION, name: "writer", budget: BUDGET });
    const reserve = (agent, name, daysAgo, cents) => {
      const parts = {
        ledger: desk.ledger,
        policy: followPolicy(desk.config, agent, desk.machine),
        clock: () => Date.now() - daysAgo * DAY,
      };
      const demand = {
        input: cents * 100,
        replies: 1,
        output: { least: 1, most: 1 },
        price: { input: 1e8, output: 0 },
      };
      return callerBudget(ADMIN, parts).reserve({ name }, demand);
    };
    const spend = async (...given) => {
      const reservation = await reserve(...given);
      await reservation.settle(reservation.held);
    };
    await spend("helper", "smart", 31, 99);
    for (let day = 19; day >= 0; day -= 1) {
      await spend("helper", "smart", day, 20 + 10 * (day % 5));
      if (day % 2 === 0) await spend("writer", day % 4 === 0 ? "smart" : "cheap", day, 15);
    }
    await reserve("writer", "cheap", 0, 40);
    await desk.ledger.spending.setCaps(desk.config, "agent:writer", { money_per_day: 550_000 });
    const tab = await signIn(await served(desk), "/spend");
    await sees(tab, "9.50 USD in 31 requests");
    await sees(tab, "Up to 0.40 USD more is an estimate");
    expect(await tab.locator(".cap:has(.note)").innerText()).toMatch(
      /0\.55 USD of 0\.55 USD\s+Resets .*\d\d:\d\d\s+Used up.*budget agent:writer --money-per-day/s,
    );
    const legend = async () =>
      (await tab.locator(".spend li").allInnerTexts()).map((row) => row.replace(/\s+/g, " "));
    expect(await legend()).toEqual([
      "helper 20 requests 8.00 USD",
      "writer 11 requests 1.50 USD + up to 0.40 USD",
      "smart 25 requests 8.75 USD",
      "cheap 6 requests 0.75 USD + up to 0.40 USD",
    ]);
    expect(await tab.getByRole("img", { name: "Daily money by agent" }).locator("rect").count()).toBe(30);
    const bars = () => tab.getByRole("img", { name: "Daily money by route" }).locator("rect").count();
    const confirmed = await bars();
    await tab.getByLabel("Add it to the charts").check();
    expect(await bars()).toBe(confirmed + 1);
    await looksRight(tab, "spend-charts");
    await tab.getByLabel("Measure").selectOption("tokens");
    await sees(tab, "95,030 tokens");
  });
});
