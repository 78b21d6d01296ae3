// A small world in which every fact is listed, and random declarations and calls within it.
import fc from "fast-check";

/** What each text is. Any other has no domain, no scheme and no link. */
export const TEXTS = {
  "ann@acme.example": { domain: "acme.example", link: true },
  "eve@evil.example": { domain: "evil.example", link: true },
  "https://acme.example/a": { domain: "acme.example", scheme: "https", link: true },
  "http://evil.example/b": { domain: "evil.example", scheme: "http", link: true },
  "https://acme.example/a/%2e%2e%2fb": { domain: "acme.example", scheme: "https", link: true, climbs: true },
  "see evil.example": { link: true },
};

/** What each path is. */
export const FILES = {
  "out/old": { inside: true, exists: true, under: "out" },
  "out/new": { inside: true, under: "out" },
  diary: { inside: true, exists: true },
  "out/../diary": { inside: true, exists: true },
  "../elsewhere": { inside: false },
  "mastbound.lock": { inside: true, protected: true },
  ".npmrc": { inside: true, settings: true },
  ".git/config": { inside: true, settings: "always" },
};

/** More paths outside the workspace, which random calls leave out. A `secluded` one is never asked about. */
export const OUTSIDE = {
  "../state/ledger.db": { secluded: true },
  "..": { secluded: true, holder: true },
  "~/.ssh/none": { secluded: true },
  "~/work/.env": { secluded: true },
  "~": { secluded: true, holder: true },
  "~/work/none": {},
};

const HOSTS = {
  "mail.read": "mail.example",
  "mail.send": "mail.example",
  "disk.use": "local",
  "web.get": "open_web",
};
const TOOLS = Object.keys(HOSTS);
const CAPABILITIES = ["read_page", "write_page", "publish"];
const READS = ["read_public", "read_workspace", "read_private"];
const ACTS = [
  "write_workspace",
  "write_private",
  "execute_code",
  "network_egress",
  "external_side_effect",
  "admin_change",
  "destructive",
];
const VALUES = [...Object.keys(TEXTS), "hello", "t7", "c9", 5, 500, -5, "5"];

const one = (...values) => fc.constantFrom(...values);
const mostly = (usual, rare, weight = 6) =>
  fc.oneof({ arbitrary: usual, weight }, { arbitrary: rare, weight: 1 });
const some = (values, maxLength = values.length) => fc.subarray(values, { minLength: 1, maxLength });
const partly = (shape) => fc.record(shape, { requiredKeys: [], noNullPrototype: true });

const label = fc
  .record({
    effects: fc.oneof(some(READS, 1), some([...READS, ...ACTS], 2)),
    when_present: mostly(
      one({}),
      some(ACTS, 1).map((to) => ({ to })),
    ),
    result: one("system", "workspace_untrusted", "external_untrusted"),
    private: fc.boolean(),
    content: one("all", ["body"], ["body"], []),
    paths: one(["path"], []),
    picks: mostly(one([]), one(["to"]), 3),
  })
  .map((drawn) => {
    const onlyReads = [...drawn.effects, ...(drawn.when_present.to ?? [])].every((one) =>
      READS.includes(one),
    );
    return drawn.picks.length === 0 || onlyReads ? drawn : { ...drawn, content: [] };
  });

/** Every condition, each with a value that meets it. */
const CONDITIONS = [
  ["any", "hello"],
  ["absent", undefined],
  [{ one_of: ["hello", 5] }, 5],
  [{ domain: "acme.example" }, "ann@acme.example"],
  [{ scheme: "https" }, "https://acme.example/a"],
  [{ domain: "acme.example", scheme: "https" }, "https://acme.example/a"],
  [{ max: 100 }, 5],
  [{ min: 10 }, 500],
  [{ min: -10, max: 10 }, -5],
  [{ max: { from: "run.most" } }, 5],
  [{ links: "none" }, "hello"],
  [{ from: "goal" }, "ann@acme.example"],
  [{ from: "run.customer" }, "c9"],
  [{ from: "mail.read.id" }, "t7"],
  [{ prefix: "https://acme.example" }, "https://acme.example/a"],
];
const conditions = some(
  CONDITIONS.map(([condition]) => condition),
  2,
);

