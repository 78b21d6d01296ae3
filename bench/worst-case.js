// How long `agent worst-case` takes to load and analyse a declaration of 200 tools and 50 permits.

import { readQuestion } from "../dist/analysis/commands/subjects.js";
import { worstCase } from "../dist/analysis/worst-case.js";

const TOOLS = 200;
const PERMITS = 50;
const INTEGRATIONS = 20;

/** Each kind of tool has a label, and the arguments of a permit for it. */
const KINDS = [
  {
    label: { effects: ["read_private"], content: ["query"] },
    args: { query: "any", folder: { one_of: ["a", "b"] } },
  },
  { label: { effects: ["read_public"] }, args: { url: { scheme: "https" } } },
  {
    label: {
      effects: ["external_side_effect"],
      when_present: { notify: ["network_egress"] },
      result: "system",
      content: ["body"],
      paths: ["attachment"],
    },
    args: {
      to: [{ domain: "acme.example" }, { from: "goal" }],
      body: { links: "none" },
      attachment: ["absent", { under: "out" }],
      notify: ["absent", { one_of: [true] }],
    },
  },
  {
    local: true,
    label: { effects: ["read_workspace"], paths: ["path"] },
    args: { path: { under: "notes" } },
  },
  {
    local: true,
    label: {
      effects: ["write_workspace"],
      result: "system",
      private: false,
      paths: ["path"],
      content: ["text"],
    },
    args: { path: { under: "notes" }, text: "any" },
  },
];

function question() {
  const tools = Array.from({ length: TOOLS }, (_, at) => {
    const server = `s${at % INTEGRATIONS}`;
    const kind = KINDS[at % KINDS.length];
    return { name: `${server}.t${at}`, host: kind.local ? "local" : `${server}.example`, server, kind };
  });
  const permits = tools.slice(0, PERMITS).map(({ name, server, kind }, at) => {
    return { tools: [name], args: kind.args, may_carry: [[], [server], "any"][at % 3] };
  });
  const manifest = {
    name: "large",
    kind: "task",
    purpose: "Be analysed",
    autonomy: "publish",
    tools: tools.map(({ name, host }) => ({ name, host })),
    permits,
    budget: { steps: 100, tool_calls: 100, duration: "10m" },
  };
  return {
    manifest,
    labels: Object.fromEntries(tools.map(({ name, kind }) => [name, kind.label])),
    calls: [],
  };
}

/** The milliseconds that one analysis takes. The first call in a process is the one that a user waits for. */
export function timeWorstCase() {
  const given = question();
  const start = performance.now();
  const { subject } = readQuestion(given, "the question", { home: "/nonexistent/mastbound-state" });
  const { findings } = worstCase(subject);
  const elapsed = performance.now() - start;
  if (!findings.some(({ kind }) => kind === "leak") || findings.some(({ question }) => !question)) {
    throw new Error("the analysis did not find what this declaration allows");
  }
  return elapsed;
}

/** For `npm run bench`. Nothing else does this job, so the peer is the limit itself. */
export function measure() {
  const name = `worst-case of ${TOOLS} tools and ${PERMITS} permits, beside its limit`;
  return [{ name, ours: timeWorstCase(), peer: 1000, unit: "ms", atMost: 1 }];
}
