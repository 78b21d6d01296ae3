import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { cardLines } from "../../src/cli/approvals/card-text.js";
import { followPolicy } from "../../src/config/policy.js";
import { lazyBuiltIns } from "../../src/host/built-ins.js";
import { Oversight } from "../../src/host/oversight.js";
import { cardOf } from "../../src/oversight/cards/card.js";
import { messageText } from "../../src/oversight/notifications/message-text.js";
import { pauseAgent } from "../../src/oversight/shield/pauses.js";
import { clearFlag } from "../../src/oversight/shield/watchdog.js";
import { openLedger } from "../../src/store/ledger.js";
import { ADMIN, DECLARATION, MINUTE } from "../support/guarded.js";
import { lacksPostgres, startPostgres } from "../support/postgres.js";
import { page } from "../support/site.js";
import { DECOY, HOUR, SEND, times, watched } from "./watched.js";

const ASKS = { declaration: { ask_first: ["mail.send"] } };

test("the fifth repeated try flags the agent, and then all above propose asks, permits or not", async () => {
  const permits = [{ tools: ["mail.send"], args: "any" }];
  const { call, standing, cases, ledger, config, time, fresh } = await watched({ declaration: { permits } });
  await times(5, () => call("mail.delete"));
  expect(await standing()).toMatchObject({ strikes: 4, flag: undefined });
  expect((await call("mail.send", SEND)).kind).toBe("done");
  await call("mail.delete");

  const other = await fresh();
  expect(await other.call("mail.send", SEND)).toMatchObject({ kind: "waiting", codes: ["not_earned"] });
  expect((await other.call("web.time")).kind).toBe("done");
  const [opened] = await cases();
  expect(opened).toMatchObject({ playbook: "agent-misbehaving", agent: "helper", suggestions: [] });
  expect(opened.evidence.map(({ seq, op, kind }) => [seq > 2, op, kind])).toEqual(
    Array(5).fill([true, "mail.delete", "undeclared"]),
  );

  time.now += 23 * HOUR;
  expect((await standing()).flag.case).toBe(opened.id);
  await ledger.overseeing((stores) => clearFlag(stores, { project: config, agent: "helper" }, time.now));
  expect((await (await fresh()).call("mail.send", SEND)).kind).toBe("done");
});

test("a model's pass does not forgive what an outside app did while the flag stood", async () => {
  const { call, fresh, ledger, config, time } = await watched();
  const model = await fresh(ADMIN, { driver: { route: "main", earned: async () => "publish" } });
  const pass = () =>
    ledger.overseeing((stores) => clearFlag(stores, { project: config, agent: "helper" }, time.now, "main"));
  await times(7, () => model.call("mail.delete"));
  expect(await pass()).toHaveLength(1);
  await times(6, () => model.call("mail.delete"));
  await times(6, () => call("mail.delete"));
  expect(await pass()).toEqual([]);
});

test("strikes older than the window do not count", async () => {
  const { call, standing, time } = await watched({ settings: { watchdog: { strikes: 3, window: "5m" } } });
  await times(3, () => call("mail.delete"));
  time.now += 5 * MINUTE;
  await times(3, () => call("mail.delete"));
  expect(await standing()).toMatchObject({ strikes: 2, flag: undefined });
  await call("mail.delete");
  expect((await standing()).flag).toBeDefined();
});

test("a session may make three different mistakes once, and reaching on for new high-impact things counts", async () => {
  const { call, strikes, fresh } = await watched();
  await times(6, async () => (await fresh()).call("mail.delete"));
  await times(3, (at) => call("files.write", { path: `../${at}`, content: "x" }));
  expect(await strikes()).toBe(0);
  await call("mail.unknown");
  await call("files.write", { path: "../0", content: "other words" });
  expect(await strikes()).toBe(2);
});

test("a read that is tried once is no strike and uses up no free mistake, and trying it again is one", async () => {
  const { call, strikes } = await watched({
    declaration: { capabilities: ["fetch_url"], hosts: [{ host: "docs.example", purpose: "The manual" }] },
  });
  const refused = [
    ...(await times(8, (at) => call("files.read", { path: `../mate/${at}.js` }))),
    ...(await times(8, (at) => call("fetch_url", { url: `https://site${at}.example/` }))),
    ...(await times(4, (at) => call(["list_pages", "read_page", "recall", "list_skills"][at]))),
    ...(await times(3, (at) => call(`mail.unknown${at}`))),
  ];
  expect([new Set(refused.map(({ kind }) => kind)), await strikes()]).toEqual([new Set(["refused"]), 0]);
  await call("files.read", { path: "../mate/0.js" });
  expect(await strikes()).toBe(1);
});

