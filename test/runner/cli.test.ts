import { spawn } from "node:child_process";
import { once } from "node:events";
import { expect, test } from "vitest";
import { eventually } from "../support/gateway.js";
import { lacks } from "../support/programs.js";
import { CLI, run } from "../support/project.js";
import { call, calls, desk, inTurn, TO_BOB } from "./desk.js";

const SEND = calls(call("mail__send", TO_BOB));
const RUN = ["agent", "run", "agent"];

test("a piped goal is not typed; the run is suspended, and agent resume streams an escaped answer", async () => {
  const { cli, json, answer, sent, codesOf } = await desk(inTurn(SEND, "Sent.\u001b[2J\nReceipt\u202e 😀"));
  const held = await json([...RUN, "-"], { input: "Write to Bob\n" });
  expect(await codesOf(held)).toEqual(["after_untrusted"]);
  await answer(held);
  const { code, stdout, stderr } = await cli(["agent", "resume", "last"]);
  expect([code, stdout, sent()]).toEqual([0, "Sent.\\u{1b}[2J\nReceipt\\u{202e} 😀\n", [TO_BOB]]);
  expect(stderr).toContain("│ Sent.\\u{1b}[2J\n│ Receipt\\u{202e} 😀\n");
  expect(stderr).toMatch(/rests on untrusted content.*: goal\./);
  expect((await cli(["agent", "transcript", "last"])).stdout).toMatch(
    /goal\n│ Write to Bob\n→ mail__send .*\n│ sent\n/,
  );
});

test("a waiting run goes on when it is answered elsewhere, and Ctrl-C ends it with a receipt", async () => {
  const agent = { ask_first: ["mail.send"] };
  const { folder, env, ledger, answer, sent } = await desk(inTurn(SEND, SEND), { agent });
  const child = spawn(process.execPath, [CLI, ...RUN, "Write", "--typed", "--wait"], { cwd: folder, env });
  let shown = "";
  child.stderr.on("data", (text) => {
    shown += text;
  });
  const asked = (count) =>
    eventually(() => expect(shown.match(/Waiting for an answer/g)).toHaveLength(count));
  await asked(1);
  await answer({ approval: (await ledger.waiting(Date.now()))[0].id });
  await asked(2);
  child.kill("SIGINT");
  expect((await once(child, "close"))[0]).toBe(1);
  expect(shown).toMatch(/Receipt for run.*Ended .*it was interrupted.*no untrusted content/s);
  expect([sent(), await ledger.waiting(Date.now())]).toEqual([[TO_BOB], []]);
});

test.skipIf(lacks("script"))(
  "on a terminal the goal is typed, and the question is answered in place",
  async () => {
    const { folder, env, sent } = await desk(inTurn(SEND), { earned: false });
    const line = `'${process.execPath}' '${CLI}' agent run agent Write`;
    const reply = { after: /Enter skips/, text: "once\n" };
    const { code, stdout } = await run("script", ["-qec", line, "/dev/null"], { cwd: folder, env, reply });
    expect([code, sent()]).toEqual([0, [TO_BOB]]);
    expect(stdout).toContain("waits for a person (not_earned)");
  },
);

test("--calls makes a script's calls through the gate, with no model", async () => {
  const { json, cli, write, model, sent } = await desk(undefined, { earned: false });
  const send = { op: "tool:mail.send", args: TO_BOB };
  write("calls.json", JSON.stringify([send, { op: "publish" }, { op: "tool:mail.read" }, send]));
  const { status, receipt } = await json([...RUN, "--calls", "calls.json"]);
  expect([status, sent(), model.requests]).toEqual(["waiting", [TO_BOB], []]);
  expect(receipt.receipt.stopped.map(({ verdict }) => verdict)).toEqual(["refuse", "ask"]);
  expect(await cli([...RUN, "Go", "--route", "mian"])).toMatchObject({
    code: 2,
    stderr: expect.stringContaining("The routes are main."),
  });
});
