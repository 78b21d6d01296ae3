import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { followPolicy } from "../../src/config/policy.js";
import { callerBudget } from "../../src/core/spending/spending.js";
import { axeFindings, inChromium, sees } from "../console/browser.js";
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
    const spend = (agent, name, daysAgo, cents) => {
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
    await spend("helper", "smart", 31, 99);
    for (let day = 19; day >= 0; day -= 1) {
      await spend("helper", "smart", day, 20 + 10 * (day % 5));
      if (day % 2 === 0) await spend("writer", day % 4 === 0 ? "smart" : "cheap", day, 15);
    }
    const tab = await signIn(await served(desk), "/spend");
    await sees(tab, "9.50 USD in 30 requests, of which 9.50 USD is an estimate");
    const legend = async () =>
      (await tab.locator(".spend li").allInnerTexts()).map((row) => row.replace(/\s+/g, " "));
    expect(await legend()).toEqual([
      "helper 20 requests 8.00 USD",
      "writer 10 requests 1.50 USD",
      "smart 25 requests 8.75 USD",
      "cheap 5 requests 0.75 USD",
    ]);
    expect(await tab.getByRole("img", { name: "Daily money by agent" }).locator("rect").count()).toBe(30);
    for (const [colorScheme, width] of [
      ["light", 1100],
      ["dark", 375],
    ]) {
      await tab.emulateMedia({ colorScheme });
      await tab.setViewportSize({ width, height: 800 });
      expect(await axeFindings(tab)).toEqual([]);
      expect(await tab.evaluate("document.documentElement.scrollWidth")).toBe(width);
      const folder = process.env.SCREENSHOTS;
      if (folder)
        await tab.screenshot({ path: join(folder, `spend-charts.${colorScheme}.png`), fullPage: true });
    }
    await tab.getByLabel("Measure").selectOption("tokens");
    await sees(tab, "95,030 tokens");
  });
});
