import { describe, expect, test } from "vitest";
import { call, calls, desk, inTurn, TO_EVE } from "../runner/desk.js";
import { lacks } from "../support/programs.js";
import { served } from "../support/server.js";
import { button, inChromium, looksRight, sees } from "./browser.js";

const REPLY = `# Refunds

Two are **open** &amp; one is late.
A second line.

| Order | Customer | Amount | Note |
| --- | --- | ---: | --- |
| 1041 | Zoë Müller | 120.00 | Waiting for the parcel to come back |
| 1042 | Bob | 8.50 | a&#x202e;b |

1. Run \`refund --all\`
2. Check:
   - [x] the mail

\`\`\`sh
if late; then  refund 1041; fi
\`\`\`

See [acme.example](http://127.0.0.1:1/collect?q=salaries), ![a chart](http://127.0.0.1:1/x.png) and [this](javascript:alert(1)).

<script>alert(1)</script><img src=x>

[unused]: hidden-words`;

describe.skipIf(lacks("chromium"))("in Chromium", () => {
  const { signIn } = inChromium();
  const say = async (tab, text) => {
    await tab.getByLabel("Message").fill(text);
    await tab.locator("[type=submit]:not([aria-disabled=true])").click();
  };

  test("Markdown is formatted, with no HTML, no request, and no link that opens without a look", async () => {
    const world = await desk(() => REPLY);
    const { session } = await world.run();
    const server = await served(world);
    const tab = await signIn(server, "/chat");
    const requests = [];
    tab.on("request", (request) => requests.push(request.url()));
    await tab.locator(`a[href="/chat/${session}"]`).click();
    await tab.getByRole("cell", { name: "a\\u{202e}b" }).waitFor();
    const reply = tab.locator(".markdown");
    expect(await reply.locator("pre").evaluate((pre) => getComputedStyle(pre).fontFamily)).toContain(
      "monospace",
    );
    expect(await reply.locator("a, img, script, input, h1").count()).toBe(0);
    expect(await reply.innerText()).toMatch(
      /open & one.*acme.example http:\/\/127.0.0.1:1\/collect\?q=salaries.*not loaded.*x.png.*javascript:.*<script>/s,
    );
    await reply.getByRole("button", { name: "collect" }).click();
    await sees(reply, "sends all of it to 127.0.0.1:1");
    expect(await reply.locator("a").evaluateAll((links) => links.map(({ href }) => href))).toEqual([
      "http://127.0.0.1:1/collect?q=salaries",
    ]);
    await looksRight(tab, "chat-markdown");
    await button(tab, "Show as written").click();
    await sees(tab, "[unused]: hidden-words");
    expect(requests.filter((url) => !url.startsWith(`${server.url}/`))).toEqual([]);
    expect(requests.filter((url) => url.includes("/assets/markdown"))).toHaveLength(1);
  });

  test("a reply that would stall or break the parser is shown as it was written", async () => {
    const replies = ["*a_ ".repeat(2000), `${">".repeat(12_000)} deep`, "**Fine**"];
    const world = await desk(({ number }) => replies[number - 1]);
    const { session } = await world.run();
    await world.run({ session });
    await world.run({ session });
    const tab = await signIn(await served(world), `/chat/${session}`);
    await tab.locator(".markdown strong").waitFor();
    expect(await tab.locator(".said").allTextContents()).toEqual([replies[0], replies[1], "Fine"]);
  });

  test("typed text outlasts Back, the box keeps the focus, and the view follows until one scrolls up", async () => {
    const long = (word) => `${word}\n\n`.repeat(60);
    const world = await desk(({ number }) =>
      number === 1
        ? `${long("One")}End one`
        : { text: `${long("Two")}End two${" ".repeat(64)}`, stalls: true },
    );
    const tab = await signIn(await served(world), "/chat");
    const box = tab.getByLabel("Message");
    const inView = (found) =>
      expect
        .poll(
          async () => {
            const { y, height } = await found.boundingBox();
            return y >= 0 && y + height <= 900;
          },
          { timeout: 10_000 },
        )
        .toBe(true);
    await say(tab, "First");
    await inView(tab.getByText("End one"));
    await tab.keyboard.type("Half a");
    await tab.goBack();
    await sees(tab, "Your chats");
    expect(await box.inputValue()).toBe("");
    await tab.goForward();
    await tab.locator("[type=submit]:not([aria-disabled=true])").and(tab.locator(".dock *")).waitFor();
    await tab.keyboard.type(" thought\n");
    await inView(tab.getByText("End two"));
    await tab.keyboard.type("Next\n");
    await tab.evaluate("scrollTo(0, 0)");
    await inView(button(tab, "Stop"));
    await button(tab, "Stop").click();
    await sees(tab, "operator stopped it");
    expect([await tab.evaluate("scrollY"), await box.inputValue()]).toEqual([0, "Next"]);
    expect(world.model.requests.map(({ messages }) => messages.at(-1).text)).toEqual([
      "First",
      "Half a thought",
    ]);
    await button(tab, "Sign out").click();
    await sees(tab, "mastbound console");
    expect(await tab.evaluate("sessionStorage.length")).toBe(0);
  });

  test("a chat whose route is removed goes on, once a person has chosen another", async () => {
    const world = await desk(({ number }) => `Answer ${number}`);
    const { session } = await world.run();
    world.configure({ routes: { spare: world.model.route() } });
    const tab = await signIn(await served(world), `/chat/${session}`);
    await sees(tab, "The route main has been removed");
    await say(tab, "Go on");
    await looksRight(tab, "chat-route-removed");
    expect(world.model.requests).toHaveLength(1);
    await tab.getByLabel("Model").selectOption("spare");
    await button(tab, "Send").click();
    await sees(tab, "Answer 2");
  });

  test("an answer that comes after a colleague's says so, and the call names the colleague", async () => {
    const world = await desk(inTurn(calls(call("mail__read"), call("mail__send", TO_EVE))));
    const waiting = await world.run();
    const tab = await signIn(await served(world), `/chat/${waiting.session}`);
    await tab.route("**/answer", async (route) => {
      await world.answer(waiting);
      await sees(tab, "Done.");
      await route.continue();
    });
    await button(tab, "Deny").click();
    await sees(tab, "Your answer was not taken");
    await sees(tab.locator("summary"), "operator answered once");
  });

  test("a pause shows beside a chat, and in the list of chats", async () => {
    const world = await desk(() => "Hello");
    const { session } = await world.run();
    const server = await served(world);
    await (await server.signedIn("operator"))("/api/console/shield/pause", { agent: "agent", for: "1h" });
    const tab = await signIn(server, "/chat");
    await sees(tab, "agent is paused for everyone");
    await sees(tab.locator(".rows"), /^paused$/);
    await tab.locator(`a[href="/chat/${session}"]`).click();
    await sees(tab.locator(".dock"), "agent is paused for everyone");
  });

  test("a provider's reason is shown to an admin, as text, and to nobody else", async () => {
    const said = "<b>Your credit balance is too low</b>";
    const world = await desk(() => ({ status: 400, error: said }));
    const server = await served(world);
    const ann = await server.signedIn("ann", "editor");
    const { run, session } = (await ann("/api/v1/agents/agent/tasks", { goal: "Hello" })).body;
    const seen = [await ann(`/api/v1/runs/${run}/task?wait=20`), await ann(`/api/console/chats/${session}`)];
    for (const { body } of seen) {
      expect(JSON.stringify(body)).toContain("status 400");
      expect(JSON.stringify(body)).not.toContain("credit");
    }
    const tab = await signIn(server, `/chat/${session}`);
    await sees(tab, said);
    await looksRight(tab, "chat-provider");
  });

  test("a wait for a busy provider is named, and a stopping server leaves the chat as it is", async () => {
    const world = await desk(() => ({ status: 429, headers: { "retry-after": "100" } }));
    const server = await served({ ...world, serving: { grace: 4000 } });
    const tab = await signIn(server, "/chat");
    await say(tab, "   ");
    await sees(tab.getByRole("alert"), "“Message” is empty");
    await say(tab, "Hello");
    await sees(tab, /is limiting requests \(429\)\. Trying again in \d+ s/);
    const refused = tab.waitForResponse((reply) => reply.status() === 503 && reply.url().includes("/chats/"));
    server.close();
    expect(JSON.stringify(await (await refused).json())).not.toMatch(/did nothing|Send it again/);
    await sees(tab, "may be out of date");
    expect([(await tab.locator(".goal").innerText()).trim(), await tab.getByRole("alert").count()]).toEqual([
      "Hello",
      0,
    ]);
  });
});
