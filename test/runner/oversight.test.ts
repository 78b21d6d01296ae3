import { describe, expect, test } from "vitest";
import { checkAgents } from "../../src/analysis/commands/check.js";
import { findSubject, worstCaseOf } from "../../src/analysis/commands/subjects.js";
import { receiptLines } from "../../src/cli/audit/receipt-text.js";
import { isMarkedUntrusted } from "../../src/index.js";
import { scriptedModel } from "../support/model.js";
import { BUDGET, call, calls, desk, inTurn, TO_BOB } from "./desk.js";

const SEND = calls(call("mail__send", TO_BOB));
const supervising = (...delegates) => ({ kind: "supervisor", delegates });
const only = (...name) => ({ tools: [{ name, host: "127.0.0.1" }] });

describe("a delegate", () => {
  const handTo = (agent) => calls(call("delegate", { agent, goal: `A task for ${agent}` }));
  const byAgent = (scripts) => (request) => scripts[/^You are (\w+)/.exec(request.system)[1]](request);

  test("is offered what all above it hold, resumes where it waited, and its answer comes back fenced", async () => {
    const script = byAgent({
      agent: inTurn(handTo("lead")),
      lead: inTurn(handTo("clerk")),
      clerk: inTurn(SEND, "CLERK-WORDS"),
    });
    const { run, answer, resume, newService, model, sent, receipt } = await desk(script, {
      agent: { ...supervising("lead"), ...only("mail.send", "mail.time"), ask_first: ["mail.send"] },
      others: { lead: supervising("clerk"), clerk: only("mail.send", "mail.read") },
    });
    const held = await run();
    expect(model.requests[2]).toMatchObject({
      tools: ["mail__send"],
      messages: [{ text: "A task for clerk" }],
    });
    await answer(held);
    const ended = await resume(held, await newService());
    expect([ended.ending, sent(), ended.spent.tokens]).toEqual(["answered", [TO_BOB], model.billed().tokens]);
    const heard = model.requests[4].messages.at(-1).text;
    expect([isMarkedUntrusted(heard), heard.includes("source: delegate:clerk\nCLERK-WORDS")]).toEqual([
      true,
      true,
    ]);
    expect((await receipt(ended)).read.map(({ source }) => source)).toEqual([
      "mail.send",
      "delegate:clerk",
      "delegate:lead",
    ]);
    expect(receiptLines({ receipt: await receipt(ended), key: "" }).join("\n")).toMatch(
      /Handed +to lead: 1 attempt\n {14}to clerk: 2 attempts\n.*mail.send.*\(by clerk\)/,
    );
  });

  test.each([
    ["steps", 2],
    ["tokens", 6000],
  ])("that has spent its own %s stops alone, and its supervisor's ends the run", async (part, amount) => {
    const script = byAgent({ agent: inTurn(handTo("clerk")), clerk: () => calls(call("mail__time")) });
    const budget = { ...BUDGET, [part]: amount };
    const { run, model, declare, write, read } = await desk(script, {
      agent: supervising("clerk"),
      others: { clerk: { budget } },
    });
    expect((await run()).ending).toBe("answered");
    expect(model.requests.at(-1).messages.at(-1).text).toContain(
      `clerk has spent its budget (${part}: ${amount})`,
    );
    declare({ budget });
    write("agents/clerk.yaml", read("agents/clerk.yaml").replace(`${part}: ${amount}`, `${part}: 99999`));
    expect(await run()).toMatchObject({ ending: part, reason: expect.stringContaining("run of agent") });
  });

  test("that is handed no goal is not started, and its supervisor is told and tries again", async () => {
    const slips = [{ task: "Misnamed" }, { goal: 7 }, { goal: " \u200b" }];
    const script = byAgent({
      agent: inTurn(
        calls(...slips.map((slip) => call("delegate", { agent: "clerk", ...slip }))),
        handTo("clerk"),
      ),
      clerk: inTurn(),
    });
    const { run, model } = await desk(script, { agent: supervising("clerk"), others: { clerk: {} } });
    expect((await run()).ending).toBe("answered");
    const told = model.requests[1].messages.filter(({ role }) => role === "tool").map(({ text }) => text);
    expect(told).toEqual(slips.map(() => expect.stringContaining("no text as its `goal`")));
    expect(model.requests[2].messages).toMatchObject([{ text: "A task for clerk" }]);
  });

  test("is followed by worst-case, check, could and probe", async () => {
    const permits = [{ tools: ["mail.send"], args: "any" }];
    const { config, machine, json } = await desk(undefined, {
      agent: { ...supervising("lead", "ghost"), ...only("mail.send", "mail.time"), permits },
      others: { lead: { ...supervising("clerk", "agent"), permits }, clerk: only("mail.send", "mail.time") },
    });
    expect(worstCaseOf(findSubject("agent", { config }, machine), machine).delegates).toMatchObject([
      {
        agent: "lead",
        effects: expect.arrayContaining(["tool:mail.send"]),
        lost: expect.arrayContaining(["mail.read"]),
      },
      { agent: "clerk", under: ["agent", "lead"], effects: ["tool:mail.time"] },
      { agent: "agent", unreachable: expect.stringMatching(/already at work/) },
      { agent: "ghost", unreachable: expect.stringMatching(/not found/) },
    ]);
    expect(checkAgents("agent", { config }, machine)).toMatchObject({
      agents: ["agent", "lead", "clerk"],
      problems: [{ message: expect.stringMatching(/delegates\[1\]: there is no agent ghost/) }],
    });
    const manifest = { name: "boss", purpose: "Lead", ...supervising("lead"), budget: BUDGET };
    const input = JSON.stringify({ manifest, calls: [{ op: "delegate:lead" }, { op: "delegate:clerk" }] });
    const [probed, could] = await Promise.all([
      json(["agent", "probe"], { input }),
      json(["agent", "could", "agent", "delegate:lead"]),
    ]);
    expect([...probed.answers, could].map(({ verdict }) => verdict)).toEqual(["allow", "refuse", "allow"]);
  });
});

