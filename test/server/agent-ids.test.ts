import { rmSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { openGuard } from "../../src/index.js";
import { onBothDatabases } from "../support/databases.js";
import { DECLARATION, guarded } from "../support/guarded.js";
import { served } from "../support/server.js";
import { textOf } from "../support/site.js";

const KEEPS = {
  capabilities: ["remember", "recall"],
  memory: { retention: "1d" },
  permits: [{ tools: ["remember", "recall"], args: "any" }],
};

/** An agent with a memory, a marked session, a card, and two tokens, one of which is also for another agent. */
async function used(url, declaration = {}) {
  const world = await guarded({
    url,
    settings: { database: url },
    declaration: { ...KEEPS, ...declaration },
    files: { "agents/other.yaml": { ...DECLARATION, name: "other" } },
  });
  const server = await served(world);
  const token = (...agents) => server.token("operator", { agents });
  const tokens = { sole: await token("helper"), shared: await token("helper", "other") };
  const opens = async (client, agent = "helper") =>
    (await client(`/api/v1/agents/${agent}/sessions`, {})).status;
  const { session } = (await tokens.shared("/api/v1/agents/helper/sessions", {})).body;
  const { run } = (await tokens.shared(`/api/v1/sessions/${session}/runs`, {})).body;
  await world.call("remember", { text: "The old agent's note" });
  await world.call("web.news");
  const held = await world.call("mail.send", { to: "bob@acme.example" });
  const inherited = async () => ({
    sends: (await world.call("mail.send", { to: "cy@acme.example" })).kind,
    memory: textOf(await world.call("recall")).includes("note"),
    tokens: [await opens(tokens.sole), await opens(tokens.shared), await opens(tokens.shared, "other")],
    run: (await tokens.shared(`/api/v1/runs/${run}/calls`, { tool: "recall" })).body.status,
    session: (await (await token("helper"))(`/api/v1/sessions/${session}/runs`, {})).status,
    fresh: await opens(await token("helper")),
  });
  return { ...world, server, held, inherited };
}

const NOTHING = {
  sends: "done",
  memory: false,
  tokens: [401, 404, 200],
  run: "failed",
  session: 400,
  fresh: 200,
};

onBothDatabases((newUrl) => {
  test("an agent that is only edited keeps all that it has", async () => {
    const { declare, inherited } = await used(await newUrl(), { id: "first" });
    declare({ purpose: "Something else" });
    expect(await inherited()).toEqual({
      sends: "waiting",
      memory: true,
      tokens: [200, 200, 200],
      run: "done",
      session: 200,
      fresh: 200,
    });
  });

  test.each([
    ["first", "second"],
    ["first", undefined],
    [undefined, 2],
  ])(
    "after an agent with the id %s, one of that name with the id %s inherits nothing",
    async (first, second) => {
      const { declare, inherited, answer, held, guard, policy } = await used(await newUrl(), { id: first });
      declare({ id: second });
      await expect(answer(held, "always")).rejects.toThrow(/earlier agent/);
      await answer(held);
      expect((await guard.call({ approval: held.approval })).kind).toBe("refused");
      expect(await inherited()).toEqual(NOTHING);
      expect(policy().agent.grant.permits).toHaveLength(1);
    },
  );

  test("agent remove frees a name that has no id, and deletes a declaration only for a person", async () => {
    const { cli, folder, declare, inherited, ledger, held } = await used(await newUrl());
    expect((await cli(["agent", "remove", "helper"])).stderr).toMatch(/takes a person/);
    rmSync(join(folder, "agents/helper.yaml"));
    const { stdout } = await cli(["agent", "remove", "helper", "--json"]);
    expect(JSON.parse(stdout)).toEqual({ removed: "helper", sessions: 2, memories: 1, credentials: 2 });
    expect((await cli(["agent", "remove", "helper"])).code).toBe(1);
    expect(await ledger.history.latest(1)).toMatchObject([{ action: "agent.removed", subject: "helper" }]);
    declare({});
    expect((await ledger.approval(held.approval)).status).toBe("void");
    expect(await inherited()).toEqual(NOTHING);
  });
});

test("in the library, a later agent of a name has none of its chats, cards or receipts", async () => {
  const { config, home, declare } = await guarded({
    declaration: { ...KEEPS, permits: [], ask_first: ["recall"] },
  });
  const guard = await openGuard({ agent: "helper", config, store: { home } });
  onTestFinished(() => guard.close());
  const chat = { owner: "ann", session: "chat" };
  const run = await guard.start(chat);
  await run.call("recall");
  expect(await guard.waiting("ann")).toHaveLength(1);
  declare({ id: "second" });
  expect(await guard.waiting("ann")).toEqual([]);
  await expect(guard.receipt(run.id)).rejects.toThrow(/no such run/);
  await expect(guard.rejoin(chat)).rejects.toThrow(/no open run/);
  expect((await guard.start(chat)).id).not.toBe(run.id);
});

test("lists call a token good only while it is let in, and name only the agents that it still has", async () => {
  const world = await used(undefined, { id: "first" });
  const browser = await world.server.signedIn("operator");
  const listed = async () =>
    [await world.json(["tokens", "list"]), (await browser("/api/console/tokens")).body].map((list) =>
      list.map(({ status, agents }) => `${status}: ${agents}`).sort(),
    );
  expect(await listed()).toEqual(Array(2).fill(["good: helper", "good: helper,other"]));
  world.declare({ id: "second" });
  expect(await listed()).toEqual(Array(2).fill(["agent_replaced: helper", "good: other"]));
});
