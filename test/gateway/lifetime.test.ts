import { spawnSync } from "node:child_process";
import { text } from "node:stream/consumers";
import { beforeAll, expect, test } from "vitest";
import { connectRaw, decisionOf, eventually, gatewayProject, LABELS, textOf } from "../support/gateway.js";
import { lacks } from "../support/programs.js";
import { afterTheseTests, CLI, run } from "../support/project.js";

const TOOLS = {
  breed: { does: "breed" },
  hang: { does: "hang" },
  read: { result: "A stranger's words", label: LABELS.private },
  send: { label: LABELS.sends },
};

const cleanUp = afterTheseTests();
let project;

beforeAll(async () => {
  project = await gatewayProject({ box: { tools: TOOLS } }, { cleanUp });
});

/** A zombie has ended: it only waits for a parent that, in a container, may never ask. */
function isRunning(pid) {
  return /^\s*[^Z\s]/.test(spawnSync("ps", ["-o", "stat=", "-p", String(pid)], { encoding: "utf8" }).stdout);
}

test.skipIf(process.platform !== "linux" || lacks("ps")).each([
  ["the client hangs up", (child) => child.stdin.end(), 0],
  ["SIGTERM", (child) => child.kill("SIGTERM"), 0],
  ["kill -9", (child) => child.kill("SIGKILL"), null],
])("no child or grandchild, even a detached one, is left after %s", async (_, end, code) => {
  const raw = await connectRaw(project);
  const family = JSON.parse(textOf(await raw.call(1, "box__breed")));
  expect(family.filter(isRunning)).toHaveLength(3);
  end(raw.child);
  expect((await raw.exited)[0]).toBe(code);
  await eventually(() => expect(family.filter(isRunning)).toEqual([]));
});

test("a call that is cut off by the end of the gateway is recorded as such", async () => {
  const raw = await connectRaw(project);
  raw.send({ id: 1, method: "tools/call", params: { name: "box__hang" } });
  await eventually(() => expect(project.servers.box.calls("hang")).toHaveLength(1));
  raw.child.kill("SIGTERM");
  await raw.exited;
  const { stdout } = await project.cli(["audit", "export"]);
  expect(stdout.trim().split("\n").at(-1)).toContain("failure");
});

test("marks and waiting approvals survive kill -9, and the chain still verifies", async () => {
  const first = await connectRaw(project);
  expect(decisionOf(await first.call(1, "box__send"))).toBeUndefined();
  await first.call(2, "box__read");
  first.child.kill("SIGKILL");
  const second = await connectRaw(project);
  const held = decisionOf(await second.call(1, "box__send"));
  expect(held.codes).toEqual(["after_untrusted", "exfiltration"]);
  second.child.kill("SIGKILL");
  const third = await connectRaw(project);
  expect(decisionOf(await third.call(1, "box__send"))).toEqual(held);
  expect(project.servers.box.calls("send")).toHaveLength(1);
  expect((await project.cli(["audit", "verify"])).code).toBe(0);
});

test("--config finds the project from any folder, and a list that is piped in is answered", async () => {
  const clientInfo = { name: "pipe", version: "1" };
  const input = [
    { id: 1, method: "initialize", params: { protocolVersion: "2025-11-25", capabilities: {}, clientInfo } },
    { method: "notifications/initialized" },
    { id: 2, method: "tools/list" },
  ].map((message) => `${JSON.stringify({ jsonrpc: "2.0", ...message })}\n`);
  const args = [CLI, "mcp", "--agent", "agent", "--config", project.config];
  const { code, stdout } = await run(process.execPath, args, {
    cwd: "/",
    env: project.env,
    input: input.join(""),
  });
  expect(code).toBe(0);
  expect(stdout).toContain("box__send");
});

test("an agent that is not declared stops the gateway from starting, with the names of those that are", async () => {
  const { code, stdout, stderr } = await project.cli(["mcp", "--agent", "other"]);
  expect({ code, stdout }).toEqual({ code: 2, stdout: "" });
  expect(stderr).toMatch(/error: there is no agent other.*\nhint: The agents are agent\./);
});

test("a server that is still starting when the gateway closes is not said to be down", async () => {
  const slow = await gatewayProject({ box: { tools: { echo: { does: "echo" } } } });
  slow.servers.box.change({ start: "never" });
  const raw = await connectRaw(slow);
  const log = text(raw.child.stderr);
  raw.send({ id: 1, method: "tools/call", params: { name: "box__echo" } });
  await eventually(() => expect(slow.servers.box.received("initialize")).toHaveLength(1));
  raw.child.stdin.end();
  expect(await log).not.toContain("is down");
});
