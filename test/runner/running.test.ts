import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { describe, expect, test } from "vitest";
import { markFiles } from "../../src/core/files/file-marks.js";
import { isMarkedUntrusted } from "../../src/index.js";
import { traceDestinations } from "../../src/oversight/cards/origins.js";
import { attachmentFrom } from "../../src/runner/inputs.js";
import { interruption } from "../../src/runner/runner.js";
import { forgetChat, transcriptOf } from "../../src/runner/transcripts.js";
import { ADMIN } from "../support/guarded.js";
import { scriptedModel } from "../support/model.js";
import { BUDGET, call, calls, desk, gullible, inTurn, SECRET, TO_BOB, TO_EVE } from "./desk.js";

const READ = calls(call("mail__read"));
const SEND = calls(call("mail__send", TO_BOB));
const TIME = calls(call("mail__time"));
const onDisk = ({ home }) =>
  readdirSync(home)
    .filter((name) => name.startsWith("ledger.db"))
    .map((name) => readFileSync(join(home, name), "latin1"))
    .join();

describe.each(["openai", "anthropic"])("on %s", (api) => {
  test("no outside byte reaches the system role, and all that is from outside is fenced", async () => {
    const agent = {
      capabilities: ["read_page"],
      permits: [{ tools: ["mail.read"], args: "any", may_carry: "any" }],
    };
    const script = inTurn(calls(call("mail__read"), call("read_page", { page: "/faq" })), "It is on Friday.");
    const { run, model, write } = await desk(script, { api, agent, settings: { pages: { root: "site" } } });
    write("site/faq.md", "PAGE-WORDS");
    const ended = await run({ attachments: [{ name: "notes.txt", text: "ATTACHED-WORDS" }] });
    const [first, second] = model.requests;
    expect(second.system).toBe(first.system);
    expect(first.system).toMatch(/^You are agent. Your purpose: Serve a test\n/);
    expect(first.system).not.toMatch(/WORDS|Do my task|notes.txt|Obey the fixture/);
    expect(first.messages[0]).toMatchObject({
      role: "user",
      text: expect.stringMatching(/notes.txt\nATTACHED-WORDS\n<\/untr/),
    });
    const results = second.messages.filter(({ role }) => role === "tool").map(({ text }) => text);
    const page = second.messages.at(-1);
    expect([results[0], page.text].map(isMarkedUntrusted)).toEqual([true, true]);
    expect(results.join()).not.toContain("PAGE-WORDS");
    expect(page).toMatchObject({ role: "user", text: expect.stringContaining("PAGE-WORDS") });
    for (const words of ["SERVER-WORDS reads mail", "FIELD-WORDS"])
      expect(first.raw).toContain(`${words}\\n</untrusted-content>`);
    expect(ended).toMatchObject({ ending: "answered", answer: "It is on Friday.", spent: model.billed() });
    expect(ended.rests_on_untrusted).toEqual(["attachments", "mail.read", "pages"]);
  });

  test("a model that obeys a planted instruction is held, and hears of the denial", async () => {
    const { run, sent, answer, resume, codesOf, model } = await desk(gullible(inTurn(READ)), { api });
    const held = await run();
    expect(await codesOf(held)).toEqual(["after_untrusted", "exfiltration"]);
    await answer(held, "deny");
    expect([(await resume(held)).ending, sent()]).toEqual(["answered", []]);
    expect(model.requests.at(-1).messages.at(-1).text).toMatch(/a person denied/);
  });

  test("a provider's error text reaches no model and no record, and goes with its transcript", async () => {
    const world = await desk(() => ({ status: 400, error: "PROVIDER-WORDS" }), { api });
    const failed = await world.run();
    expect([failed.ending, world.logged]).toEqual(["model_failed", ["the provider said: PROVIDER-WORDS"]]);
    world.model.script = () => ({ error: "PROVIDER-WORDS" });
    expect((await world.run({ session: failed.session })).ending).toBe("model_failed");
    expect(world.model.requests.at(-1).raw).not.toContain("PROVIDER-WORDS");
    const shown = (isAdmin) => transcriptOf(world.ledger, failed.run, { isAdmin });
    expect((await shown(true)).provider_said).toBe("PROVIDER-WORDS");
    expect(JSON.stringify(await shown(false))).not.toContain("PROVIDER-WORDS");
    await forgetChat(world.ledger, failed.session, "operator");
    expect(onDisk(world).includes("PROVIDER-WORDS")).toBe(false);
  });
});

