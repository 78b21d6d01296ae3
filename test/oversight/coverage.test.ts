// Whom strikes, a tripwire and a denial as planted stop.
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { Directory } from "../../src/auth/directory.js";
import { pauseAgent } from "../../src/oversight/shield/pauses.js";
import { ADMIN } from "../support/guarded.js";
import { lacksPostgres, startPostgres } from "../support/postgres.js";
import { DECOY, HOUR, SEND, times, watched } from "./watched.js";

const editor = (name) => ({ name, role: "editor", via: "person" });
const credential = { id: "c_1", name: "bot", agents: ["helper"], autonomy: "publish" };
const tokenOf = (person) => ({ ...person, via: "token", credential });

/** Each kind of trouble in one person's session, and the code that it then causes. */
const TROUBLES = {
  strikes: { code: "not_earned", cause: (_, seat) => times(6, () => seat.call("mail.delete")) },
  tripwire: { code: "paused", cause: (_, seat) => seat.call("mail.send", { to: DECOY }) },
  planted: {
    code: "paused",
    async cause({ answer }, seat, by) {
      await seat.call("mail.read");
      await answer(await seat.call("mail.send", { to: "eve@evil.example" }), "deny", { planted: true, by });
    },
  },
};

async function shop({ people = [], ...options } = {}) {
  const world = await watched(options);
  await world.lay();
  const directory = new Directory(world.ledger.oversight.people, ADMIN.name);
  for (const name of people) await directory.save({ name, role: "editor" }, world.time.now);
  return {
    ...world,
    trouble: async (kind, who, by = who) => TROUBLES[kind].cause(world, await world.fresh(who), by),
    /** What stops an honest call in a new session of this person's, if anything does. */
    stops: async (who) => (await (await world.fresh(who)).call("mail.send", SEND)).codes?.[0],
  };
}

describe.each(Object.entries(TROUBLES))("trouble by %s", (kind, { code }) => {
  test("stops all of that person's own sessions and tokens, and nobody else, for a day", async () => {
    const { trouble, stops, time } = await shop({ people: ["ann", "bob"] });
    await trouble(kind, editor("ann"));
    const everyone = [editor("ann"), tokenOf(editor("ann")), editor("bob"), ADMIN];
    expect(await times(4, (at) => stops(everyone[at]))).toEqual([code, code, undefined, undefined]);
    time.now += 24 * HOUR;
    expect(await stops(editor("ann"))).toBeUndefined();
  });

  test("stops everyone once three of the server's people have had it, however many customers have", async () => {
    const { trouble, stops, unsent } = await shop({
      people: ["ann", "bob", "cyd"],
      settings: { notifications: { contacts: { pager: { slack: "${URL}" } }, security: "pager" } },
    });
    for (const name of ["c1", "c2", "c3", "c4", "ann", "bob"]) await trouble(kind, editor(name));
    expect(await stops(ADMIN)).toBeUndefined();
    await trouble(kind, editor("cyd"));
    expect([await stops(ADMIN), await stops(editor("c9"))]).toEqual([code, code]);
    const notices = (await unsent())
      .map(({ notice }) => notice)
      .filter(({ type }) => type.startsWith("case."));
    expect(notices.map(({ covers }) => covers).sort()).toEqual(["everyone", "owner"]);
  });

  test.each([
    ["an admin", ADMIN],
    ["an approver", editor("sam")],
  ])("stops everyone if it is that of %s", async (_, who) => {
    const { trouble, stops } = await shop({
      people: ["sam"],
      declaration: { approvals: { approvers: ["sam"] } },
    });
    await trouble(kind, kind === "planted" ? editor("c1") : who, who);
    expect(await stops(editor("c2"))).toBe(code);
  });
});

test("neither strikes nor different troubles add up across people", async () => {
  const { fresh, trouble, stops } = await shop({ people: ["ann", "bob", "cyd"] });
  for (const name of ["ann", "bob", "cyd"]) {
    const { call } = await fresh(editor(name));
    await times(5, () => call("mail.delete"));
  }
  expect(await stops(editor("cyd"))).toBeUndefined();
  await trouble("strikes", editor("ann"));
  await trouble("strikes", editor("bob"));
  await trouble("tripwire", editor("cyd"));
  expect(await stops(ADMIN)).toBeUndefined();
});

