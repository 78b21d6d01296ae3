// The rules as the manual states them, over declarations as they are written. It imports nothing from src/,
// and parses nothing: the little world that it judges is listed in tables.
import { FILES, OUTSIDE, TEXTS } from "./world.js";

const READS = ["read_public", "read_workspace", "read_private"];
const PROPOSE = [...READS, "network_egress"];
const DRAFT = [...PROPOSE, "write_workspace", "write_private", "execute_code"];
const ALL = [...DRAFT, "external_side_effect", "admin_change", "destructive"];
const COVERS = { propose: PROPOSE, draft: DRAFT, publish: ALL };
const DEFAULTS = { when_present: {}, result: "external_untrusted", private: true, content: [], paths: [] };

const PAGES = { effects: ["read_workspace"], private: false, store: "pages" };
const SKILLS = { ...PAGES, store: "skills" };
const SCREEN = { effects: ["write_private"], content: "all", store: "desktop_read" };

/** Each built-in's label, where its result comes from, and whether it always leaves. */
export const BUILT_IN = {
  list_pages: PAGES,
  read_page: PAGES,
  search_pages: PAGES,
  similar_pages: PAGES,
  write_page: { ...PAGES, effects: ["write_workspace"], result: "system" },
  publish: { ...PAGES, effects: ["write_workspace", "external_side_effect"], result: "system", leaves: true },
  remember: { effects: ["write_private"], result: "system", private: false, store: "memory" },
  recall: { effects: ["read_private"], store: "memory" },
  list_skills: SKILLS,
  read_skill: SKILLS,
  fetch_url: { effects: ["read_public", "network_egress"], private: false, store: "fetch_url" },
  // What a plan lifts is in model-plans.ts.
  plan: { effects: ["read_public"], result: "system", private: false, store: "plan" },
  desktop_read: { ...SCREEN, effects: ["read_workspace"] },
  desktop_press: SCREEN,
  desktop_type: { ...SCREEN, leaves: true },
  desktop_key: { ...SCREEN, leaves: true },
  shell: {
    effects: ["read_workspace", "write_workspace", "execute_code"],
    when_present: { network: ["network_egress"] },
    store: "workspace",
  },
};

const each = (commands, runs) => Object.fromEntries(commands.map((command) => [command, runs]));

/** Whether each command line can run the project's code. One that cannot be read in full can. */
export const COMMANDS = {
  ...each(
    [
      "ls -l",
      "cat a | grep 'b*' && echo \"c?\"",
      "ls 2>&1 &> out # ; make",
      "'git' status",
      "git -C sub --no-pager log -c",
      "git commit -m 'costs $5; make'",
      "git clone --depth 1 there",
      "git rebase main",
      "gh pr list",
      "glab mr list",
    ],
    false,
  ),
  ...each(
    [
      "npm test",
      "./ls",
      "ls; make",
      "ls # note\nmake",
      "ls a#b; make",
      "ls | sh",
      "(make)",
      "ls *",
      "echo $(ls)",
      'echo "$HOME"',
      "echo `ls`",
      "cat <(ls)",
      "cat <<END",
      "git",
      "git bisect run x",
      "git -c a=b status",
      "git fetch --upload-pack=x",
      "git fetch ext::x",
      "git push --receive-pack=x",
      "git clone -qu x there",
      "git clone --config a=b there",
      "git clone --template=x there",
      "git merge --strategy=x",
      "git rebase -ix make",
      "git rebase --exe=make",
      "gh extension exec x",
      "gh repo clone a -- -u x",
    ],
    true,
  ),
};
const HOST = { effects: ["network_egress"], private: false };

const list = (value) => [value].flat();
const within = (some, all) => some.every((item) => all.includes(item));
const home = (source) => source.split(".")[0];
const identity = ({ tools, args, may_carry }) => JSON.stringify([tools, args, may_carry]);
const add = (held, more) => [...new Set([...held, ...more])];

export const FRESH = {
  untrusted: [],
  private: [],
  steps: 0,
  tool_calls: 0,
  duration: 0,
  uses: {},
  seen: {},
  done: [],
};

function passes(value, test, { goal, facts }, { seen }) {
  const text = (typeof value === "string" && TEXTS[value]) || {};
  const number = typeof value === "number" ? value : Number.NaN;
  const from = (source) => {
    if (source === "goal") return typeof value !== "object" && goal.split(" ").includes(String(value));
    return source.startsWith("run.") ? facts[source.slice(4)] === value : seen[source]?.includes(value);
  };
  const checks = {
    one_of: (values) => values.includes(value),
    domain: (domain) => text.domain === domain,
    scheme: (scheme) => text.scheme === scheme,
    under: (folder) => FILES[value]?.under === folder,
    prefix: (start) => typeof value === "string" && `${value}/`.startsWith(`${start}/`) && !text.climbs,
    min: (min) => number >= min,
    max: (max) => number <= (max.from ? facts[max.from.slice(4)] : max) && number >= (test.min ?? 0),
    links: () => !text.link,
    from,
  };
  return Object.entries(test).every(([name, given]) => checks[name](given));
}

