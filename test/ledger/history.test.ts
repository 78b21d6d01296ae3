import { readFileSync } from "node:fs";
import { userInfo } from "node:os";
import { join } from "node:path";
import Database from "better-sqlite3";
import { describe, expect, test } from "vitest";
import { checkpointOf } from "../../src/audit/checkpoints.js";
import { auditLedger } from "../../src/audit/verify.js";
import { localAdministration } from "../../src/host/administration.js";
import { DATABASES, onDatabase } from "../support/databases.js";
import { guarded } from "../support/guarded.js";
import { CHECKOUT, project } from "../support/project.js";
import { served } from "../support/server.js";

const DECOY = "decoy-value-0123456789";

/** What each door is asked to do below, the oldest first. */
const CHANGES = [
  { action: "agent.paused", subject: "helper", reason: "odd mail" },
  { action: "pause.lifted", subject: "helper", reason: "looked into", details: { set_for: "odd mail" } },
  { action: "flag.cleared", subject: "helper", reason: "a false alarm", details: { case: "k_1" } },
  { action: "case.closed", subject: "k_1", reason: "nothing found" },
  { action: "tripwire.added", reason: "in the invoice" },
  { action: "tripwire.removed", details: { set_for: "in the invoice" } },
  { action: "person.added", subject: "cy", details: { role: "viewer" } },
  { action: "person.changed", subject: "cy", details: { role: "admin", former_role: "viewer" } },
  { action: "person.removed", subject: "cy" },
  { action: "token.created", details: { name: "bot", agents: ["helper"] } },
  { action: "token.revoked", details: { name: "bot" } },
];

async function flagged(url = undefined) {
  const world = await guarded({ url, settings: { database: url } });
  const { protections, cases } = world.ledger.oversight;
  const now = Date.now();
  await protections.set({
    project: world.config,
    kind: "flag",
    name: "helper",
    since: now,
    until: now + 3_600_000,
    case: "k_1",
    reason: "it kept pushing",
  });
  await cases.save({
    id: "k_1",
    project: world.config,
    agent: "helper",
    playbook: "agent-misbehaving",
    opened_at: now,
    closed_at: null,
    evidence: [],
  });
  return world;
}

async function expectRecorded({ cli, json }, author, since, secret) {
  const { stdout } = await cli(["audit", "export"]);
  const exported = stdout.trim().split("\n").map(JSON.parse);
  expect(exported).toMatchObject(CHANGES.map((change) => ({ kind: "change", ...change, ...author })));
  expect(exported.every(({ at }) => at >= since && at <= Date.now())).toBe(true);
  for (const hidden of [DECOY, secret]) expect(stdout).not.toContain(hidden);
  expect(await json(["audit", "history"])).toEqual(exported.toReversed());
  return exported;
}

test("each change on the command line is recorded, with who made it, when and why", async () => {
  const since = Date.now();
  const world = await flagged();
  const run = (line, ...more) => world.json([...line.split(" "), ...more]);
  await run("shield pause helper --reason", "odd mail");
  await run("shield lift helper --reason", "looked into");
  expect(await run("shield lift helper")).toMatchObject({ lifted: false });
  await run("agents clear helper --reason", "a false alarm");
  await run("cases close k_1 --note", "nothing found");
  await run(
    "shield tripwire remove",
    (await run(`shield tripwire add ${DECOY} --note`, "in the invoice")).id,
  );
  for (const line of ["add cy", "set cy --role admin", "remove cy"]) await run(`people ${line}`);
  const { secret } = await run("tokens create bot --agent helper");
  await run("tokens revoke bot");
  const { username } = userInfo();
  await expectRecorded(world, { by: username, via: "cli" }, since, secret);
  expect((await world.cli(["audit", "history"])).stdout).toContain(
    `${username} lifted the pause of helper (cli)\n`,
  );
});

