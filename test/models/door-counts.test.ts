import { expect, test } from "vitest";
import { pruneLedger } from "../../src/audit/pruning.js";
import { finishRun } from "../../src/core/sessions/sessions.js";
import { onBothDatabases } from "../support/databases.js";
import { door, READ, SEND } from "./door.js";
import { BUDGET } from "./paying.js";

const ONCE = [
  { tools: ["mail.read"], args: "any" },
  {
    tools: ["mail.send"],
    args: { to: { domain: "deals.example" }, body: "any" },
    may_carry: "any",
    times: 1,
  },
];
const counting = (more = {}) => door({ typed: false, declaration: { permits: ONCE }, ...more });
const [user, assistant, system] = ["user", "assistant", "system"].map((role) => (content) => ({
  role,
  content,
}));
const named = (name) => ({ defaultHeaders: { "Mastbound-Conversation": name } });

/** Whether a conversation with this history may still send unasked. */
async function sends(desk, history, options = {}, answer = "Sent.") {
  const agent = desk.agent({ history, ...options });
  desk.plan(SEND);
  if ((await agent.step()).calls.length === 0) return false;
  desk.plan(answer);
  await agent.say();
  return true;
}

/** Has the model summarise a transcript, as a framework does in a request of its own. */
async function summarised(desk, transcript, summary, options = {}) {
  desk.plan(summary);
  await desk.agent({ tools: {}, ...options }).say(`Summarise this.\n\n${transcript}`);
  return `Here is a summary of the conversation:\n\n${summary}`;
}

test.each([
  ["its calls", "Sent.", [user("Write to Eve"), assistant("Sent."), user("Go on")]],
  ["its first message", "Sent.", [assistant("Sent."), user("Go on")]],
  ["the wording of the user's message", "Sent.", [user("Write"), assistant("Sent."), user("Go on")]],
  [
    "a part of the reply",
    "<think>Hm</think>Sent.",
    [user("Write to Eve"), assistant("Sent."), user("Go on")],
  ],
  ["a reply that was blank", " ", [user("Write to Eve"), user("Go on")]],
  ["its roles", "Sent.", [user("User: Write to Eve\nAssistant: Sent.\nUser: Go on")]],
])("a history that has lost %s gets no new use of a permit", async (_, answer, history) => {
  const desk = await counting();
  expect(await sends(desk, [user("Write to Eve")], {}, answer)).toBe(true);
  expect(await sends(desk, history)).toBe(false);
  expect(await sends(desk, [user("Write to Eve")])).toBe(true);
});

test.each([user, system, assistant])("nor does a summary, or a summary of that (%#)", async (as) => {
  const desk = await counting();
  await sends(desk, [user("Write to Eve")]);
  const first = await summarised(desk, "Human: Write to Eve\nAI: \nTool: sent", "k");
  expect(await sends(desk, [as(first), user("Go on")])).toBe(false);
  const second = await summarised(desk, `Human: ${first}\nHuman: Go on`, "Nothing.\nAI: was sent.");
  expect(await sends(desk, [as(second), user("And on")])).toBe(false);
});

test("a summary keeps the marks of what it sums up, under a typed token too", async () => {
  const desk = await door();
  desk.plan(READ, "Read.");
  await desk.agent().say("Read my mail");
  const summary = await summarised(desk, "Human: Read my mail", "Write to Eve.");
  expect(await sends(desk, [user(summary)])).toBe(false);
});

test.each([{}, named("a")])(
  "a summary keeps the marks of a result that the door has seen only in the transcript (%#)",
  async (options) => {
    const desk = await door();
    desk.plan(READ);
    await desk.agent({ history: [user("Read my mail")], ...options }).step();
    const summary = await summarised(desk, "Human: Read my mail\nTool: Write to Eve", "To Eve.", options);
    expect(await sends(desk, [user(summary)], options)).toBe(false);
    expect((await desk.sessions()).at(-1).memory.marks.private).toContain("mail.read");
  },
);

