import { readQuestion } from "../../src/analysis/commands/subjects.js";
import { probe } from "../../src/analysis/probe.js";

const HOME = { home: "/nonexistent/mastbound-state" };

export const LABELS = {
  "mail.read": { effects: ["read_private"], content: "all" },
  "mail.send": {
    effects: ["external_side_effect"],
    result: "system",
    private: false,
    content: ["subject", "body"],
  },
  "crm.lookup": { effects: ["read_private"], result: "system", content: "all" },
};

/** A help desk's declaration, with any of its fields replaced. */
export function desk(fields = {}) {
  return {
    name: "desk",
    kind: "task",
    purpose: "Answer mail",
    autonomy: "publish",
    tools: [
      { name: ["mail.read", "mail.send"], host: "mail.example" },
      { name: "crm.lookup", host: "crm.example" },
    ],
    budget: { steps: 20, tool_calls: 20, duration: "5m" },
    ...fields,
  };
}

export const TO_ACME = {
  tools: ["mail.send"],
  args: { to: { domain: "acme.example" }, body: "any" },
  may_carry: ["mail"],
};

export const READ = { op: "tool:mail.read" };
export const send = (to, more = {}) => ({ op: "tool:mail.send", args: { to, body: "Hello" }, ...more });

export function subjectOf(manifest, more = {}) {
  return readQuestion({ manifest, labels: LABELS, calls: [], ...more }, "the question", HOME).subject;
}

/** What `agent probe --explain` answers, after a trip through JSON. */
export function ask(given) {
  const { subject, question } = readQuestion(JSON.parse(JSON.stringify(given)), "the question", HOME);
  return probe(subject, question, true);
}