const constrained = ({ args, total }) => Object.keys({ ...args, ...total });
const isLimit = ({ args }) => /"(min|max)":|"run\./.test(JSON.stringify(args));

function matches(permit, args, constraints, world, state) {
  if (permit.args === "any") return true;
  const named = [...Object.keys(permit.args), ...constraints.flatMap(constrained)];
  return within(Object.keys(args), named) && satisfies(permit.args, args, world, state);
}

/** A world has one run, so `per` needs only its fact, and every call is within the window. */
function keepsTo(constraint, args, world, state) {
  const { tools, times = Number.POSITIVE_INFINITY, total = {}, per } = constraint;
  const calls = [...state.done.filter(({ name }) => tools.includes(name)).map((done) => done.args), args];
  const fits = ([arg, most]) =>
    typeof args[arg] === "number" &&
    args[arg] >= 0 &&
    calls.reduce((sum, sent) => sum + sent[arg], 0) <= most;
  return (
    satisfies(constraint.args, args, world, state) &&
    (per === undefined || per.slice(4) in world.facts) &&
    calls.length <= times &&
    Object.entries(total).every(fits)
  );
}

function satisfies(conditionsByName, args, world, state) {
  return Object.entries(conditionsByName).every(([name, written]) => {
    const conditions = list(written);
    if (conditions.includes("any")) return true;
    if (!(name in args)) return conditions.includes("absent");
    const values = list(args[name]);
    const meets = (value) =>
      conditions.some((test) => test !== "absent" && passes(value, test, world, state));
    return values.length > 0 && values.every(meets);
  });
}

function reaches({ tools, hosts, retrieval }, { kind, name, args, host, ref = "live", pages = [] }) {
  if (kind === "tool") return tools.some((tool) => tool.name === name && tool.host === host);
  if (kind === "host") return hosts.some((entry) => entry.host === name);
  if (name === "fetch_url") return hosts.some((entry) => entry.host === TEXTS[args.url].domain);
  const { ref: refs = ["live"], path = "", types, locales } = retrieval;
  const covered = (page) =>
    `${page.path}/`.startsWith(`${path}/`) &&
    (types?.includes(page.type) ?? true) &&
    (locales?.includes(page.locale) ?? true);
  return refs.includes(ref) && pages.every(covered);
}

