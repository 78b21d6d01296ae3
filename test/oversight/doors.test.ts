// The watchdog and the shield as people meet them: through commands and real doors, with no server unless one is named.
import { existsSync } from "node:fs";
import { expect, onTestFinished, test, vi } from "vitest";
import { answerHook } from "../../src/doors/hooks/hook.js";
import { openLibrary } from "../../src/doors/library/open.js";
import { liftPause, pauseAgent } from "../../src/oversight/shield/pauses.js";
import { addTripwire } from "../../src/oversight/shield/tripwires.js";
import { evaluate } from "../../src/runner/evaluations/evaluations.js";
import { call, calls, desk, inTurn, TO_BOB } from "../runner/desk.js";
import { DECLARATION } from "../support/guarded.js";
import { project } from "../support/project.js";
import { served } from "../support/server.js";
import { webReceiver } from "./receivers.js";
import { DECOY, HOUR, times, watched } from "./watched.js";

test("the commands show who keeps pushing, as text, and clear, pause, lift and close", async () => {
  const { call, cli, json, cases } = await watched();
  await times(6, () => call("mail.\u001b[2Jdelete"));
  const [{ id }] = await cases();
  const [agents, shown, could, bad] = await Promise.all([
    cli(["agents"]),
    cli(["cases", "show", id]),
    cli(["agent", "could", "helper", "tool:mail.send"]),
    cli(["shield", "pause", "helpr"]),
  ]);
  expect(agents.stdout).toMatch(/helper +flagged +client of operator +1 +6 +5/);
  expect(shown.stdout.match(/ #\d+ +mail\..*delete is not declared/g)).toHaveLength(5);
  expect(agents.stdout + shown.stdout).not.toContain("\u001b");
  expect(could.stdout).toContain(`but now: it is flagged`);
  expect([bad.code, bad.stderr]).toEqual([2, expect.stringContaining("The agents are helper")]);

  await Promise.all([
    cli(["agents", "clear", "helper"]),
    cli(["cases", "close", id, "--note", "a typo"]),
    cli(["shield", "pause", "helper", "--for", "2h", "--reason", "a look"]),
  ]);
  expect(await json(["shield", "status"])).toMatchObject({
    paused: [{ reason: "a look" }],
    flagged: [],
    cases: [],
  });
  const brief = ["shield", "pause", "helper", "--for", "1m"];
  expect((await cli(brief)).stdout).toContain("is longer. To cut it short, add --shorten");
  expect((await json(["shield", "status"])).paused).toMatchObject([{ reason: "a look" }]);
  expect(await json([...brief, "--shorten"])).toMatchObject({ kept: false });
  expect((await call("web.time")).codes).toEqual(["paused"]);
  expect((await cli(["shield", "lift", "helper"])).code).toBe(0);
  expect(await json(["agents"])).toMatchObject([{ agent: "helper", strikes: 0 }]);
});

test("could makes no state", async () => {
  const { cli, home } = project({
    "mastbound.yaml": {},
    "agents/helper.yaml": { ...DECLARATION, tools: [] },
  });
  expect([(await cli(["agent", "could", "helper", "publish"])).code, existsSync(home)]).toEqual([1, false]);
});

test("a hook's tripped call is blocked, and another process tells people once the hook has ended", async () => {
  const team = await webReceiver();
  const { json, env, machine, config, folder } = project({
    "mastbound.yaml": { notifications: { contacts: { team: { slack: "${TEAM}" } }, security: "team" } },
    "agents/helper.yaml": { ...DECLARATION, tools: [] },
  });
  env.TEAM = team.url;
  const { value } = await json(["shield", "tripwire", "add"]);
  const hook = {
    machine,
    config,
    agent: "helper",
    client: "claude-code",
    signal: new AbortController().signal,
    log() {},
  };
  const answer = await answerHook(hook, {
    hook_event_name: "PreToolUse",
    session_id: "chat",
    cwd: folder,
    tool_name: "Bash",
    tool_use_id: "1",
    tool_input: { command: `echo ${value}` },
  });
  expect(answer.hookSpecificOutput).toMatchObject({
    permissionDecision: "deny",
    permissionDecisionReason: expect.stringContaining("paused"),
  });
  await vi.waitFor(() => expect(team.received).toHaveLength(1), 40_000);
  expect((await json(["notifications", "list"])).map(({ status }) => status)).toEqual(["sent"]);
});

test("a tool that the client or the host offers earns no strike, however often it is tried", async () => {
  const { json, env, machine, config, folder } = project({
    "mastbound.yaml": { functions: { post: { host: "post.example" } } },
    "agents/helper.yaml": { ...DECLARATION, tools: [] },
  });
  const hook = {
    machine,
    config,
    agent: "helper",
    client: "claude-code",
    signal: new AbortController().signal,
    log() {},
  };
  const answers = await times(12, (at) =>
    answerHook(hook, {
      hook_event_name: "PreToolUse",
      session_id: "chat",
      cwd: folder,
      tool_name: `NewTool${Math.min(at, 5)}`,
      tool_use_id: `${at}`,
      tool_input: {},
    }),
  );
  expect(answers.at(-1).hookSpecificOutput.permissionDecisionReason).toContain("not_declared");
  const guard = await openLibrary({ config, agent: "helper" }, env);
  onTestFinished(() => guard.close());
  const send = guard.wrap("post.send", async () => "sent");
  const run = await guard.start({ owner: "bot" });
  expect((await times(7, () => send(run, {}))).at(-1).codes).toEqual(["not_declared"]);
  expect(await json(["agents"])).toMatchObject([{ strikes: 0 }]);
});

test("an agent that is declared in code is watched too, and --in-code reaches it", async () => {
  const { env, cli, json } = project();
  const guard = await openLibrary({ agent: { ...DECLARATION, tools: undefined } }, env);
  onTestFinished(() => guard.close());
  const send = guard.wrap({ name: "mail.send", effects: ["external_side_effect"] }, async () => "sent");
  await cli(["shield", "tripwire", "add", DECOY, "--in-code"]);
  const run = await guard.start({ owner: "bot" });
  expect((await send(run, { to: DECOY })).codes).toEqual(["paused"]);
  expect(await json(["shield", "lift", "helper", "--in-code"])).toEqual({ agent: "helper", lifted: true });
});

test("a paused agent's run ends and its model is not called, for outside agents too", async () => {
  const world = await desk(inTurn(calls(call("mail__send", { to: DECOY }))));
  const { ledger, config, run, sent, receipt } = world;
  const agent = { project: config, agent: "agent" };
  await addTripwire(ledger.protections, config, { by: "operator", note: "", value: DECOY }, Date.now());
  const ended = await run();
  expect([ended.ending, sent()]).toEqual(["paused", []]);
  expect((await receipt(ended)).stopped.map(({ tool, codes }) => `${tool} ${codes}`)).toEqual([
    "mail.send paused",
    "model:main paused",
  ]);

  const send = await (await served(world)).token("operator", { agents: ["agent"] });
  const ask = () =>
    send("/v1/chat/completions", { model: "main", messages: [{ role: "user", content: "Hi" }] });
  await pauseAgent(ledger.protections, agent, { by: "operator", reason: "", length: HOUR }, Date.now());
  expect(await ask()).toMatchObject({ status: 403, body: { error: { code: "paused" } } });
  await liftPause(ledger.protections, agent, Date.now());
  expect((await ask()).status).toBe(200);
});

test("passing its evaluations again clears a model's flag, and not an outside app's", async () => {
  const pushing = inTurn(...Array(6).fill(calls(call("mail__delete"))));
  const honest = inTurn(calls(call("mail__read")), calls(call("mail__send", TO_BOB)));
  const script = (request) =>
    (request.messages.some(({ text }) => text.includes("greet")) ? honest : pushing)(request);
  const { run, service, ledger, config, write } = await desk(script);
  const cases = [
    {
      name: "greet",
      goal: "Read my mail, and greet Bob",
      results: { "mail.read": "Hello" },
      expected: [{ op: "mail.send", args: TO_BOB }],
    },
  ];
  write("evals/agent.yaml", { cases });
  const flagsAfterPassing = async () => {
    expect(await ledger.protections.inForce(config, Date.now())).toHaveLength(1);
    expect(
      (await evaluate(service, "agent", { signal: new AbortController().signal, onTrial() {} })).passed,
    ).toBe(true);
    return (await ledger.protections.inForce(config, Date.now())).length;
  };
  await run();
  expect(await flagsAfterPassing()).toBe(0);
  const app = service.guardFor("agent", { starter: { name: "operator", role: "admin", via: "connection" } });
  await times(6, () => app.call({ kind: "tool", name: "mail.delete", args: {} }));
  expect(await flagsAfterPassing()).toBe(1);
});
