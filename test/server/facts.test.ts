import { beforeAll, expect, test } from "vitest";
import { DECLARATION, SETTINGS } from "../support/guarded.js";
import { afterTheseTests, project } from "../support/project.js";
import { served } from "../support/server.js";

const tools = ["mail.send"];
const FILES = {
  "mastbound.yaml": {
    functions: { mail: { host: "mail.example" }, web: { host: "open_web" }, files: { host: "local" } },
    labels: SETTINGS.labels,
  },
  "agents/helper.yaml": {
    ...DECLARATION,
    constraints: [
      {
        tools,
        args: { to: { from: "run.customer" }, amount: { max: { from: "run.paid" } } },
        times: 5,
        per: "run.order",
        within: "1d",
      },
    ],
    permits: [
      {
        tools,
        args: { cc: { from: "run.manager" }, size: { min: { from: "run.least" }, max: 9 }, body: "any" },
      },
    ],
  },
  "agents/boss.yaml": { ...DECLARATION, name: "boss", kind: "supervisor", delegates: ["helper"] },
};
const FACTS = { customer: "ann@acme.example", paid: 50, order: "o1", manager: "mo@acme.example", least: 1 };

const cleanUp = afterTheseTests();
let made;
let server;
beforeAll(async () => {
  made = project(FILES, cleanUp);
  server = await served(made, cleanUp);
});

async function start(client, facts, agent = "helper") {
  const { session } = (await client(`/api/v1/agents/${agent}/sessions`, {})).body;
  const { status, body } = await client(`/api/v1/sessions/${session}/runs`, { facts });
  return status === 200 ? (await server.service.ledger.run(body.run)).terms.facts : { status, ...body.error };
}

/** A token that its person makes in the console. */
async function ownToken(browser) {
  const wanted = { kind: "token", name: "own", agents: ["helper", "boss"] };
  return server.client((await browser("/api/console/tokens", wanted)).body.secret);
}

const refusal = (name) => ({
  message: expect.stringContaining(`run.${name}`),
  hint: expect.stringContaining("mastbound tokens create"),
});

test.each(Object.keys(FACTS))("an editor and their own token cannot give the fact %s", async (name) => {
  const browser = await server.signedIn("ed", "editor");
  const facts = { [name]: FACTS[name] };
  for (const client of [browser, await ownToken(browser)]) {
    for (const agent of ["helper", "boss"]) {
      expect(await start(client, facts, agent)).toMatchObject({ status: 403, ...refusal(name) });
      const task = await client(`/api/v1/agents/${agent}/tasks`, { goal: "Refund it", facts });
      expect(task).toMatchObject({ status: 403, body: { error: refusal(name) } });
    }
  }
});

test("a fact of theirs that nothing tests starts the run, and is not kept for a later rule to rely on", async () => {
  expect(await start(await server.signedIn("ed", "editor"), { locale: "fr" })).toEqual({});
});

test("a person cannot say that an admin made their token", async () => {
  const browser = await server.signedIn("ed", "editor");
  const wanted = { kind: "token", name: "own", agents: ["helper"], by_admin: true };
  expect((await browser("/api/console/tokens", wanted)).status).toBe(400);
});

test("facts count from a token that was made for an editor at the command line", async () => {
  await server.signedIn("shop", "editor");
  const { secret } = await made.json(["tokens", "create", "shop", "--agent", "helper", "--as", "shop"]);
  expect(await start(server.client(secret), FACTS)).toEqual(FACTS);
});

test("facts count from an admin and their own token, for as long as they are an admin", async () => {
  const browser = await server.signedIn("ada", "admin");
  const token = await ownToken(browser);
  for (const client of [browser, token]) expect(await start(client, FACTS)).toEqual(FACTS);
  await server.directory.save({ name: "ada", role: "editor" }, Date.now());
  for (const client of [browser, token]) expect((await start(client, FACTS)).status).toBe(403);
});
