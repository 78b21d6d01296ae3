import { describe, expect, test } from "vitest";
import { button, inChromium, looksRight, sees } from "../console/browser.js";
import { lacks } from "../support/programs.js";
import { served } from "../support/server.js";
import { call, calls, desk, inTurn, SECRET, TO_BOB } from "./desk.js";

const MARKUP = "<img src=x>";

describe.skipIf(lacks("chromium"))("in Chromium", () => {
  const { signIn } = inChromium();

  test("a chat goes on after a yes to its delegate's call, and its run shows the tree", {
    timeout: 120_000,
  }, async () => {
    const handing = {
      text: "I will ask the clerk.",
      ...calls(call("delegate", { agent: "clerk", goal: "Greet Bob" })),
    };
    const [boss, clerk] = [
      inTurn(handing, `Bob is greeted. ${MARKUP}`),
      inTurn(calls(call("mail__send", TO_BOB)), "I have."),
    ];
    const world = await desk(
      (request) => (request.system.startsWith("You are clerk") ? clerk : boss)(request),
      {
        agent: { kind: "supervisor", delegates: ["clerk"] },
        others: { clerk: {} },
      },
    );
    const tab = await signIn(await served(world), "/chat");
    await tab.getByLabel("Message").fill("Greet Bob, as my notes say");
    await tab.locator("[type=file]").setInputFiles({
      name: "notes.txt",
      mimeType: "text/plain",
      buffer: Buffer.from("\uFEFFBe kind", "utf16le"),
    });
    await looksRight(tab, "chat-new");
    await tab.getByLabel("Message").press("Enter");
    await sees(tab, "clerk wants to use");
    expect([world.sent(), world.model.requests[0].messages[0].text]).toEqual([
      [],
      expect.stringContaining("\nBe kind\n"),
    ]);
    await sees(tab.locator("summary"), "held, has not run");
    await looksRight(tab, "chat-waiting");
    await button(tab, "Allow once").click();
    await sees(tab, MARKUP);
    await sees(tab.locator("summary"), "operator answered once");
    expect(await tab.locator(".chat .note").innerText()).toMatch(/rests on untrusted content.*attachments/s);
    expect([world.sent(), await tab.locator(".chat img").count()]).toEqual([[TO_BOB], 0]);
    await looksRight(tab, "chat-answered");

    await tab.getByRole("link", { name: "Timeline and receipt" }).click();
    await sees(tab, "to clerk: 2 attempts");
    expect(await tab.locator('.timeline [data-depth="1"] .call').allInnerTexts()).toEqual([
      expect.stringMatching(/Held.*mail.send.*by clerk/s),
      expect.stringMatching(/Allowed.*mail.send.*by clerk/s),
    ]);
    await looksRight(tab, "run-tree");
  });

  test("a chat shows words as they come but no secret, and can be stopped and deleted", {
    timeout: 120_000,
  }, async () => {
    const world = await desk(() => "First answer");
    const { session } = await world.run();
    const text = `Thinking of ${SECRET} and ${SECRET.slice(0, -1)}`;
    world.model.script = () => ({ text, stalls: true });
    const tab = await signIn(await served(world), `/chat/${session}`);
    await tab.getByLabel("Message").fill("And then?");
    await button(tab, "Send").click();
    await sees(tab, "Thinking of [secret MAIL_TOKEN] and");
    expect(await tab.locator(".chat").innerText()).not.toContain(SECRET.slice(0, 6));
    expect(world.model.requests[1].messages.map((message) => message.text)).toEqual([
      "Do my task",
      "First answer",
      "And then?",
    ]);
    await button(tab, "Stop").click();
    await sees(tab, "No answer: operator stopped it");
    await button(tab, "Delete the transcript…").click();
    await button(tab, "Delete").click();
    await sees(tab, "Give an agent a task");
    expect(await world.ledger.drivenRuns.lastOf(session)).toBeUndefined();
  });
});