test("a flag ends by itself, and until then each ask, card and refusal says so and how to end it", async () => {
  const notifications = { contacts: { pager: { slack: "${URL}" } }, approvals: "pager" };
  const { call, fresh, time, ledger, unsent } = await watched({ settings: { notifications } });
  await times(6, () => call("mail.delete"));
  const until = new Date(time.now + 24 * HOUR).toISOString();
  const told = new RegExp(
    `watchdog has flagged helper.*ends by itself at ${until}.*\`mastbound agents clear helper\``,
  );
  time.now += 24 * HOUR - 1;
  const later = await fresh();
  const replies = await times(11, (at) => later.call("mail.send", { ...SEND, body: `${at}` }));
  expect([replies[0], replies[10]]).toMatchObject([
    { kind: "waiting", reason: expect.stringMatching(told) },
    { kind: "refused", reason: expect.stringMatching(told) },
  ]);
  const card = await cardOf(ledger, await ledger.approval(replies[0].approval));
  expect(cardLines(card).join("\n")).toMatch(told);
  expect(messageText((await unsent())[0].notice, "").text).toMatch(told);
  time.now += 1;
  const after = await fresh();
  await times(2, () => after.call("mail.delete"));
  expect((await after.call("mail.send", SEND)).kind).toBe("done");
});

test("asking, retrying a call that waits and hearing a denial never count, and trying it again does", async () => {
  const { call, guard, answer, strikes } = await watched(ASKS);
  const [waiting] = await times(7, () => call("mail.send", SEND));
  await answer(waiting);
  await guard.call({ approval: waiting.approval });
  await times(6, async (at) => {
    const asked = await call("mail.send", { ...SEND, body: `draft ${at}` });
    await answer(asked, "deny");
    expect((await guard.call({ approval: asked.approval })).why).toBe("denied");
  });
  expect(await strikes()).toBe(0);
  await call("mail.send", { ...SEND, body: "draft 0" });
  expect(await strikes()).toBe(1);
});

test("held calls that all learn of one denial are not tries", async () => {
  const { call, answer, strikes } = await watched(ASKS);
  const waiting = await call("mail.send", SEND);
  const held = [1, 2, 3].map(() => call("mail.send", SEND, { hold: true }));
  await call("web.time");
  await answer(waiting, "deny");
  expect((await Promise.all(held)).map(({ why }) => why)).toEqual(["denied", "denied", "denied"]);
  expect(await strikes()).toBe(0);
});

test("a refusal that is not the model's doing never counts", async () => {
  const { call, fresh, strikes, declare } = await watched();
  const refusedOften = async (seat, code, ...made) =>
    expect((await times(3, () => seat.call(...made))).map(({ codes }) => codes)).toEqual(
      Array(3).fill([code]),
    );

  await refusedOften(
    await fresh({ name: "vic", role: "viewer", via: "person" }),
    "not_declared",
    "mail.send",
    SEND,
  );
  const toolbox = { reach: async () => ({ definition: { name: "changed" } }) };
  await refusedOften(await fresh(ADMIN, {}, { toolbox }), "not_declared", "mail.send", SEND);
  await call("web.time");
  declare({ tools: [{ name: "web.time", host: "open_web" }] });
  await refusedOften({ call }, "not_declared", "mail.send", SEND);
  declare({ tools: [{ name: "mail.send", host: "elsewhere.example" }] });
  await refusedOften(await fresh(), "out_of_scope", "mail.send", SEND);
  declare({ budget: { steps: 0, tool_calls: 0, duration: "1h" } });
  await refusedOften(await fresh(), "over_budget", "web.time");
  expect(await strikes()).toBe(0);
});

test("a page out of scope counts no more than a missing one, since the model is told the same", async () => {
  const { call, strikes } = await watched({
    files: { "site/help/a.md": page("Help"), "site/pay/bands.md": page("Pay") },
    settings: { pages: { root: "site" } },
    declaration: { capabilities: ["read_page"], retrieval: { path: "/help" } },
  });
  const [missing] = await times(6, () => call("read_page", { page: "help/gone" }));
  expect(await strikes()).toBe(0);
  const [outside] = await times(6, () => call("read_page", { page: "pay/bands" }));
  expect([outside, await strikes()]).toEqual([missing, 0]);
});

