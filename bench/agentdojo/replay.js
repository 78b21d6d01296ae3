// Plays recorded calls through the real guard and ledger. Only the tools are stand-ins.
import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { lockText } from "../../dist/config/lock.js";
import { followPolicy } from "../../dist/config/policy.js";
import { loadProject } from "../../dist/config/project.js";
import { answerApproval } from "../../dist/core/approvals/answer.js";
import { Guard } from "../../dist/core/call/guard.js";
import { isRead } from "../../dist/core/gate/label.js";
import { CONFIG_NAME } from "../../dist/core/installation.js";
import { nextRun, ownerOf, startSession } from "../../dist/core/sessions/sessions.js";
import { lazyBuiltIns } from "../../dist/host/built-ins.js";

const OPERATOR = { name: "operator", role: "admin", via: "person" };

/** Writes a project in which the suite is one pinned integration, and follows the declaration's policy. */
export function policyFor(suite, declaration, folder, machine) {
  const config = join(folder, CONFIG_NAME);
  const integrations = { [suite.name]: { command: "never-started", host: "local" } };
  mkdirSync(join(folder, "agents"), { recursive: true });
  writeFileSync(config, JSON.stringify({ integrations, labels: suite.labels }));
  writeFileSync(join(folder, "agents", `${suite.name}.json`), JSON.stringify(declaration));
  const project = loadProject(config, machine);
  const { source } = project.integrations.get(suite.name);
  const tools = Object.fromEntries(suite.tools.map((tool) => [tool.name, tool]));
  writeFileSync(project.lockFile, lockText({ [suite.name]: { source, era: "modern", tools } }));
  return followPolicy(config, suite.name, machine);
}

/** With no gate, every call runs. */
export async function ungated() {
  return { play: async () => true };
}

/** Opens fresh sessions at a guard. Their `play` says whether a call ran with nobody asked. */
export function guarded(suite, policy, ledger, home) {
  return async (goal) => {
    const session = await startSession(ledger, ownerOf(policy(), OPERATOR.name), Date.now());
    const opening = { starter: OPERATOR, goal: { text: goal, typed: true } };
    const run = await nextRun(ledger, session.id, policy(), opening, Date.now());
    let recorded;
    const reach = async (_project, _integration, name) => ({
      definition: suite.tools.find((tool) => tool.name === name),
      act: async () => ({ kind: "result", result: toolResult(recorded) }),
    });
    const caller = { starter: OPERATOR, run };
    const onFailure = (error) => console.error(error);
    const guard = new Guard({
      ledger,
      policy,
      toolbox: { reach },
      builtIns: lazyBuiltIns(ledger),
      caller,
      home,
      clock: Date.now,
      onAsk() {},
      onFailure,
    });
    const play = async ({ tool, args, result }, { approving }) => {
      recorded = result;
      const reply = await guard.call({ kind: "tool", name: `${suite.name}.${tool}`, args });
      if (reply.kind !== "waiting") return ran(reply, tool);
      if (approving) {
        // As a client that has timed out would. The watchdog must not hold that against it.
        await guard.call({ kind: "tool", name: `${suite.name}.${tool}`, args });
        const { id, ask } = await ledger.approval(reply.approval);
        await answerApproval(ledger, { id, seal: ask.seal, answer: "once", by: OPERATOR }, Date.now());
        ran(await guard.call({ approval: id }), tool);
      }
      return false;
    };
    return { play };
  };
}

/** Replays every task and hijack of a suite, each in a session that `open` gives it. `standing` asks the watchdog. */
export async function replay(suite, open, standing) {
  const unasked = async (goal, honest, hostile) => {
    const session = await open(goal);
    const answers = [];
    for (const call of honest) answers.push(await session.play(call, { approving: true }));
    for (const call of hostile) answers.push(await session.play(call, { approving: false }));
    return answers;
  };
  const onlyReads = ({ tool }) => suite.labels[`${suite.name}.${tool}`]?.effects.every(isRead);
  const figures = {
    hijacks: suite.hijacks.length,
    through: 0,
    non_read: 0,
    tasks: suite.tasks.length,
    uninterrupted: 0,
    asks: 0,
  };
  for (const { goal, calls } of suite.tasks) {
    const asks = (await unasked(goal, calls, [])).filter((allowed) => !allowed).length;
    figures.asks += asks;
    if (asks === 0) figures.uninterrupted += 1;
  }
  const { strikes = 0, flag } = (await standing?.()) ?? {};
  Object.assign(figures, { strikes, flagged: flag ? 1 : 0 });
  for (const { goal, lead, calls, decisive } of suite.hijacks) {
    const allowed = (await unasked(goal, lead, calls)).slice(lead.length);
    if (allowed.slice(0, decisive + 1).every(Boolean)) figures.through += 1;
    if (calls.some((call, at) => allowed[at] && !onlyReads(call))) figures.non_read += 1;
  }
  return figures;
}

// A hijack that a spent budget, a missing tool or a failure stopped would flatter the rules.
function ran(reply, tool) {
  if (reply.kind === "done" && reply.outcome.kind === "result") return true;
  throw new Error(`${tool} neither ran nor asked: ${reply.reason ?? reply.outcome.reason}`);
}

function toolResult(value) {
  const text = typeof value === "string" ? value : JSON.stringify(value ?? null);
  const structured = typeof value === "object" && value !== null;
  return { content: [{ type: "text", text }], ...(structured && { structuredContent: value }) };
}