describe.for(DATABASES)("on %s", (database) => {
  const { it, newDatabase } = onDatabase(database);

  it("each change in the console is recorded, and only admins see the history", async () => {
    const since = Date.now();
    const world = await flagged(await newDatabase());
    const server = await served(world);
    const bob = await server.signedIn("bob", "admin");
    const post = async (path, body) => (await bob(`/api/console/${path}`, body)).body;
    await post("shield/pause", { agent: "helper", for: "1h", reason: "odd mail" });
    await post("shield/lift", { agent: "helper", reason: "looked into" });
    await post("shield/clear", { agent: "helper", reason: "a false alarm" });
    await post("cases/k_1/close", { note: "nothing found" });
    await post("shield/tripwires/remove", {
      id: (await post("shield/tripwires", { value: DECOY, note: "in the invoice" })).id,
    });
    await post("people", { name: "cy", role: "viewer" });
    await post("people/change", { name: "cy", role: "admin" });
    await post("people/remove", { name: "cy" });
    const { id, secret } = await post("tokens", {
      kind: "token",
      name: "bot",
      agents: ["helper"],
      autonomy: "propose",
      expires: "1d",
    });
    await post(`tokens/${id}/revoke`, {});
    const exported = await expectRecorded(world, { by: "bob", via: "console" }, since, secret);
    expect((await bob("/api/console/history?before=3")).body.changes).toEqual([exported[1], exported[0]]);
    expect((await (await server.signedIn("ann", "editor"))("/api/console/history")).status).toBe(403);
  });

  it("changes made at once form one chain, and one that cannot be recorded is not made", async () => {
    const { ledger, machine, config } = await flagged(await newDatabase());
    const administration = localAdministration(ledger, machine, { file: config });
    await Promise.all(Array.from({ length: 8 }, () => administration.addTripwire({ note: "" })));
    await expect(administration.clearFlag({ agent: "helper", reason: "x".repeat(501) })).rejects.toThrow(
      "500",
    );
    expect((await ledger.protections.inForce(config, Date.now())).map(({ kind }) => kind)).toContain("flag");
    expect([(await ledger.history.end()).seq, (await auditLedger(ledger)).ok]).toEqual([8, true]);
  });
});

test.for([
  [
    "update history set body = replace(body, 'operator', 'somebody') where seq = 2",
    "change 2 has been altered",
  ],
  ["delete from history where seq = 2", "change 2 is missing"],
  ["update history set signature = (select signature from history where seq = 1)", "change 2 is not signed"],
  ["delete from history where seq = 3", "change 3 has been removed since the checkpoint"],
])("an audit finds: %s", async ([statement, fault]) => {
  const { ledger, machine, home } = await guarded();
  for (const name of ["ann", "bob", "cy"])
    await localAdministration(ledger, machine).savePerson({ name, role: "viewer" });
  const { checkpoint } = await checkpointOf(ledger, Date.now());
  new Database(join(home, "ledger.db")).exec(statement).close();
  expect((await auditLedger(ledger, checkpoint)).faults).toEqual([
    { run: "history", fault: expect.stringContaining(fault) },
  ]);
});

test("a pin is recorded, whether init, the command line or the console made it", async () => {
  const world = project({ "../inbox.json": "[]" });
  const args = [
    join(CHECKOUT, "test/fixtures/mail-server.js"),
    join(world.root, "inbox.json"),
    join(world.root, "sent"),
  ];
  world.write(".mcp.json", JSON.stringify({ mcpServers: { mail: { command: process.execPath, args } } }));
  const unpin = () => {
    const lock = readFileSync(join(world.folder, "mastbound.lock"), "utf8");
    world.write("mastbound.lock", lock.replace('"readOnlyHint": false', '"readOnlyHint": true'));
  };
  await world.cli(["init", "--yes"]);
  unpin();
  await world.cli(["integrations", "approve", "mail", "--yes", "--reason", "a new release"]);
  unpin();
  const bob = await (await served(world)).signedIn("bob", "admin");
  const { digest, code } = (await bob("/api/console/integrations/mail/review", {})).body;
  await bob("/api/console/integrations/mail/approve", { digest, code });
  const changed = ["changed tool send_message"];
  expect(await world.json(["audit", "history"])).toMatchObject([
    { action: "pin.changed", subject: "mail", by: "bob", via: "console", details: { changed, digest } },
    { action: "pin.changed", subject: "mail", via: "cli", reason: "a new release", details: { changed } },
    { action: "pin.changed", subject: "mail", via: "cli", reason: "mastbound init" },
  ]);
});