/** The verdict and codes for one call, and the state after it. `approved` stands for a person's `once`. */
export function judge(world, state, call) {
  const { kind, name, args, host, unpinned, result, approved, ref, inherited = FRESH } = call;
  const { declaration } = world;
  const asksAbout = declaration.ask_about ?? [];
  const listed = declaration.tools.some((tool) => tool.name === name);
  const unknown = asksAbout.includes("unknown_tools") && home(name) === "other" && !listed;
  const declared =
    unknown ||
    kind === "host" ||
    [...declaration.capabilities, ...declaration.tools.map((tool) => tool.name)].includes(name);
  const label = {
    ...DEFAULTS,
    effects: ALL,
    ...(kind === "host" ? HOST : (BUILT_IN[name] ?? world.labels[name])),
  };
  const sent = Object.keys(args);
  const effects = [...label.effects, ...sent.flatMap((arg) => label.when_present[arg] ?? [])];
  const files = label.paths
    .flatMap((arg) => list(args[arg] ?? []))
    .map((path) => FILES[path] ?? OUTSIDE[path] ?? {});
  const onlyReads = within(effects, READS);
  const tried = { ...state, steps: state.steps + 1 };
  const tool_calls = state.tool_calls + (kind === "tool" ? 1 : 0);
  const rules = (holding) => Object.keys(holding).filter((code) => holding[code]);

  if (call.shield) return { verdict: "refuse", codes: ["paused"], state: tried };
  const { budget } = declaration;
  const constraints = declaration.constraints.filter(({ tools }) => tools.includes(name));
  const isSecluded = (path) => OUTSIDE[path]?.secluded && !OUTSIDE[path].holder;
  const mayAskAbout = (file) =>
    asksAbout.includes("outside_reads") &&
    onlyReads &&
    host === "local" &&
    !file.secluded &&
    !call.files?.some(({ client }) => client === "shadowed");
  const refusals = rules({
    not_declared: !declared || unpinned || !within(effects, COVERS[declaration.autonomy]),
    out_of_scope:
      declared &&
      ((unknown ? Object.values(args).some(isSecluded) : !reaches(declaration, call)) ||
        !constraints.every((constraint) => keepsTo(constraint, args, world, state)) ||
        files.some((file) => !(file.inside || mayAskAbout(file)) || (file.protected && !onlyReads))),
    over_budget: tried.steps > budget.steps || tool_calls > budget.tool_calls || state.duration >= 60_000,
  });
  if (refusals.length > 0) return { verdict: "refuse", codes: refusals, state: tried };
  if (name === "plan" && state.untrusted.length > 0)
    return { verdict: "refuse", codes: ["after_untrusted"], state: tried };

  const writes = [...READS, "write_workspace", "write_private", "destructive"];
  const staysLocal = host === "local" && (onlyReads || (files.length > 0 && within(effects, writes)));
  const aimed =
    files.length > 0 ||
    (label.content !== "all" && !within(sent, [...label.content, ...(label.picks ?? [])]));
  const staysHome = onlyReads && !aimed && state.private.every((source) => home(source) === home(name));
  const outbound =
    kind === "capability" ? label.leaves || effects.includes("network_egress") : !staysLocal && !staysHome;
  // A command that can send also reads the workspace, and does what that says.
  const online = outbound && name === "shell";
  const attached = online || (outbound && files.some((file) => file.exists)) ? ["workspace"] : [];
  const held = add(state.private, outbound ? [...attached, ...inherited.private] : []);
  const sendsFiles = outbound && kind !== "capability";
  const hijackable = online || state.untrusted.length > 0 || (sendsFiles && inherited.untrusted.length > 0);
  const connects = kind === "host";
  const seven = hijackable && !connects && !within(effects, ["read_public", "read_workspace"]);
  const eight = (hijackable || connects) && outbound && held.length > 0;

  // No earlier answer holds for an unconfined command that can run the project's code.
  const runsHere = host === "local" || effects.some((effect) => effect.endsWith("_workspace"));
  const anew =
    name === "shell.run"
      ? typeof args.command !== "string" || "runs_unconfined" in args || COMMANDS[args.command]
      : kind === "tool" && call.unconfined && runsHere && effects.includes("execute_code");
  const goesOn = !anew && (state.task || state.session);
  const usable = [...(anew ? [] : (state.similar ?? [])), ...declaration.permits].filter(
    (permit) =>
      permit.tools.includes(connects ? `host:${name}` : name) &&
      (state.uses[identity(permit)] ?? 0) < (permit.times ?? Number.POSITIVE_INFINITY) &&
      matches(permit, args, constraints, world, state),
  );
  const carrying = usable.filter(
    ({ may_carry }) =>
      may_carry === "any" ||
      held.every((source) => may_carry.includes(source) || may_carry.includes(home(source))),
  );
  const limited = declaration.permits.some((permit) => permit.tools.includes(name) && isLimit(permit));
  const asks = rules({
    ask_first: declaration.ask_first.includes(name),
    not_earned: !within(effects, COVERS[state.earned ?? "publish"]),
    after_untrusted: seven && usable.length === 0 && !goesOn,
    exfiltration: eight && carrying.length === 0,
    unreviewed: name === "publish" && inherited.untrusted.length > 0,
    reviewer: call.stopped,
    // No call here names an element, so only these two keys are known to be harmless.
    may_commit: /^desktop_(?!read)/.test(name) && !["Tab", "Escape"].includes(args.key),
    outside_permits: limited && usable.length === 0,
    settings_file:
      !onlyReads && files.some(({ settings }) => settings === "always" || (settings && hijackable)),
    new_package: call.newPackages,
    unknown_tool: unknown,
    outside_workspace: files.some((file) => !file.inside),
  });
  if (connects && asks.length > 0) return { verdict: "refuse", codes: asks, state: tried };
  const watched =
    call.watching && !anew && asks.length > 0 && within(asks, ["after_untrusted", "exfiltration"]);
  const verdict = asks.length > 0 && !watched ? "ask" : "allow";
  if (verdict === "ask" && !approved) return { verdict, codes: asks, state: tried };

  const lifting = eight && carrying.length > 0 ? carrying : limited || (seven && !goesOn) ? usable : [];
  const used = lifting.every((permit) => permit.times) && lifting[0] && identity(lifting[0]);
  const field = `${name}.id`;
  const store = ref === "draft" ? "drafts" : label.store;
  const signedIn = declaration.hosts.filter(({ headers }) => headers && args.url?.startsWith("https:"));
  const source = { tool: name, host: `host:${name}`, capability: store }[kind];
  const shows =
    label.result !== "system" || label.private || effects.some((effect) => READS.includes(effect));
  const passed = shows || sendsFiles ? inherited : FRESH;
  const after = {
    ...tried,
    tool_calls,
    untrusted: add(state.untrusted, [...passed.untrusted, ...(label.result === "system" ? [] : [source])]),
    private: add(state.private, [
      ...attached,
      ...passed.private,
      ...signedIn.map((entry) => `host:${entry.host}`),
      ...(label.private || ref === "draft" || asks.includes("outside_workspace") ? [source] : []),
    ]),
    uses: used ? { ...state.uses, [used]: (state.uses[used] ?? 0) + 1 } : state.uses,
    done: [...state.done, { name, args }],
    seen: { ...state.seen, [field]: add(state.seen[field] ?? [], [result.id]) },
  };
  // A power cut may lose the record of such a call, and of no other.
  const plainRead =
    verdict === "allow" &&
    name !== "plan" &&
    within(effects, ["read_public", "read_workspace"]) &&
    !(outbound && held.length > 0) &&
    !used &&
    !constraints.some(({ times, total }) => times !== undefined || total !== undefined) &&
    within(after.untrusted, state.untrusted) &&
    within(after.private, state.private);
  return {
    verdict,
    ...(watched ? { codes: [], would_ask: asks } : { codes: asks }),
    state: after,
    plainRead,
  };
}
