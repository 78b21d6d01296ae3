import { readdirSync } from "node:fs";
import { join } from "node:path";
import { Kysely, sql } from "kysely";
import { expect, onTestFinished, test } from "vitest";
import { identitiesOf } from "../../src/auth/people.js";
import { ensureHome } from "../../src/config/machine.js";
import { mayAnswer } from "../../src/core/approvals/answer.js";
import { sha256 } from "../../src/core/base/digest.js";
import { localAdministration } from "../../src/host/administration.js";
import { answerAsLocalPerson } from "../../src/host/approvals.js";
import { openGuard } from "../../src/index.js";
import { backendAt, openLedger } from "../../src/store/ledger.js";
import { onBothDatabases } from "../support/databases.js";
import { all, guarded } from "../support/guarded.js";
import { CHECKOUT, project } from "../support/project.js";
import { served } from "../support/server.js";
import { textOf } from "../support/site.js";

const KEEPS = {
  capabilities: ["remember", "recall"],
  memory: { retention: "1d" },
  ask_first: ["mail.send"],
  permits: [{ tools: ["remember", "recall"], args: "any" }],
};
const HELPER = { agents: ["helper"] };

async function team(url, declaration = {}) {
  const world = await guarded({ url, declaration: { ...KEEPS, ...declaration } });
  const { directory } = identitiesOf(world.ledger, world.machine, world.config);
  return {
    ...world,
    directory,
    add: (name) => directory.save({ name, role: "editor" }, world.time.now),
    remove: (name) => localAdministration(world.ledger, world.machine).removePerson(name),
    as: async (name) => world.seat({ starter: await directory.starter(name) }).call,
  };
}

/** A ledger in the format of 0.1.0, with these rows. */
async function released(place, rows) {
  const db = new Kysely({ dialect: (await backendAt(place)).dialect });
  const folder = join(CHECKOUT, "src/store/migrations");
  for (const file of readdirSync(folder).sort().slice(0, 11))
    await Object.values(await import(join(folder, file)))[0](db.schema);
  await sql`create table migrations (version integer primary key)`.execute(db);
  for (const [table, values] of Object.entries({ migrations: { version: 11 }, ...rows }))
    await db.insertInto(table).values(values).execute();
  await db.destroy();
}

onBothDatabases((newUrl) => {
  test("removing a person voids their calls, waiting or approved, and ends their runs, and nobody else's", async () => {
    const { add, remove, as, answer, ledger } = await team(await newUrl());
    await Promise.all([add("ann"), add("bob")]);
    const [ann, bob] = [await as("ann"), await as("bob")];
    const held = [await ann("mail.send"), await ann("mail.send", { body: "2" }), await bob("mail.send")];
    await answer(held[1]);
    await remove("ANN");
    const statuses = await Promise.all(
      held.map(async ({ approval }) => (await ledger.approval(approval)).status),
    );
    expect(statuses).toEqual(["void", "void", "pending"]);
    expect((await all(ledger.runs())).filter((run) => run.ended_at === null)).toMatchObject([
      { owner: "bob" },
    ]);
    expect(await ledger.sessions("open")).toMatchObject([{ owner: "bob" }]);
  });

  test("each later holder of a name has no memory of the one before, nor a card that named them", async () => {
    const { add, remove, as, call, ledger, directory } = await team(await newUrl(), {
      approvals: { approvers: ["ANN"] },
    });
    const cards = [];
    for (const name of ["ann", "Ann", "ann"]) {
      await add(name);
      const ann = await as(name);
      expect(textOf(await ann("recall"))).not.toContain("salary");
      await ann("remember", { text: "My salary" });
      expect(textOf(await ann("recall"))).toContain("salary");
      cards.push(await ledger.approval((await call("mail.send", { body: String(cards.length) })).approval));
      const starter = await directory.starter(name);
      expect(cards.filter((card) => mayAnswer(card, starter))).toEqual([cards.at(-1)]);
      await remove(name);
    }
  });

  test("names that differ only in case are one person, even if they are added at once", async () => {
    const { add, directory } = await team(await newUrl());
    await Promise.all(["émile", "Émile", "E\u0301MILE", "OPERATOR"].map((name) => add(name).catch(() => {})));
    expect((await directory.all()).map(({ role }) => role)).toEqual(["admin", "editor"]);
  });

  test("of what 0.1.0 stored, two names that differ in case stay two people, and a removed one's name is not inherited", async () => {
    const { home, machine } = project({});
    ensureHome(home);
    const place = { home, url: await newUrl() };
    const scope = JSON.stringify({ name: "t", agents: ["helper"], autonomy: "propose" });
    const token = { kind: "token", project: "p", created_at: 1, expires_at: 100, scope };
    await released(place, {
      people: [
        { name: "Ann", role: "viewer", created_at: 1 },
        { name: "ann", role: "editor", created_at: 2 },
      ],
      credentials: ["Ann", "ann", "cy"].map((person) => ({
        ...token,
        id: person,
        digest: sha256(person),
        person,
      })),
    });
    const ledger = await openLedger(place);
    onTestFinished(() => ledger.close());
    const { directory, credentials } = identitiesOf(ledger, machine, "p");
    const roleOf = async (secret) => (await credentials.bearerOf(secret, 5))?.starter.role;
    expect([await roleOf("Ann"), await roleOf("ann")]).toEqual(["viewer", "editor"]);
    await expect(directory.save({ name: "ANN", role: "admin" }, 5)).rejects.toThrow(/could be/);
    await directory.save({ name: "cy", role: "editor" }, 5);
    await directory.remove("Ann", 5);
    expect([await roleOf("Ann"), await roleOf("ann"), await roleOf("cy")]).toEqual([
      undefined,
      "editor",
      undefined,
    ]);
  });

  test("answers of always that come at once, in two processes' ledgers, lose no permit", async () => {
    const url = await newUrl();
    const world = await guarded({ url });
    const other = await openLedger({ home: world.home, url });
    onTestFinished(() => other.close());
    const held = [];
    for (const name of "abcdef") {
      const { call } = world.seat({ starter: { name, role: "editor", via: "person" } });
      await call("web.news");
      held.push(
        await world.ledger.approval((await call("mail.send", { to: `${name}@acme.example` })).approval),
      );
    }
    await Promise.all(
      held.map(({ id, ask }, at) =>
        answerAsLocalPerson(at % 2 ? other : world.ledger, world.machine, {
          id,
          seal: ask.seal,
          answer: "always",
        }),
      ),
    );
    expect(world.policy().agent.grant.permits).toHaveLength(6);
  });
});