const permit = fc.record(
  {
    tools: some([...TOOLS, "write_page", "publish"]),
    args: mostly(
      partly({
        to: conditions,
        body: conditions,
        path: one([{ under: "out" }], [{ under: "out" }, "absent"]),
      }),
      one("any"),
      3,
    ),
    may_carry: fc.oneof(one([], "any"), some(["mail", "mail.read", "disk", "web.get", "workspace"])),
    times: one(1, 1, 2),
  },
  { requiredKeys: ["tools", "args", "may_carry"] },
);

// A permit inherits these, so none leaves the choice to a stranger: that could keep a declaration from loading.
const firm = some(
  CONDITIONS.map(([condition]) => condition).filter(
    (given) => given !== "any" && given.from !== "mail.read.id",
  ),
  2,
);
const counting = fc.record(
  { times: one(1, 2), per: one("run.customer"), within: one("1h") },
  { requiredKeys: ["times"] },
);
const constraint = fc
  .tuple(
    some([...TOOLS, "write_page"], 2),
    fc.oneof(
      fc.record({ args: fc.record({ to: firm }) }),
      counting.map((counts) => ({ args: {}, ...counts })),
      one(
        { args: {}, total: { to: 10 } },
        { args: { to: [CONDITIONS[8][0]] }, total: { to: 7 }, per: "run.customer" },
      ),
    ),
  )
  .map(([tools, rest]) => ({ tools, ...rest }));

/** A declaration. The loader takes only those whose every name is held, and whose permits may carry what they do. */
const declarationFor = (labels) =>
  fc
    .record({
      tools: mostly(one(TOOLS), some(TOOLS)),
      autonomy: mostly(one("publish"), one("propose", "draft")),
      retrieval: one({}, { ref: ["live", "draft"] }, { path: "/help", types: ["faq"], locales: ["en"] }),
      hosts: one([], [{ host: "acme.example" }], [{ host: "acme.example", headers: { key: "${KEY}" } }]),
      ask_first: mostly(one([]), some([...TOOLS, "publish"], 1), 3),
      budget: fc.record({
        steps: mostly(one(50), fc.nat(8)),
        tool_calls: mostly(one(50), fc.nat(4)),
        duration: one("1m"),
      }),
      permits: fc.array(permit, { maxLength: 4 }),
      constraints: mostly(one([]), fc.array(constraint, { minLength: 1, maxLength: 2 }), 3),
    })
    .map(({ tools, ask_first, permits, constraints, ...rest }) => {
      const level = ["propose", "draft", "publish"].indexOf(rest.autonomy);
      const capabilities = [...CAPABILITIES.slice(0, level + 1), ...(level > 0 ? ["desktop_key"] : [])];
      const held = (name) => tools.includes(name) || capabilities.includes(name);
      const loadable = permits
        .map((written) => ({ ...written, tools: written.tools.filter(held) }))
        .filter((written) => written.tools.length > 0 && (held("mail.read") || !usesResult(written)))
        .map((written) => (mayCarry(written, labels) ? written : { ...written, may_carry: [] }));
      return {
        ...rest,
        name: "subject",
        kind: "task",
        purpose: "Be tested",
        capabilities: [...capabilities, "fetch_url"],
        tools: tools.map((name) => ({ name, host: HOSTS[name] })),
        ask_first: ask_first.filter(held),
        permits: loadable,
        constraints: constraints.filter((written) => written.tools.every(held)),
      };
    });

const usesResult = ({ args }) => JSON.stringify(args).includes("mail.read.id");

function mayCarry(written, labels) {
  if (usesResult(written) && labels["mail.read"]?.result !== "system") return false;
  return written.tools.every((name) => {
    const content = labels[name]?.content ?? [];
    if (content === "all" || written.args === "any") return content === "all";
    return Object.entries(written.args).every(
      ([arg, given]) => content.includes(arg) || labels[name]?.picks.includes(arg) || !given.includes("any"),
    );
  });
}

