import { expect, test } from "vitest";
import { transcriptLines } from "../../src/cli/agent/run-text.js";
import { finishRuns } from "../../src/core/sessions/sessions.js";
import { transcriptOf } from "../../src/runner/transcripts.js";
import { served } from "../support/server.js";
import { BUDGET, call, calls, desk, inTurn, TO_EVE } from "./desk.js";

const heard = ({ requests }) => requests.at(-1).messages.map(({ text }) => text);

test("a transcript says of each call whether it ran, and who answered", async () => {
  const send = (body) => call("mail__send", { ...TO_EVE, body });
  const world = await desk(
    inTurn(
      calls(call("mail__read"), call("mail__nothing"), send("a"), send("b"), send("c"), call("mail__time")),
    ),
  );
  const ends = async ({ run }) =>
    (await transcriptOf(world.ledger, run)).passages
      .filter(({ kind }) => kind === "call")
      .map(({ end, answered }) => [end, answered?.answer].join(" ").trim());
  let run = await world.run();
  expect(await ends(run)).toEqual(["ran", "refused", "waiting"]);
  for (const answer of ["once", "deny"]) {
    await world.answer(run, answer);
    run = await world.resume(run);
  }
  await finishRuns(world.ledger, run.session, "it was stopped", Date.now());
  expect(await ends(run)).toEqual(["ran", "refused", "ran once", "denied deny", "not_run", "not_run"]);
  expect(world.sent()).toHaveLength(1);
  expect(transcriptLines(await transcriptOf(world.ledger, run.run)).join("\n")).toMatch(
    /\(denied, did not run; operator answered deny\).*\(did not run; nobody answered\)/s,
  );
});

test.each([
  ["tokens", {}],
  ["money", { tokens: 9_000_000, money: "0.10" }],
])("an attachment that no run's %s could cover is left out, and the chat goes on", async (ending, budget) => {
  const world = await desk(() => "Yes", { agent: { budget: { ...BUDGET, ...budget } } });
  const { session } = await world.run();
  const attachments = [{ name: "big.txt", text: "word ".repeat(42_000) }];
  const refused = await world.run({ session, attachments, goal: { text: "Sum it up" } });
  expect(refused).toMatchObject({ ending, spent: { tokens: 0 } });
  expect(refused.reason).toMatch(/^the request is too large for any run of agent: .*Send less/);
  expect((await transcriptOf(world.ledger, refused.run)).passages).toMatchObject([
    { left_out: true },
    { left_out: true },
  ]);
  expect((await world.run({ session, goal: { text: "Never mind" } })).ending).toBe("answered");
  expect(heard(world.model)).toEqual(["Do my task", "Yes", "Never mind"]);
});

test("a result that is too large for the model is left out, and one behind another failure is kept", async () => {
  const world = await desk(() => "unused");
  for (const [failure, result] of [
    [{ status: 400, error: "prompt is too long: 9 tokens > 8 maximum" }, /left out/],
    [{ status: 400, code: "context_length_exceeded" }, /left out/],
    [{ status: 400, error: "Your credit balance is too low" }, /noon/],
  ]) {
    world.model.script = inTurn(calls(call("mail__time")), failure);
    const { session, ending } = await world.run();
    world.model.script = () => "Fine";
    expect([ending, (await world.run({ session })).ending]).toEqual(["model_failed", "answered"]);
    expect(heard(world.model)).toEqual(["Do my task", "", expect.stringMatching(result), "Do my task"]);
  }
});

test("a cap's ending gives its currency, when it resets, and what to do", async () => {
  const world = await desk(() => "Yes");
  await world.ledger.spending.setCaps(world.config, "agent:agent", { money_per_day: 1 });
  expect((await world.run()).reason).toMatch(
    /\(USD\)\. It resets at \d{4}-\d\d-\d\d 00:00 UTC\. .*budget agent:agent --money-per-day AMOUNT/,
  );
});

test("chats are listed by their newest message, and none drops off", async () => {
  const world = await desk(() => "Yes");
  const sessions = [];
  for (let at = 0; at < 52; at += 1) sessions.push((await world.start()).session);
  await world.start({ session: sessions[0] });
  const server = await served(world);
  const listed = async (client, page) => (await client(`/api/console/chats?page=${page}`)).body;
  const admin = await server.signedIn("operator");
  const pages = [await listed(admin, 1), await listed(admin, 2)];
  expect(pages.map(({ chats, more }) => [chats.length, more])).toEqual([
    [50, true],
    [2, false],
  ]);
  expect(pages[0].chats[0].session).toBe(sessions[0]);
  expect(pages.flatMap(({ chats }) => chats.map(({ session }) => session)).sort()).toEqual(sessions.sort());
  expect((await listed(await server.signedIn("ann", "editor"), 1)).chats).toEqual([]);
});