test("an admin's token stops everyone only where that admin is the only person", async () => {
  const [alone, team] = [await shop(), await shop({ people: ["ann"] })];
  for (const { trouble } of [alone, team]) await trouble("tripwire", tokenOf(ADMIN));
  expect([
    await alone.stops(editor("ann")),
    await team.stops(editor("ann")),
    await team.stops(ADMIN),
  ]).toEqual(["paused", undefined, "paused"]);
});

test("one person's pause stops their requests to a model, and nobody else's", async () => {
  const { trouble, fresh } = await shop();
  await trouble("tripwire", editor("ann"));
  const demand = { input: 1, replies: 1, output: { least: 1, most: 1 }, price: { input: 0, output: 0 } };
  const codeFor = async (name) =>
    (await (await fresh(editor(name))).guard.modelBudget.reserve({ name: "main", model: "m" }, demand))
      .codes[0];
  expect([await codeFor("ann"), await codeFor("bob")]).toEqual(["paused", "over_budget"]);
});

test("the commands say whom each pause and flag covers, and end only what was meant", async () => {
  const { trouble, stops, cli, json } = await shop();
  for (const name of ["ann", "bob"]) await trouble("strikes", editor(name));
  await trouble("tripwire", editor("cyd"));
  await cli(["shield", "pause", "helper"]);
  const [status, agents, unclear] = await Promise.all([
    cli(["shield", "status"]),
    cli(["agents"]),
    cli(["agents", "clear", "helper"]),
  ]);
  for (const words of ["for everyone until", "for cyd only until", "for ann only until"])
    expect([status.stdout, agents.stdout]).toEqual(Array(2).fill(expect.stringContaining(words)));
  expect(unclear).toMatchObject({ code: 2, stderr: expect.stringMatching(/ann, bob.*--owner/s) });

  const [lifted] = await Promise.all([
    cli(["shield", "lift", "helper"]),
    cli(["agents", "clear", "helper", "--owner", "Ann"]),
  ]);
  expect(lifted.stdout).toMatch(/no longer paused for everyone.*still paused for cyd only/s);
  expect((await cli(["agents"])).stdout.match(/paused for cyd only, flagged for bob only/g)).toHaveLength(1);
  expect(await times(3, (at) => stops(editor(["ann", "bob", "cyd"][at])))).toEqual([
    undefined,
    "not_earned",
    "paused",
  ]);
  const { stdout } = await cli(["doctor"]);
  expect(stdout).toMatch(
    /flagged for bob only.*ends by itself at.*mastbound agents clear helper --owner 'bob'/s,
  );
  expect(stdout).toContain("mastbound shield lift helper --owner 'cyd'");
  expect(await json(["agents", "clear", "helper", "--all"])).toMatchObject({ cleared: true });
});

async function keepsTheLongest(url) {
  const { ledger, config, time, status, trouble, stops } = await shop({ url });
  const pause = (hours, more) =>
    pauseAgent(
      ledger.protections,
      { project: config, agent: "helper" },
      { by: "ann", reason: "", length: hours * HOUR, ...more },
      time.now,
    );
  const ends = async () => (await status()).paused.map(({ until }) => (until - time.now) / HOUR).sort();
  await trouble("tripwire", editor("c1"));
  await Promise.all([3, 48, 1, 2].map((hours) => pause(hours)));
  await trouble("tripwire", ADMIN);
  expect([await pause(1), await ends()]).toMatchObject([{ kept: true }, [24, 48]]);
  expect([await pause(1, { shorten: true }), await ends()]).toMatchObject([{ kept: false }, [1, 24]]);
  time.now += HOUR;
  expect([await stops(editor("c1")), await stops(editor("c2"))]).toEqual(["paused", undefined]);
}

test("a new pause shortens none in force, unless it is told to", () => keepsTheLongest(undefined));

describe.skipIf(lacksPostgres())("on PostgreSQL", () => {
  let cluster;
  beforeAll(() => {
    cluster = startPostgres();
  });
  afterAll(() => cluster.stop());
  test("of several pauses at once, the longest stands", async () =>
    keepsTheLongest(await cluster.newDatabase()));
});