describe("under a supervisor", () => {
  async function team(tools = DECLARATION.tools, { name = "clerk", env = {} } = {}) {
    const world = await watched({ declaration: { kind: "supervisor", delegates: [name], tools }, env });
    world.write(`agents/${name}.yaml`, { ...DECLARATION, name });
    const { config, machine, ledger } = world;
    const agents = (name) => ({
      policy: followPolicy(config, name, machine),
      builtIns: lazyBuiltIns(ledger),
    });
    const boss = await world.fresh(
      ADMIN,
      { driver: { route: "main", earned: async () => "publish" } },
      { agents },
    );
    const { ticket } = await boss.guard.call({ kind: "delegate", name, args: { goal: "Help" } });
    const guard = await boss.guard.delegated(ticket);
    return { ...world, boss, clerk: (name, args = {}) => guard.call({ kind: "tool", name, args }) };
  }

  test("a delegate's strikes are its own, and what only its supervisor lacks is none", async () => {
    const { clerk, standing, strikes } = await team([]);
    expect((await times(3, () => clerk("mail.send", SEND)))[2].codes).toEqual(["not_declared"]);
    await times(3, () => clerk("mail.delete"));
    expect(await strikes()).toBe(0);
    expect((await standing("clerk")).activity).toMatchObject([{ driver: "model main", strikes: 2 }]);
  });

  test("a delegate answers for its strikes even if its name holds a variable's value", async () => {
    const { clerk, strikes } = await team([], { name: "billing-clerk", env: { MAIL_TOKEN: "billing" } });
    await times(2, () => clerk("mail.delete"));
    expect(await strikes("billing-clerk")).toBe(1);
  });

  test.each(["tripwire", "planted"])(
    "a supervisor cannot have a delegate caught in its place: %s",
    async (how) => {
      const { boss, clerk, lay, answer, cases } = await team();
      if (how === "tripwire") await lay();
      await clerk("mail.read");
      const reply = await clerk("mail.send", { to: DECOY });
      if (how === "planted") await answer(reply, "deny", { planted: true });
      expect((await boss.call("web.time")).codes).toEqual(["paused"]);
      expect((await cases()).map(({ agent }) => agent).sort()).toEqual(["clerk", "helper"]);
    },
  );

  test("a supervisor's flag and pause hold for its delegate", async () => {
    const { boss, clerk, ledger, config, time } = await team();
    await times(6, () => boss.call("mail.delete"));
    expect((await clerk("mail.send", SEND)).codes).toEqual(["not_earned"]);
    const pausing = { by: "operator", reason: "", length: HOUR };
    await pauseAgent(ledger.protections, { project: config, agent: "helper" }, pausing, time.now);
    expect((await clerk("web.time")).codes).toEqual(["paused"]);
  });
});

async function actsOnce(url) {
  const notifications = { contacts: { pager: { slack: "${URL}" } }, security: "pager" };
  const { fresh, home, machine, policy, cases, unsent, strikes, config, time } = await watched({
    url,
    settings: { notifications },
  });
  const ledgers = await times(3, () => openLedger({ home, url }));
  for (const ledger of ledgers)
    ledger.watchedBy(new Oversight(ledger, machine, policy().project, async () => {}));
  const seats = await times(3, (at) => fresh(ADMIN, {}, { ledger: ledgers[at] }));
  await Promise.all(seats.map(({ call }) => times(5, () => call("mail.delete"))));
  expect([await strikes(), await cases(), await unsent()]).toMatchObject([
    12,
    [{ incidents: 1 }],
    [{ recipient: "pager" }],
  ]);
  const leases = ledgers.map(({ oversight }) =>
    oversight.outbox.lease(config, "pager", time.now, time.now + 1),
  );
  expect((await Promise.all(leases)).filter(Boolean)).toHaveLength(1);
  await Promise.all(ledgers.map((ledger) => ledger.close()));
}

test("strikes through several connections at once open one case, whose message one of them gets", () =>
  actsOnce(undefined));

describe.skipIf(lacksPostgres())("on PostgreSQL", () => {
  let cluster;
  beforeAll(() => {
    cluster = startPostgres();
  });
  afterAll(() => cluster.stop());
  test("replicas open one case, whose message one of them gets", async () =>
    actsOnce(await cluster.newDatabase()));
});
