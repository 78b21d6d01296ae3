import { expect, onTestFinished, test, vi } from "vitest";
import { loadProject } from "../../src/config/project.js";
import { MOST_OWNERS } from "../../src/tools/mcp/owners.js";
import { McpToolbox } from "../../src/tools/mcp/toolbox.js";
import { servedApi } from "../support/api.js";
import { eventually, gatewayProject } from "../support/gateway.js";

const tools = { echo: { does: "echo" }, slow: { does: "slow" } };
const MINUTE = 60_000;

/** The process that served each of these people's calls, each made with a new token. */
async function processesFor(people, config = {}) {
  const made = await gatewayProject({ box: { tools, config } });
  const server = await servedApi(made);
  for (const name of people) {
    const api = server.checking(await server.token(name, { agents: ["agent"] }, "editor"));
    const { session } = await api("/agents/agent/sessions", {});
    const { run } = await api(`/sessions/${session}/runs`, {});
    expect((await api(`/runs/${run}/calls`, { tool: "box.echo" })).status).toBe("done");
  }
  const pids = made.servers.box.received("tools/call").map(({ pid }) => pid);
  return pids.map((pid) => pids.indexOf(pid));
}

async function toolboxOver(spec) {
  const { servers, config, machine } = await gatewayProject({ box: { tools, ...spec } });
  const project = loadProject(config, machine);
  const box = project.integrations.get("box");
  const time = { now: 0 };
  const toolbox = new McpToolbox(() => time.now, console.error);
  onTestFinished(() => toolbox.close());
  const reach = (owner, tool = "echo") => toolbox.reach(project, box, tool, {}, owner);
  const opened = () => servers.box.received("initialize");
  return { time, reach, opened, warm: () => toolbox.warm(project, box) };
}

function isRunning({ pid }) {
  try {
    return process.kill(pid, 0);
  } catch {
    return false;
  }
}

test("each person has a process of their own, and finds it again in another session", async () => {
  expect(await processesFor(["ann", "bob", "ann", "bob"])).toEqual([0, 1, 0, 1]);
});

test("everyone has the same process of an integration that is shared", async () => {
  expect(await processesFor(["ann", "bob"], { shared: true })).toEqual([0, 0]);
});

test("a single user keeps the server that was started ahead, however long it idles, and several people do not", async () => {
  const { time, reach, opened, warm } = await toolboxOver({});
  vi.useFakeTimers({ toFake: ["setInterval", "clearInterval"] });
  onTestFinished(() => vi.useRealTimers());
  const pass = (minutes) => {
    time.now += minutes * MINUTE;
    vi.advanceTimersByTime(MINUTE);
  };
  await warm();
  await reach("ann");
  pass(600);
  await reach("ann");
  expect(opened()).toHaveLength(1);
  pass(20);
  await reach("bob");
  pass(11);
  await eventually(() => expect(opened().map(isRunning)).toEqual([false, true]));
});

test("at the limit a person waits for the longest unused connection, and no call is cut off", async () => {
  const { time, reach, opened } = await toolboxOver({ http: true });
  const first = await reach("busy", "slow");
  time.now += 1;
  const decided = await reach("person 1");
  for (let person = 2; person < MOST_OWNERS; person += 1) {
    time.now += 1;
    await reach(`person ${person}`);
  }
  const slow = first.act({ ms: 1000 }, { timeout: MINUTE });
  const late = reach("late");
  await reach("person 2");
  expect(opened()).toHaveLength(MOST_OWNERS);
  time.now += MINUTE;
  await late;
  expect(await slow).toMatchObject({ kind: "result" });
  await reach("person 3");
  expect(opened()).toHaveLength(MOST_OWNERS + 1);
  expect(await decided.act({}, { timeout: MINUTE })).toMatchObject({ kind: "result" });
  expect(opened()).toHaveLength(MOST_OWNERS + 2);
});
