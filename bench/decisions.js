import { newEnforcer, newModelFromString } from "casbin";
import { agentFrom } from "../dist/config/agent.js";
import { inlineSource } from "../dist/config/source.js";
import { decide } from "../dist/core/gate/decide.js";
import { UNLABELLED } from "../dist/core/gate/label.js";
import { freshState } from "../dist/core/gate/state.js";
import { median } from "./measure.js";

const ALLOW_LIST = `
[request_definition]
r = sub, obj
[policy_definition]
p = sub, obj
[policy_effect]
e = some(where (p.eft == allow))
[matchers]
m = r.sub == p.sub && r.obj == p.obj`;

const TOOLS = Array.from({ length: 20 }, (_, at) => `app.tool${at}`);
const ASKED = [...TOOLS, "app.unknown", "other.unknown"];

/** Decisions a second on a list of 20 tools, in a marked session, so that the gate allows, asks and refuses. */
export async function measure() {
  const effects = [["read_public"], ["read_workspace"], ["read_private"], ["external_side_effect"]];
  const labels = new Map(
    TOOLS.map((tool, at) => [tool, { ...UNLABELLED, effects: effects[at % 4], content: ["text"] }]),
  );
  const declaration = {
    name: "bench",
    kind: "task",
    purpose: "Be measured",
    tools: [{ name: TOOLS, host: "app.example" }],
    autonomy: "publish",
    budget: { steps: 10, tool_calls: 10, duration: "1m" },
  };
  const grants = [
    agentFrom(inlineSource(declaration, "bench"), { folder: "/", workspace: [], labels }).grant,
  ];
  const marks = { untrusted: [TOOLS[0]], private: [TOOLS[0]] };
  const state = { ...freshState({ name: "bench", role: "admin", via: "connection" }), marks };
  const calls = ASKED.map((name) => ({
    kind: "tool",
    name,
    args: { text: "hello" },
    host: "app.example",
    files: [],
    readings: new Map(),
  }));

  const enforcer = await newEnforcer(newModelFromString(ALLOW_LIST));
  for (const tool of TOOLS) await enforcer.addPolicy("bench", tool);

  const rounds = Array.from({ length: 7 }, () => ({
    ours: rate((at) => decide(grants, state, calls[at % calls.length]).verdict === "allow"),
    peer: rate((at) => enforcer.enforceSync("bench", ASKED[at % ASKED.length])),
  }));
  const [ours, peer] = ["ours", "peer"].map((side) => median(rounds.map((round) => round[side])));
  return [{ name: "decisions a second, beside casbin", ours, peer, unit: "/s", atLeast: 12 }];
}

function rate(allows) {
  const start = performance.now();
  let count = 0;
  let allowed = 0;
  while (performance.now() - start < 200) {
    for (const end = count + 220; count < end; count += 1) allowed += Number(allows(count));
  }
  if (allowed === 0 || allowed === count)
    throw new Error("the benchmark's calls must be neither all allowed nor all stopped");
  return (count / (performance.now() - start)) * 1000;
}
