import { describe, expect, test } from "vitest";
import { localAdministration } from "../../src/host/administration.js";
import { guarded } from "../support/guarded.js";
import { lacks } from "../support/programs.js";
import { served } from "../support/server.js";
import { axeFindings, button, inChromium, sees } from "./browser.js";

describe.skipIf(lacks("chromium"))("in Chromium", () => {
  const { signIn } = inChromium();

  test("the reason for lifting a pause is in the history, as text", async () => {
    const world = await guarded();
    const administration = localAdministration(world.ledger, world.machine, { file: world.config });
    await administration.pause("helper", { reason: "odd mail", length: 3_600_000 });
    const page = await signIn(await served(world), "/shield");
    await button(page, "Lift the pause").click();
    await page.getByLabel("Why, for the history").fill("<b>looked into</b>");
    await button(page, "Yes, lift it").click();
    await button(page, "Lift the pause").waitFor({ state: "detached" });
    await page.getByRole("link", { name: "History" }).click();
    await sees(page, "operator lifted the pause of helper");
    await sees(page, "reason: <b>looked into</b>");
    expect(await axeFindings(page)).toEqual([]);
  });
});
