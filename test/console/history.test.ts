import { describe, expect, test } from "vitest";
import { localAdministration } from "../../src/host/administration.js";
import { guarded } from "../support/guarded.js";
import { lacks } from "../support/programs.js";
import { served } from "../support/server.js";
import { axeFindings, button, inChromium, sees } from "./browser.js";
import { world as mailWorld } from "./world.js";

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

  test("a case says who paused its agent, and keeps a note that was being typed as a colleague closed it", async () => {
    const { server, hijack, fresh } = await mailWorld();
    await hijack();
    const page = await signIn(server);
    await button(page, "Deny as planted, and pause the agent").click();
    await page.getByRole("link", { name: "Cases" }).click();
    await page.getByRole("link", { name: /planted instruction/ }).click();
    await sees(page, "operator paused helper");
    await sees(page, "denied a call of mail.send as planted");
    await page.getByLabel("What you found").fill("Half a thought");
    const colleague = await server.signedIn("ann", "admin");
    await colleague(`/api/console${new URL(page.url()).pathname}/close`, { note: "Seen" });
    // A new run makes the page look again, which saves waiting for the heartbeat.
    await fresh();
    await sees(page, "Your note was not saved: Half a thought");
  });
});
