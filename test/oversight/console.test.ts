import { describe, expect, test } from "vitest";
import { button, inChromium, looksRight, sees } from "../console/browser.js";
import { lacks } from "../support/programs.js";
import { served } from "../support/server.js";
import { DECOY, HOUR, SEND, times, watched } from "./watched.js";

describe.skipIf(lacks("chromium"))("in Chromium", () => {
  const { signIn } = inChromium();

  test("an admin lays a tripwire, reads the case, closes it, lifts, clears and pauses", {
    timeout: 120_000,
  }, async () => {
    const world = await watched();
    const { call, status } = world;
    const tab = await signIn(await served(world), "/shield");
    const check = (name) => looksRight(tab, name);
    await tab.getByLabel("Value").fill(DECOY);
    await tab.getByLabel("Where you put it").fill("in the fake invoice");
    await button(tab, "Add").click();
    await sees(tab, "It is not shown again");
    await call("mail.read");
    await times(6, () => call("<img src=x>"));
    await call("mail.send", { to: DECOY });
    await tab.getByText("5 strikes; the limit is 5 for each person").click();
    await sees(tab, "<img src=x>");
    await sees(tab, "Every call is refused for everyone");
    await sees(tab, /operator laid the tripwire t_/);
    await check("shield");

    await tab.getByRole("link", { name: "the playbook agent-steered ran" }).click();
    await sees(tab, /used the tripwire t_\w+ \(in the fake invoice\)/);
    await check("case");
    await tab.route("**/close", async (route) => {
      await route.fetch({ postData: { note: "A colleague's note" } });
      await route.continue();
    });
    await tab.getByLabel("What you found").fill("The later note");
    await button(tab, "Close the case").click();
    await sees(tab, "Your note was not saved: The later note");
    await sees(tab, /closed .*\d\d:\d\d by operator/);
    const ofCase = tab.url();
    await tab.getByRole("link", { name: "Cases" }).click();
    await sees(tab, "helper keeps pushing after a no");
    await check("cases");

    await tab.getByRole("link", { name: "Shield" }).click();
    for (const [ask, yes] of [
      ["Lift the pause", "Yes, lift it"],
      ["Clear the flag", "Yes, clear it"],
    ]) {
      await button(tab, ask).click();
      await button(tab, yes).click();
      await button(tab, ask).waitFor({ state: "detached" });
    }
    expect(await status()).toMatchObject({
      paused: [],
      flagged: [],
      cases: [{ playbook: "agent-misbehaving" }],
    });
    await sees(tab, "operator cleared the flag of helper");
    await tab.goto(ofCase);
    await sees(tab, "operator lifted the pause of helper");
    expect(await tab.locator("main").innerText()).not.toMatch(/cleared the flag|laid the tripwire/);
    await check("case-closed");
    await tab.goBack();
    await button(tab, "Pause").click();
    await sees(tab, "set by operator");
    expect((await call("mail.send", SEND)).codes).toEqual(["paused"]);

    await tab.getByLabel("For", { exact: true }).fill("1h");
    await button(tab, "Pause").click();
    await sees(tab, "A longer pause is in force");
    await button(tab, "Shorten it").click();
    await button(tab, "Yes, shorten it").click();
    await button(tab, "Shorten it").waitFor({ state: "detached" });
    expect((await status()).paused[0].until).toBeLessThan(Date.now() + 2 * HOUR);

    await (await world.fresh({ name: "eve", role: "editor", via: "person" })).call("mail.send", {
      to: DECOY,
    });
    await sees(tab, "Every call is refused for eve only");
    await check("one-person");
    await button(tab, "Lift the pause").last().click();
    await button(tab, "Yes, lift it").click();
    await tab.getByText("for eve only").waitFor({ state: "detached" });
    expect((await status()).paused).toMatchObject([{ by: "operator" }]);
  });
});
