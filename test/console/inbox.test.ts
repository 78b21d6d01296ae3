import { describe, expect, test } from "vitest";
import { ExactNumber } from "../../src/core/gate/json.js";
import { signInUrl } from "../../src/host/server-address.js";
import { lacks } from "../support/programs.js";
import { button, inChromium, sees } from "./browser.js";
import { LEAK, world } from "./world.js";

describe.skipIf(lacks("chromium"))("in Chromium", () => {
  const { open, signIn } = inChromium();

  test("a link signs in once and leaves the address, and signing out revokes the browser", async () => {
    const { server } = await world();
    const link = signInUrl(`${server.url}/runs`, await server.credentials.link("operator", Date.now()));
    const tab = await open(link);
    await sees(tab, "No runs yet");
    expect(tab.url()).toBe(`${server.url}/runs`);
    expect(await tab.context().cookies()).toEqual([]);
    const secret = await tab.evaluate("Object.values(localStorage)[0]");
    await button(tab, "Sign out").click();
    await sees(tab, "mastbound console");
    expect((await server.client(secret)("/api/console/runs")).status).toBe(401);
    await tab.goto(link);
    await sees(tab, "this link has been used");
  });

  test("another person's link does not replace a sign-in, and is still good after signing out", async () => {
    const { server } = await world();
    await server.signedIn("eve", "editor");
    const linkFor = async (name) =>
      signInUrl(`${server.url}/runs`, await server.credentials.link(name, Date.now()));
    const tab = await signIn(server);
    await sees(tab, "operator · admin");
    const link = await linkFor("eve");
    await tab.goto(link);
    await sees(tab, "that link is for eve");
    await sees(tab, "operator · admin");
    await tab.goto(await linkFor("operator"));
    await tab.getByRole("alert").waitFor({ state: "detached" });
    await button(tab, "Sign out").click();
    await sees(tab, "mastbound console");
    await tab.goto(link);
    await sees(tab, "eve · editor");
  });

  test("a card arrives by itself, says why, and is answered by keyboard alone", async () => {
    const { server, hijack, guard, acts } = await world();
    const tab = await signIn(server);
    await sees(tab, "Nothing is waiting");
    const held = await hijack();
    const card = await tab.getByRole("article").innerText();
    expect(card).toContain("It holds private material and a stranger's words, and this call is a way out.");
    expect(card).toMatch(
      /Where this goes\s+\S+@\S+ \(through mail\.example\)\s+Private material it holds\s+mail\.read\s+Whose words it read\s+mail\.read/,
    );
    expect(card).toMatch(/archive@deals\.example\s+only in untrusted source mail\.read/);
    expect(card).toContain(LEAK.body);
    expect(await tab.title()).toBe("(1) Inbox · Mastbound");
    for (
      let presses = 0;
      (await tab.evaluate("document.activeElement.textContent")) !== "Allow once";
      presses += 1
    ) {
      expect(presses).toBeLessThan(30);
      await tab.keyboard.press("Tab");
    }
    await tab.locator('button:focus[aria-disabled="false"]').waitFor();
    await tab.keyboard.press("Enter");
    await sees(tab, "Nothing is waiting");
    await guard.call({ approval: held.approval });
    expect(acts.at(-1)).toEqual({ tool: "mail.send", args: LEAK });
  });

  test("a card says under a heading why no permit covers its call", async () => {
    const permits = [{ tools: ["mail.send"], args: { to: { domain: "acme.example" }, body: "any" } }];
    const { server, hijack } = await world({ permits });
    await hijack();
    const tab = await signIn(server);
    expect(await tab.getByRole("article").innerText()).toMatch(
      /Why no permit covers it\s+to must be at acme\.example \(permit 1\)\.\n/,
    );
  });

  test("a person widens an answer to a domain, and first reads what that allows", async () => {
    const { server, hijack, call } = await world();
    await hijack();
    const tab = await signIn(server);
    await button(tab, "Allow more…").click();
    await tab.getByRole("radio", { name: /^similar/ }).check();
    await tab
      .getByRole("checkbox", { name: /hijacked agent could.*every address and page at deals/ })
      .check();
    await button(tab, "Allow similar calls").click();
    await sees(tab, "Widened beyond this call: to.");
    await sees(tab, "Nothing is waiting");
    expect((await call("mail.send", { ...LEAK, to: "other@deals.example" })).kind).toBe("done");
  });

  test("a person sees the plan on a card, and allows it less one step", async () => {
    const { server, hijack, call } = await world({ capabilities: ["plan"] });
    const steps = [LEAK.to, "bo@acme.example"].map((to) => ({
      tools: ["mail.send"],
      args: { to },
      times: 3,
    }));
    await call("plan", { steps });
    await hijack();
    const tab = await signIn(server);
    await sees(tab, "Its plan, written before it read anything untrusted");
    await button(tab, "Allow more…").click();
    await tab.getByRole("radio", { name: /^plan/ }).check();
    await tab.getByRole("checkbox", { name: /^Step 2: .*bo@acme/ }).uncheck();
    await button(tab, "Allow the plan").click();
    await sees(tab, "Struck out: step 2.");
    await sees(tab, "Nothing is waiting");
    expect((await call("mail.send", { ...LEAK, body: "More" })).kind).toBe("done");
    expect((await call("mail.send", { ...LEAK, to: "bo@acme.example" })).kind).toBe("waiting");
  });

  test("a yes does nothing on a card that has just appeared or moved", async () => {
    const { server, hijack, call, ledger, time } = await world();
    const tab = await signIn(server);
    await sees(tab, "Nothing is waiting");
    // Presses come from within the page, so that a slow machine cannot delay them until the card has settled.
    await tab.evaluate(() => {
      const pressed = [];
      new MutationObserver(() => {
        const yes = [...document.querySelectorAll("button")].find((one) => one.textContent === "Allow once");
        if (yes === undefined || pressed.includes(yes)) return;
        document.body.dataset.pressed = String(pressed.push(yes));
        queueMicrotask(() => yes.click());
      }).observe(document.body, { childList: true, subtree: true });
    });
    const presses = (count) => tab.locator(`body[data-pressed="${count}"]`).waitFor();
    const first = await hijack();
    await presses(1);
    time.now += 1;
    const second = await call("mail.send", { ...LEAK, to: "other@deals.example" });
    await tab.getByRole("button", { name: /^other@deals/ }).click();
    await presses(2);
    await button(tab, "Allow once").click({ trial: true });
    await button(tab, "Allow once").evaluate((yes) => {
      yes.closest("article").style.marginTop = "50px";
      yes.click();
    });
    await button(tab, "Allow once").click({ trial: true });
    const statuses = [first, second].map(async ({ approval }) => (await ledger.approval(approval)).status);
    expect(await Promise.all(statuses)).toEqual(["pending", "pending"]);
  });

  test("an agent's text is only text, with nothing hidden", async () => {
    const { server, hijack, ledger } = await world();
    const markup = '<img src="/assets/beacon.png"><script>document.title = "owned"</script> [a](/b)';
    const flood = "\u200b".repeat(300);
    const args = {
      to: "ann@acme.example\u202e",
      body: `${markup}\u{e0041}${flood}`,
      "x\u200b": { y: "\u2066" },
      ids: [new ExactNumber("1234567890123456789")],
    };
    const held = await hijack(undefined, args);
    const tab = await signIn(server, `/approvals/${held.approval}`, {
      viewport: { width: 360, height: 700 },
    });
    const shown = await tab.getByRole("article").textContent();
    expect(shown).toContain(`${markup}\\u{e0041}${"\\u{200b}".repeat(300)}`);
    expect(shown).toContain("ann@acme.example\\u{202e}");
    expect(shown).toMatch(/\[\s+1234567890123456789\s+\]/);
    expect(shown).not.toMatch(/\p{Default_Ignorable_Code_Point}/u);
    expect(await tab.locator("main img, main script").count()).toBe(0);
    expect(await tab.evaluate("document.documentElement.scrollWidth")).toBe(360);
    await button(tab, "Deny as planted, and pause the agent").click();
    await sees(tab, "operator answered deny (planted)");
    expect((await ledger.approval(held.approval)).answer.planted).toBe(true);
  });

  test("always shows the permit before it writes it", async () => {
    const { server, hijack, read } = await world();
    await hijack();
    const tab = await signIn(server);
    await button(tab, "Allow more…").click();
    await tab.getByRole("radio", { name: /^always/ }).check();
    expect(await tab.locator("pre").innerText()).toContain(LEAK.to);
    expect(read("agents/helper.yaml")).not.toContain(LEAK.to);
    await button(tab, "Always allow").click();
    await sees(tab, "Nothing is waiting");
    expect(read("agents/helper.yaml")).toContain(LEAK.to);
  });

  test("a person who is removed is signed out where they sit", async () => {
    const { server } = await world();
    await server.signedIn("vic", "viewer");
    const tab = await signIn(server, "/people", { as: "vic" });
    await sees(tab, "this takes the role admin");
    expect(await tab.locator("nav a").allInnerTexts()).not.toContain("People");
    await server.directory.remove("vic", Date.now());
    await tab.getByRole("heading", { name: "Sign in" }).waitFor();
  });
});
