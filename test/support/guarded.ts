import { onTestFinished } from "vitest";
import { lockText } from "../../src/config/lock.js";
import { ensureHome } from "../../src/config/machine.js";
import { followPolicy } from "../../src/config/policy.js";
import { loadProject } from "../../src/config/project.js";
import { answerApproval } from "../../src/core/approvals/answer.js";
import { Guard } from "../../src/core/call/guard.js";
import { isCapability } from "../../src/core/gate/capabilities.js";
import { permitWriter } from "../../src/host/approvals.js";
import { lazyBuiltIns } from "../../src/host/built-ins.js";
import { lazyUndoLog } from "../../src/host/undo-log.js";
import { cardOf } from "../../src/oversight/cards/card.js";
import { Scan } from "../../src/sandbox/scan/scan.js";
import { openLedger } from "../../src/store/ledger.js";
import { project } from "./project.js";

export const ADMIN = { name: "operator", role: "admin", via: "person" };
export const MINUTE = 60_000;

const sending = { effects: ["external_side_effect"], result: "system", private: false, content: ["body"] };

export const SETTINGS = {
  integrations: {
    mail: { command: "mail-server", host: "mail.example", env: { MAIL_TOKEN: "${MAIL_TOKEN:-}" } },
    web: { command: "web-server", host: "open_web" },
    files: { command: "files-server", host: "local" },
  },
  labels: {
    "mail.read": { effects: ["read_private"], content: "all" },
    "mail.contacts": { effects: ["read_private"], result: "system", content: "all" },
    "mail.send": { ...sending, paths: ["attach"] },
    "mail.invite": { ...sending, effects: ["admin_change"] },
    "web.news": { effects: ["read_public"], private: false, content: "all" },
    "web.time": { effects: ["read_public"], result: "system", private: false, content: "all" },
    "files.read": { effects: ["read_workspace"], result: "system", private: false, paths: ["path"] },
    "files.write": { ...sending, effects: ["write_workspace"], paths: ["path"] },
  },
};

const toolsOf = (integration) =>
  Object.keys(SETTINGS.labels).filter((name) => name.startsWith(`${integration}.`));

export const DECLARATION = {
  name: "helper",
  kind: "task",
  purpose: "Be tested",
  tools: Object.entries(SETTINGS.integrations).map(([name, { host }]) => ({ name: toolsOf(name), host })),
  autonomy: "publish",
  budget: { steps: 100, tool_calls: 100, duration: "1h" },
};

export const text = (content, more = {}) => ({ content: [{ type: "text", text: content }], ...more });

/**
 * A real guard and ledger over a project on disk, with a clock that the test moves. The tools are functions
 * of the test's: `acts` lists what reached them, and `results` says what they return.
 */
export async function guarded({
  declaration = {},
  settings = {},
  url = undefined,
  env = {},
  files = {},
} = {}) {
  const made = project({ "mastbound.yaml": { ...SETTINGS, ...settings }, ...files });
  const declare = (changes) =>
    made.write("agents/helper.yaml", { ...DECLARATION, ...declaration, ...changes });
  declare({});
  Object.assign(made.env, env);
  const definitionOf = (name) => ({ name, inputSchema: { type: "object" } });
  const pins = [...loadProject(made.config, made.machine).integrations.values()].map(({ name, source }) => {
    const tools = toolsOf(name).map((tool) => tool.slice(name.length + 1));
    return [
      name,
      { source, era: "legacy", tools: Object.fromEntries(tools.map((tool) => [tool, definitionOf(tool)])) },
    ];
  });
  made.write("mastbound.lock", lockText(Object.fromEntries(pins)));
  ensureHome(made.home);

  const ledger = await openLedger({ home: made.home, url });
  const policy = followPolicy(made.config, "helper", made.machine);
  const time = { now: Date.now() };
  const [acts, failures] = [[], []];
  const results = {};
  const toolbox = {
    reach: async (_, integration, name) => ({
      definition: definitionOf(name),
      act: async (args) => {
        const tool = `${integration.name}.${name}`;
        acts.push({ tool, args });
        return { kind: "result", result: (await results[tool]?.(args)) ?? text("done") };
      },
    }),
  };
  const [tools, scan] = [lazyBuiltIns(ledger), new Scan()];
  const builtIns = (name, args, context) => tools(name, args, { ...context, scan });
  const seat = (caller, parts = {}) => {
    const powers = {
      ledger,
      policy,
      toolbox,
      builtIns,
      home: made.home,
      undo: lazyUndoLog(made.home, ledger, scan),
      clock: () => time.now,
      onAsk: () => {},
    };
    const guard = new Guard({ ...powers, caller, onFailure: (error) => failures.push(error), ...parts });
    return {
      guard,
      call: (name, args = {}, options = {}) =>
        guard.call({ kind: isCapability(name) ? "capability" : "tool", name, args }, options),
    };
  };
  onTestFinished(() => ledger.close());
  return {
    ...made,
    ...seat({ starter: { ...ADMIN, via: "connection" } }),
    ledger,
    policy,
    time,
    acts,
    results,
    failures,
    declare,
    seat,
    card: async ({ approval }) => cardOf(ledger, await ledger.approval(approval)),
    answer: async ({ approval: id }, answer = "once", more = {}) => {
      const { seal } = (await ledger.approval(id)).ask;
      return answerApproval(
        ledger,
        { id, seal, answer, by: ADMIN, ...more },
        time.now,
        permitWriter(made.machine),
      );
    },
    lastRun: async () => (await ledger.runs().next()).value,
  };
}

export async function all(items) {
  const list = [];
  for await (const item of items) list.push(item);
  return list;
}