test("a namesake sees none of the first one's runs, sessions, cards or tokens, and sees their own", async () => {
  const world = await team(undefined, { ask_first: ["recall"], permits: [] });
  const server = await served(world);
  const work = async () => {
    const token = await server.token("ann", HELPER, "editor");
    const { session } = (await token("/api/v1/agents/helper/sessions", {})).body;
    const { run } = (await token(`/api/v1/sessions/${session}/runs`, {})).body;
    const { approval } = (await token(`/api/v1/runs/${run}/calls`, { tool: "recall" })).body;
    return { token, session, run, approval };
  };
  const first = await work();
  await (await server.signedIn("operator"))("/api/console/people/remove", { name: "ann" });
  const second = await work();
  const ann = await server.signedIn("ann");
  const lists = ["runs", "sessions", "approvals", "tokens"].map((list) => ann(`/api/console/${list}`));
  const listed = JSON.stringify((await Promise.all(lists)).map(({ body }) => body));
  const ids = ({ token, session, run, approval }) => [token.id, session, run, approval];
  expect([...ids(first), ...ids(second)].filter((id) => listed.includes(id))).toEqual(ids(second));
  for (const path of [`runs/${first.run}`, `chats/${first.session}`, `approvals/${first.approval}`])
    expect((await ann(`/api/console/${path}`)).status).toBe(404);
  expect((await second.token(`/api/v1/sessions/${first.session}/runs`, {})).status).toBe(404);
});

test("in the library, a name is the server's person of that name, and an approver's name has no case", async () => {
  const { add, remove, config, home, ledger } = await team(undefined, { approvals: { approvers: ["Sam"] } });
  const guard = await openGuard({ agent: "helper", config, store: { home } });
  onTestFinished(() => guard.close());
  const start = (owner) => guard.start({ owner, session: "chat", history: "empty" });
  const recalled = async (owner) => (await (await start(owner)).call("recall")).text.includes("salary");
  await add("ann");
  await (await start("ann")).call("remember", { text: "My salary" });
  expect(await recalled("ANN")).toBe(true);
  await remove("ann");
  expect(await recalled("ann")).toBe(false);
  await (await start("ann")).call("remember", { text: "My salary" });
  await add("ann");
  expect(await recalled("ann")).toBe(false);
  expect(await ledger.memories.list({}, Date.now())).toHaveLength(2);

  const agent = { name: "a", kind: "task", purpose: "Pay", autonomy: "publish", ask_first: ["pay.out"] };
  const budget = { steps: 5, tool_calls: 5, duration: "1m" };
  const shop = await openGuard({
    store: "memory",
    agent: { ...agent, budget, approvals: { approvers: ["Sam"] } },
  });
  onTestFinished(() => shop.close());
  await shop.wrap({ name: "pay.out", effects: ["external_side_effect"] }, () => {})(
    await shop.start({ owner: "c" }),
    {},
  );
  expect([(await shop.waiting("sam")).length, (await shop.waiting("c")).length]).toEqual([1, 0]);
});