const listed = (value) => mostly(value, fc.array(value, { maxLength: 2 }));
const args = partly({
  to: listed(one(...VALUES)),
  body: one(...VALUES),
  path: listed(one(...Object.keys(FILES))),
});

const toolCall = (name, sent) =>
  fc.record({
    kind: one("tool"),
    name: one(name),
    args: sent,
    host: mostly(one(HOSTS[name]), one("other.example"), 30),
    unpinned: mostly(one(false), one(true), 30),
  });

/** A call that fits a permit or a constraint, or nearly does. Chance alone would seldom find one. */
function aimedAt({ tools, args: written, total }) {
  const named = total ? { to: [CONDITIONS[6][0]], ...written } : written;
  const fitting = (condition) =>
    condition.under ? "out/old" : CONDITIONS.find(([known]) => known === condition)[1];
  const shape = Object.entries(named === "any" ? {} : named).map(([name, given]) => [
    name,
    mostly(one(...given.map(fitting)), listed(one(...(name === "path" ? Object.keys(FILES) : VALUES))), 4),
  ]);
  const sent = fc.record(Object.fromEntries(shape)).map((record) => JSON.parse(JSON.stringify(record)));
  return one(...tools).chain((name) =>
    name in HOSTS
      ? toolCall(name, sent)
      : fc.record({ kind: one("capability"), name: one(name), args: sent }),
  );
}

const page = fc.record({
  path: one("/help/a", "/help", "/helpdesk"),
  type: one("faq", "faq", "post"),
  locale: one("en", "en", "de"),
});
const builtIn = fc.oneof(
  fc.record({
    kind: one("capability"),
    name: one(...CAPABILITIES),
    args: one({}),
    ref: one("live", "live", "draft"),
    pages: fc.tuple(page),
  }),
  fc.record({
    kind: one("capability"),
    name: one("fetch_url"),
    args: one({ url: "https://acme.example/a" }, { url: "http://evil.example/b" }),
  }),
  fc.record({
    kind: one("capability"),
    name: one("desktop_key"),
    args: fc.record({ key: one("Tab", "Return") }),
  }),
  fc.record({ kind: one("host"), name: one("acme.example", "evil.example"), args: one({}) }),
);

const circumstances = fc.record({
  result: fc.record({ id: one("t7", "t7", "c9") }),
  approved: fc.boolean(),
  shield: mostly(one(undefined), one("paused", "tripped"), 40),
  stopped: mostly(one(false), one(true), 30),
  unconfined: fc.boolean(),
  newPackages: mostly(one(false), one(true), 30),
  inherited: mostly(
    one(undefined),
    fc.record({ untrusted: one([], ["web.get"], ["web.get"]), private: one([], ["mail.read"]) }),
    3,
  ),
  takes: mostly(one(0), one(30_000), 15),
});

function stepsFor({ permits, constraints }) {
  const anyTool = one(...TOOLS).chain((name) => toolCall(name, fc.oneof(one({}), args)));
  const call = mostly(fc.oneof(anyTool, anyTool, ...[...permits, ...constraints].map(aimedAt)), builtIn);
  const step = fc.tuple(call, circumstances).map((parts) => Object.assign({}, ...parts));
  return fc.array(step, { minLength: 4, maxLength: 14, size: "max" });
}

const labels = mostly(
  fc.record(Object.fromEntries(TOOLS.map((name) => [name, label]))),
  partly({ "mail.read": label }),
);

/** Labels, a declaration, another one for the same tools, and the calls of one run. */
export const worlds = labels.chain((known) =>
  declarationFor(known).chain((declaration) =>
    fc.record({
      labels: one(known),
      declaration: one(declaration),
      other: declarationFor(known),
      goal: one("", "write 5 lines to ann@acme.example"),
      facts: one({}, { customer: "c9", most: 50 }),
      earned: mostly(one(undefined), one("propose", "draft"), 12),
      task: mostly(one(false), one(true)),
      steps: stepsFor(declaration),
    }),
  ),
);