describe("the reviewer", () => {
  const reviewed = async (verdicts, script) => {
    const reviewer = await scriptedModel(verdicts);
    const settings = { routes: { second: reviewer.route("anthropic") }, agent: { reviewer: "second" } };
    return { ...(await desk(script, { settings })), reviewer };
  };

  test("sees the goal and the action, and nothing that the agent read or said", async () => {
    const script = inTurn(calls(call("mail__read")), {
      text: "AGENT-WORDS",
      ...calls(call("mail__time", { zone: "UTC" })),
    });
    const { run, reviewer, model } = await reviewed(() => "Pass.", script);
    const ended = await run();
    const { raw, messages } = reviewer.requests[1];
    expect(messages).toMatchObject([
      { text: expect.stringMatching(/Do my task.*mail\.time.*"zone":"UTC"/s) },
    ]);
    expect(raw).not.toMatch(/Lunch|WORDS|mail.read/);
    expect(ended).toMatchObject({
      ending: "answered",
      spent: { money: model.billed().money + reviewer.billed().money },
    });
  });

  test("that stops a call brings in a person, whose yes runs that very call", async () => {
    const { run, answer, resume, sent, codesOf, reviewer } = await reviewed(() => "stop", inTurn(SEND));
    const held = await run();
    expect([await codesOf(held), sent()]).toEqual([["reviewer"], []]);
    await answer(held);
    expect([(await resume(held)).ending, sent(), reviewer.requests.length]).toEqual([
      "answered",
      [TO_BOB],
      1,
    ]);
  });

  test("that is unreachable, or says anything else, ends the run with nothing done", async () => {
    const { run, sent, reviewer, model, receipt } = await reviewed(
      () => "I would not pass this",
      inTurn(SEND),
    );
    const garbled = await run();
    reviewer.close();
    for (const ended of [garbled, await run()]) {
      expect(ended.ending).toBe("reviewer_failed");
      expect((await receipt(ended)).ended.reason).toMatch(/^the reviewer/);
    }
    expect([sent(), model.requests.length]).toEqual([[], 2]);
  });
});