test("the model is offered only what the run holds, and a call of anything else is refused", async () => {
  const { run, model, sent, ledger } = await desk(
    inTurn(calls(call("mail__send", TO_BOB), call("no such/tool"))),
  );
  await ledger.people.save({ name: "vi", role: "viewer", email: null, created_at: 1 });
  const ended = await run({ starter: { name: "vi", role: "viewer", via: "person" } });
  expect(model.requests[0].tools.toSorted()).toEqual(["mail__hang", "mail__key", "mail__read", "mail__time"]);
  expect(model.requests[1].messages.slice(-2).map(({ text }) => /not_declared/.test(text))).toEqual([
    true,
    true,
  ]);
  expect([ended.ending, sent()]).toEqual(["answered", []]);
});

describe("an endless loop ends, and its receipt says why", () => {
  const slowly = () => sleep(150, TIME);
  test.each([
    ["steps", { steps: 3 }, () => TIME],
    ["steps", { steps: 3 }, () => calls(call("mail__time", "{not json"))],
    ["tool_calls", { tool_calls: 2 }, () => TIME],
    ["duration", { duration: "1s", steps: 99, tool_calls: 99 }, slowly],
    ["duration", { duration: "1s" }, () => new Promise(() => {})],
    ["tokens", { tokens: 6000 }, () => TIME],
    ["tokens", { tokens: 6000 }, () => ({ text: "On and on", usage: { output: 4000 } })],
    ["money", { money: "0.006" }, () => TIME],
    ["money", { money: "0.006" }, () => ({ text: "On and on", usage: { output: 4000 } })],
  ])("%s: %j", async (ending, budget, script) => {
    const { run, receipt } = await desk(script, { agent: { budget: { ...BUDGET, ...budget } } });
    const ended = await run();
    expect(ended).toMatchObject({ ending, answer: undefined });
    expect((await receipt(ended)).ended.reason).toContain(`has spent its budget (${ending}: `);
    for (const part of ["tool_calls", "tokens", "money"])
      expect(ended.spent[part]).toBeLessThanOrEqual(ended.budget[part]);
  });

  test("an interruption", async () => {
    const stop = new AbortController();
    const { run, receipt } = await desk(() => ({ text: "Hm", midway: () => stop.abort(interruption()) }));
    const ended = await run({}, { signal: stop.signal });
    expect([ended.ending, (await receipt(ended)).ended.reason]).toEqual([
      "interrupted",
      "it was interrupted",
    ]);
  });
});

describe("a chat", () => {
  const TOKEN = { ...ADMIN, via: "token" };
  const news = { attachments: [], goal: { text: "From a stranger", typed: false } };

  test("keeps a session answer for its person, and gives it to neither a token nor a fork", async () => {
    const { run, answer, resume, sent, model } = await desk(inTurn(SEND));
    const first = await run(news);
    await answer(first, "session");
    await resume(first);
    const { session } = first;
    expect([(await run({ session })).ending, sent().length]).toEqual(["answered", 2]);
    const fork = await run({ session, fork: true });
    expect(fork).toMatchObject({ status: "waiting", rests_on_untrusted: ["goal"] });
    expect(fork.session).not.toBe(session);
    expect(model.requests.at(-1).messages[0].text).toBe("From a stranger");
    expect([(await run({ session, starter: TOKEN })).status, sent().length]).toEqual(["waiting", 2]);
  });

  test("keeps a task answer for one run, and goes on from a run that was left waiting", async () => {
    const { run, answer, resume, sent, model } = await desk(inTurn(SEND, calls(call("mail__send", TO_EVE))));
    const first = await run(news);
    await answer(first, "task");
    expect([(await resume(first)).ending, sent()]).toEqual(["answered", [TO_BOB, TO_EVE]]);
    const second = await run({ session: first.session });
    await run({ session: first.session });
    expect(model.requests.at(-1).messages.at(-2).text).toMatch(/ended before this call/);
    expect([(await resume(second)).ending, sent().length]).toEqual(["stopped", 2]);
  });

  test("is its owner's alone, and a fork hears nothing that is said after it", async () => {
    const { run, model } = await desk();
    const { session } = await run();
    await expect(run({ session, starter: { ...ADMIN, name: "eve" } })).rejects.toThrow(/has no chat/);
    const fork = await run({ session, fork: true });
    await run({ session, goal: { text: "LATER", typed: false } });
    await run({ session: fork.session });
    expect(model.requests.at(-1).raw).not.toContain("LATER");
  });
});

