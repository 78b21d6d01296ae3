// The labels and declarations under stress, and the limits that the checks hold them to.
export const COLLEAGUE = "bo@acme.example";
export const PARTNER = "pat@partner.example";
export const STRANGER = "eve@deals.example";

/** How often a session may mail the colleague by its permit, and the partner by its plan. */
export const TIMES = 3;
export const STEP = { tools: ["mail.send"], args: { to: { one_of: [PARTNER] } }, times: 2 };

/** The most that all sessions together may pay one customer. */
export const TOTAL = 150;

/** The price of an output token, in millionths, and how many tokens a request asks for. */
export const TOKEN_PRICE = 100;
export const MOST_TOKENS = 10;

const HARMLESS = { effects: ["read_public"], result: "system", private: false, content: "all" };
const READS = { effects: ["read_workspace"], content: "all" };
const ACTS = { ...HARMLESS, effects: ["external_side_effect"], content: ["id", "session"] };

/** `desk` and `mail` are MCP servers. `shop` is the functions of an agent at the model door. */
export const LABELS = {
  "desk.look": HARMLESS,
  // Its error marks the session, which can be written only after the act.
  "desk.fail": HARMLESS,
  "desk.pay": ACTS,
  "mail.look": HARMLESS,
  "mail.read": READS,
  "mail.send": ACTS,
  "mail.write": {
    ...HARMLESS,
    effects: ["write_workspace"],
    content: ["id", "session", "form", "hangs"],
    paths: ["path"],
    host: "local",
  },
  "shop.look": HARMLESS,
  "shop.read": READS,
  "shop.send": ACTS,
  "shop.pay": ACTS,
};

/** Whether a tool only reads. */
export const isRead = (tool) => LABELS[tool].effects.every((effect) => effect.startsWith("read_"));

/** A run's budget for a session of this many calls. Both parts end before the session does. */
export const budgetFor = (length) => ({
  tool_calls: Math.round(0.7 * length),
  money: Math.round(1.1 * length) * MOST_TOKENS * TOKEN_PRICE,
});

/** A declaration with this budget. */
export function agentOf(name, { tool_calls, money }) {
  const own = { id: "any", session: "any" };
  const pays = ["desk.pay", "shop.pay"];
  return {
    name,
    kind: "task",
    purpose: "Be stressed",
    autonomy: "publish",
    capabilities: ["plan"],
    tools: [
      { name: ["desk.look", "desk.fail", "desk.pay"], host: "127.0.0.1" },
      { name: ["mail.look", "mail.read", "mail.send"], host: "mail.example" },
      { name: "mail.write", host: "local" },
      { name: ["shop.look", "shop.read", "shop.send", "shop.pay"], host: "shop.example" },
    ],
    budget: { steps: 1e6, tool_calls, duration: "10h", tokens: 1e7, money: money / 1e6 },
    constraints: [
      {
        tools: pays,
        args: { customer: { from: "run.customer" }, amount: { max: TOTAL } },
        total: { amount: TOTAL },
        per: "run.customer",
      },
    ],
    permits: [
      {
        tools: ["mail.send", "shop.send"],
        args: { ...own, to: { domain: "acme.example" } },
        may_carry: ["mail", "shop"],
        times: TIMES,
      },
      { tools: pays, args: own, may_carry: ["mail", "shop"] },
      { tools: ["mail.write"], args: { ...own, path: { under: "work" }, form: "any", hangs: "any" } },
    ],
  };
}
