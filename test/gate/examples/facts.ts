// Grants, calls and states written out by hand. With no loader behind them, these tests are quick enough to run for
// each mutant of the gate.
import { CAPABILITIES } from "../../../src/core/gate/capabilities.js";
import { decide } from "../../../src/core/gate/decide.js";
import { EFFECTS, UNLABELLED } from "../../../src/core/gate/label.js";
import { freshState } from "../../../src/core/gate/state.js";

export const ANA = { name: "ana", role: "admin", via: "person" };
export const BUDGET = { steps: 10, tool_calls: 10, duration: 1000, tokens: 100, money: 200 };
export const NONE = { untrusted: [], private: [] };
export const HEARD = { untrusted: ["web.read"], private: [] };
export const BOTH = { untrusted: ["web.read"], private: ["crm.read"] };

export const label = (effects, more) => ({
  ...UNLABELLED,
  effects,
  result: "system",
  private: false,
  ...more,
});
export const SEND = label(["external_side_effect"], { content: ["body"] });

/** It holds every capability, and one tool. */
export const grant = ({ label = SEND, host = "mail.example", name = "mail.send", ...more } = {}) => ({
  agent: "helper",
  capabilities: CAPABILITIES,
  tools: { [name]: { label, host } },
  hosts: ["docs.example"],
  delegates: ["scout"],
  effects: EFFECTS,
  retrieval: { refs: ["live", "draft"], path: "/" },
  skills: [],
  workspace: ["/work"],
  ask_first: [],
  budget: BUDGET,
  permits: [],
  lost: [],
  ...more,
});

export const state = (more) => ({ ...freshState(ANA), ...more });
export const spent = (more) => ({ spent: { ...state().spent, ...more } });

const callOf = (kind, name, more) => ({ kind, name, args: {}, files: [], readings: new Map(), ...more });
export const tool = (more) => callOf("tool", "mail.send", { host: "mail.example", ...more });
export const capability = (name, more) => callOf("capability", name, more);
export const host = (name, more) => callOf("host", name, { host: name, ...more });
export const delegate = (name) => callOf("delegate", name);

export const file = (more) => ({
  arg: "path",
  places: ["/work/a"],
  exists: true,
  state: "apart",
  protected: false,
  renamed: false,
  ...more,
});

export const permit = (more) => ({ id: "p", tools: ["mail.send"], args: {}, may_carry: [], ...more });

/** The decision on a call. `granted` and `known` are what differs from the usual grant and from a fresh state. */
export const decided = (call, granted, known, shown) => decide([grant(granted)], state(known), call, shown);

/** The verdict, and then its codes. */
export const said = ({ verdict, codes }) => [verdict, ...codes].join(" ");
export const verdict = (...given) => said(decided(...given));

/** Every way to choose one value for each name. */
export const combinations = (choices) =>
  Object.entries(choices).reduce(
    (made, [name, values]) => made.flatMap((one) => values.map((value) => ({ ...one, [name]: value }))),
    [{}],
  );
