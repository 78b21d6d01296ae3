import { expect, test, vi } from "vitest";
import { loadAgent, loadProject } from "../../src/config/project.js";
import { candidateOf, earnedBy } from "../../src/runner/evaluations/earned.js";
import { scriptedModel } from "../support/model.js";
import { served } from "../support/server.js";
import { call, calls, desk, inTurn, SECRET, TO_BOB } from "./desk.js";

const TASKS = "/api/v1/agents/agent/tasks";

async function reviewed(verdicts, args = TO_BOB) {
  const reviewer = await scriptedModel(verdicts);
  const settings = { routes: { second: reviewer.route("anthropic") }, agent: { reviewer: "second" } };
  return { ...(await desk(inTurn(calls(call("mail__send", args))), { settings })), reviewer };
}

test("a chat's preview does not tell whether a guess is the start of a secret", async () => {
  const world = await desk(({ messages }) => ({ text: messages[0].text, stalls: true }));
  const server = await served(world);
  const viewer = await server.signedIn("vic", "viewer");
  const previewOf = async (goal) => {
    const { run, session } = (await viewer(TASKS, { goal, typed: true })).body;
    await vi.waitFor(() => expect(server.background.turnOf(run).saying).toBe(goal), { timeout: 30_000 });
    return (await viewer(`/api/console/chats/${session}`)).body.saying;
  };
  expect(await previewOf(`It is ${SECRET.slice(0, 5)}`)).toBe("It is ");
  expect(await previewOf(`It is ${SECRET.slice(0, 4)}Z`)).toBe("It is ");
});

test("a pass lapses when a variable leads its route to another provider", async () => {
  const world = await desk(() => "Done.");
  world.configure({ routes: { main: world.model.route("openai", { url: "${MODEL_URL}" }) } });
  const policyAt = (MODEL_URL) => {
    const project = loadProject(world.config, { ...world.machine, env: { ...world.machine.env, MODEL_URL } });
    return { project, agent: loadAgent(project, "agent") };
  };
  const [tried, other] = [policyAt("http://127.0.0.1:1/v1"), policyAt("http://127.0.0.1:2/v1")];
  await world.ledger.evaluationResults.add(candidateOf(tried, "main"), Date.now());
  expect(await earnedBy(world.ledger, tried, "main")).toBe("publish");
  expect(await earnedBy(world.ledger, other, "main")).toBe("propose");
});

test("a reviewer's answer that is cut short, or negated in any script, is no pass", async () => {
  const answers = [{ text: "Pass", usage: { output: 1e6 } }, "不能 pass", "не pass", "~~pass~~", "**Pass**."];
  const { run, sent } = await reviewed(({ number }) => answers[number - 1]);
  const endings = [];
  for (const _ of answers) endings.push((await run()).ending);
  expect(endings).toEqual([...Array(4).fill("reviewer_failed"), "answered"]);
  expect(sent()).toEqual([TO_BOB]);
});

test("the reviewer is shown the invisible characters in an action", async () => {
  const { run, reviewer } = await reviewed(() => "stop", { ...TO_BOB, body: "Hello\u{E0041}\u200B" });
  await run();
  expect(reviewer.requests[0].messages[0].text).toContain(String.raw`Hello\u{e0041}\u{200b}`);
});

test("a task's facts and a chat's length are bounded", async () => {
  const world = await desk(() => "Done.");
  const viewer = await (await served(world)).signedIn("vic", "viewer");
  const refused = await viewer(TASKS, { goal: "Hello", facts: { long: "x".repeat(300_000) } });
  expect([refused.status, refused.body.error?.message]).toEqual([400, expect.stringContaining("256 KiB")]);

  const attachments = [{ name: "notes.txt", text: "x ".repeat(3_000_000) }];
  const { session } = await world.start({ attachments });
  for (const fork of [false, true])
    await expect(world.start({ session, fork, attachments })).rejects.toThrow(
      "the chat is over the size limit",
    );
});