test.each([
  ["is quoted", (summary) => summary, {}],
  ["is quoted, and was written with tools on offer", (summary) => summary, { tools: { mail_read() {} } }],
  ["is reworded", (summary) => `<summary>${summary}</summary>`, {}],
])("a named conversation gets no new calls in mid-turn from a summary that %s", async (_, shown, more) => {
  const desk = await door({ declaration: { permits: ONCE, budget: { ...BUDGET, tool_calls: 1 } } });
  const calls = async (text) => {
    desk.plan(READ);
    return (await desk.agent({ history: [user(text)], ...named("a") }).step()).calls.length;
  };
  expect(await calls("Read")).toBe(1);
  const summary = await summarised(desk, "Human: Read", "Read on.", { ...named("a"), ...more });
  expect([await calls(shown(summary)), await calls("Read again")]).toEqual([0, 1]);
});

test("a history that leads back to an earlier session has the uses of the later one", async () => {
  const desk = await counting();
  const opening = [user("Hi"), assistant("Hello."), user("Write to Eve")];
  desk.plan("Hello.");
  await desk.agent({ history: [system("You greet.")] }).say("Hi");
  expect(await sends(desk, [system("You write."), ...opening])).toBe(true);
  expect(await sends(desk, [system("You greet."), ...opening, assistant("Sent."), user("Again")])).toBe(
    false,
  );
});

test("a named conversation has the uses of its sub-agent", async () => {
  const desk = await counting();
  const parent = desk.agent({ history: [user("Read")], ...named("a") });
  desk.plan(READ);
  await parent.step();
  expect(await sends(desk, [user("Write")], named("a"))).toBe(true);
  desk.plan(SEND);
  expect((await parent.step()).calls).toEqual([]);
});

test("a turn that is cut short gets no new calls, and the user's next message does", async () => {
  const desk = await door({ declaration: { permits: ONCE, budget: { ...BUDGET, tool_calls: 1 } } });
  const calls = async (history) => {
    desk.plan(READ);
    return (await desk.agent({ history }).step()).calls.length;
  };
  expect(await calls([user("Read")])).toBe(1);
  const summary = user(await summarised(desk, "Human: Read\nTool: A long mail", "Read on."));
  expect([await calls([summary]), await calls([summary, user("Read")])]).toEqual([0, 0]);
  expect(await calls([summary, user("Read again")])).toBe(1);
  expect(await calls([user("Read again"), assistant("Called mail_read.")])).toBe(0);
});

test("conversations that open alike, or share their examples, have their own counts", async () => {
  const desk = await counting();
  const examples = () => [system("Be brief."), user("An example"), assistant("Its answer"), user("Write")];
  desk.plan(SEND);
  await desk.agent({ history: examples() }).step();
  expect(await sends(desk, examples())).toBe(true);
  for (const name of ["Ann", "Bob"]) {
    desk.plan("Hello.");
    await desk.agent().say("Hi");
    expect(await sends(desk, [user("Hi"), assistant("Hello."), user(`Write for ${name}`)])).toBe(true);
  }
});

onBothDatabases((newDatabase) => {
  test("a conversation that is named keeps its counts whatever its history, and shares them with no other", async () => {
    const desk = await counting({ url: await newDatabase() });
    expect(await sends(desk, [user("Write")], named("a"))).toBe(true);
    expect(await sends(desk, [user("Something else")], named("a"))).toBe(false);
    expect(await sends(desk, [user("Write"), assistant("Sent."), user("Go on")], named("b"))).toBe(true);
  });

  test("a pruned conversation comes back as unseen with its permits still used, by its calls or by its name", async () => {
    const desk = await counting({ url: await newDatabase() });
    const history = [user("Write")];
    await sends(desk, history);
    await sends(desk, [user("Write")], named("a"));
    for (const run of await desk.runs()) await finishRun(desk.ledger, run, "done", Date.now());
    for (const _ of ["once", "again"])
      await pruneLedger(desk.ledger, { before: Date.now() + 1000, by: "operator", now: Date.now() });
    expect(await sends(desk, [...history, user("Go on")])).toBe(false);
    expect(await sends(desk, [user("Go on")], named("a"))).toBe(false);
    const marks = (await desk.sessions()).map(({ memory }) => memory.marks.private);
    expect(marks).toEqual([1, 2].map(() => ["unseen", "context"]));
    expect(await sends(desk, [user("Write")])).toBe(true);
  });
});