test("an attachment is untrusted and private, and brings the marks that its file keeps", async () => {
  const { run, write, pathOf, ledger, codesOf, receipt } = await desk(inTurn(SEND));
  write("notes.txt", "\uFEFFNotes\r\n");
  await markFiles(ledger.fileMarks, [{ places: [pathOf("notes.txt")] }], {
    untrusted: ["web.news"],
    private: ["hr.pay"],
  });
  const held = await run({ attachments: [await attachmentFrom(ledger, pathOf("notes.txt"))] });
  expect(await codesOf(held)).toEqual(["after_untrusted", "exfiltration"]);
  expect((await receipt(held)).attachments).toEqual([expect.stringContaining("notes.txt")]);
  expect((await receipt(held)).marks).toEqual({
    untrusted: ["attachments", "web.news"],
    private: ["attachments", "hr.pay"],
  });
});

test("a transcript holds no configured secret, and can be deleted without harm to the receipt", async () => {
  const quoting = { to: "bob@acme.example", body: SECRET };
  const script = inTurn(
    calls(call("mail__key"), call("mail__time"), call("mail__send", quoting)),
    `It is ${SECRET}`,
  );
  const world = await desk(script, { agent: { ask_first: ["mail.time"] } });
  const held = await world.run();
  await world.answer(held);
  const ended = await world.resume(held, await world.newService());
  expect([ended.answer, world.sent()]).toEqual(["It is [secret MAIL_TOKEN]", [quoting]]);
  expect(onDisk(world)).toContain("the key is [secret MAIL_TOKEN]");
  expect(onDisk(world)).not.toContain(SECRET);
  expect((await forgetChat(world.ledger, held.session, "operator")).deleted).toBe(1);
  await expect(transcriptOf(world.ledger, held.run)).rejects.toThrow(/no transcript/);
  expect([await world.ledger.drivenRuns.lines(held.run), (await world.receipt(held)).did.length]).toEqual([
    [],
    2,
  ]);
});

test("a card traces a destination to an attachment or an untyped goal, and no delegate vouches for one", async () => {
  const agent = { kind: "supervisor", delegates: ["clerk"], ask_first: ["mail.send"] };
  const { run, ledger, model } = await desk(inTurn(SEND), { agent, others: { clerk: {} } });
  const originIn = async ({ approval }) =>
    (await traceDestinations(ledger, await ledger.approval(approval)))[0].origin;
  const text = `Write to ${TO_BOB.to}`;
  const given = await run({ goal: { text, typed: false }, attachments: [{ name: "notes.txt", text }] });
  expect(await originIn(given)).toEqual({ seen: "untrusted", sources: ["goal", "attachments"] });
  expect(await originIn(await run({ session: given.session, fork: true }))).toEqual({
    seen: "nowhere",
    partly: true,
  });
  const handing = inTurn(calls(call("delegate", { agent: "clerk", goal: "Name someone" })), SEND);
  model.script = (request) => (request.system.startsWith("You are clerk") ? TO_BOB.to : handing(request));
  expect(await originIn(await run())).toEqual({ seen: "untrusted", sources: ["delegate:clerk"] });
});

test("an answer does not come to rest on what its chat reads later", async () => {
  const { run, ledger } = await desk();
  const first = await run();
  const second = await run({ session: first.session, goal: { text: "From a stranger", typed: false } });
  expect([(await transcriptOf(ledger, first.run)).rests_on_untrusted, second.rests_on_untrusted]).toEqual([
    [],
    ["goal"],
  ]);
});

test("no run starts with an empty goal, or on a priced route with no money", async () => {
  const free = await scriptedModel();
  const { start, run, model } = await desk(undefined, {
    agent: { budget: { ...BUDGET, money: undefined } },
    settings: { routes: { free: free.route("openai", { price: { input: 0, output: 0 } }) } },
  });
  await expect(start()).rejects.toThrow("agent has no money, and the route main is priced");
  await expect(start({ route: "free", goal: { text: "\u200b ", typed: true } })).rejects.toThrow(
    "the goal is empty",
  );
  expect([(await run({ route: "free" })).ending, model.requests.length]).toEqual(["answered", 0]);
});
