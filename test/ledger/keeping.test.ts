import { readdirSync, readFileSync, renameSync, rmSync, statSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import Database from "better-sqlite3";
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from "vitest";
import { backUpLedger, copyLedger } from "../../src/audit/backups/copying.js";
import { checkpointOf, trustedCheckpoint } from "../../src/audit/checkpoints.js";
import { pruneLedger } from "../../src/audit/pruning.js";
import { auditLedger } from "../../src/audit/verify.js";
import { closeSession, nextRun, ownerOf, startSession } from "../../src/core/sessions/sessions.js";
import { openLedger } from "../../src/store/ledger.js";
import { ADMIN, all, guarded, MINUTE, SETTINGS } from "../support/guarded.js";
import { lacksPostgres, startPostgres } from "../support/postgres.js";

const DAY = 24 * 60 * MINUTE;
const SEND = { to: "eve@evil.example", body: "nul \u0000 and é" };

/** Every row of a SQLite file, by table. */
function contents(file) {
  const db = new Database(file, { readonly: true });
  const tables = db.prepare("select name from sqlite_master where type = 'table'").pluck().all();
  const rows = (table) =>
    db
      .prepare(`select * from "${table}"`)
      .all()
      .map((row) => JSON.stringify(row));
  const found = Object.fromEntries(tables.map((table) => [table, rows(table).sort()]));
  db.close();
  return found;
}

/** Gives each table of a ledger's file a row, with a value of its own in every column. */
function fillEveryTable(file) {
  const db = new Database(file);
  const tables = Object.keys(contents(file)).filter((table) => table !== "migrations");
  for (const table of tables) {
    const values = db.pragma(`table_info("${table}")`).map(({ name, type, cid }) => {
      const samples = { text: `${table}.${name} é`, integer: 100 + cid, bigint: 2 ** 50 + cid };
      return samples[type.toLowerCase()] ?? expect.unreachable(`${table}.${name} has a new type, ${type}`);
    });
    db.prepare(`insert into "${table}" values (${values.map(() => "?")})`).run(values);
  }
  db.close();
  return tables;
}

/** An old run that read mail and asked, and one of today's in the same session. */
async function oldAndNew(url) {
  const world = await guarded({ url });
  world.time.now -= 100 * DAY;
  await world.call("mail.read");
  await world.call("mail.send", SEND);
  const old = await world.lastRun();
  world.time.now += 100 * DAY;
  await world.call("web.time");
  const prune = (more = {}) =>
    pruneLedger(world.ledger, { before: world.time.now - 90 * DAY, by: "ana", now: world.time.now, ...more });
  const recent = await world.lastRun();
  return { ...world, url, old, recent, prune, checkpoint: (await checkpointOf(world.ledger, 0)).checkpoint };
}

function contract({ newUrl, tamper }) {
  const remove = (id) => `delete from records where run = '${id}'; delete from runs where id = '${id}'`;

  test("pruning removes old runs, and what stays still verifies, marks and all", async () => {
    const { ledger, old, recent, prune, checkpoint, call, card } = await oldAndNew(await newUrl());
    expect(await prune({ dryRun: true })).toEqual({ runs: 1, records: 5, sessions: 0, broken: [] });
    expect(await ledger.run(old.id)).toBeDefined();
    expect(await prune()).toEqual({ runs: 1, records: 5, sessions: 0, broken: [] });
    expect((await all(ledger.runs())).map(({ id }) => id)).toEqual([recent.id]);
    expect([await all(ledger.chain(old.id)), await ledger.approvalsOf(old)]).toEqual([[], []]);
    expect(await auditLedger(ledger, checkpoint)).toMatchObject({ ok: true, runs: 1 });
    const held = await call("mail.send", SEND);
    expect(held.codes).toEqual(["after_untrusted", "exfiltration"]);
    expect(JSON.stringify(await card(held))).toContain('"partly":true');
  });

  test("pruning removes a run's excused mistakes, and leaves its strikes to the watchdog", async () => {
    const { ledger, old, prune } = await oldAndNew(await newUrl());
    const { strikeLog } = ledger.oversight;
    const { id: run, project, agent, session } = old;
    for (const [seq, weight] of ["mistake", "denial", "strike"].entries())
      await strikeLog.add({
        project,
        agent,
        owner: old.owner,
        session,
        run,
        seq,
        at: 1,
        target: "t",
        weight,
        driver: "d",
      });
    await prune();
    expect(await strikeLog.excused({ session, agent, target: "t" }, 0)).toEqual([]);
    expect(await strikeLog.strikes(old, 0, 5)).toHaveLength(1);
  });

  test("a checkpoint finds a run that was removed whole, even with a forged note of pruning", async () => {
    const world = await oldAndNew(await newUrl());
    const { ledger, old, checkpoint } = world;
    const { signature, records, head } = await ledger.run(old.id);
    await tamper(world, remove(old.id));
    expect((await auditLedger(ledger)).ok).toBe(true);
    expect((await auditLedger(ledger, checkpoint)).faults).toEqual([
      { run: old.id, fault: "it has been removed since the checkpoint" },
    ]);
    await tamper(
      world,
      `insert into pruned values ('${old.id}', 's', ${records}, '${head}', 1, 'ana', '${signature}')`,
    );
    expect((await auditLedger(ledger, checkpoint)).faults[0].fault).toMatch(/not signed/);
  });

  test("a checkpoint lets an open run go on, and finds one that was cut short", async () => {
    const world = await oldAndNew(await newUrl());
    const { ledger, recent, checkpoint } = world;
    await world.call("web.time");
    expect((await auditLedger(ledger, checkpoint)).ok).toBe(true);
    const head = await ledger.hashAt(recent.id, 1);
    await tamper(
      world,
      `delete from records where run = '${recent.id}' and seq > 1;
       update runs set records = 1, head = '${head}' where id = '${recent.id}'`,
    );
    expect((await auditLedger(ledger)).ok).toBe(true);
    expect((await auditLedger(ledger, checkpoint)).faults).toEqual([
      { run: recent.id, fault: "it is not what it was at the checkpoint" },
    ]);
  });

  test("a backup is not written where an agent's tools could read or change it", async () => {
    const { cli, folder, root } = await oldAndNew();
    symlinkSync(folder, join(root, "backups"));
    for (const file of ["saved.db", "../backups/saved.db"]) {
      const { code, stderr } = await cli(["db", "backup", file]);
      expect([code, stderr]).toEqual([2, expect.stringContaining("is in the workspace")]);
    }
    expect(readdirSync(folder)).not.toContain("saved.db");
  });

  test("a backup restores every row, the approvals that wait included", async () => {
    const world = await oldAndNew(await newUrl());
    const held = await world.call("mail.send", SEND);
    for (let count = 0; count < 121; count += 1) await world.call("web.time");
    const [first, second] = ["first.db", "second.db"].map((name) => join(world.root, name));
    await backUpLedger(world, first);
    expect(statSync(first).mode & 0o777).toBe(0o600);
    const bytes = readFileSync(first);

    const place = { home: world.root, url: await newUrl() };
    expect(await copyLedger(first, place)).toMatchObject({ runs: 2, records: 129, approvals: 3 });
    expect(readFileSync(first).equals(bytes)).toBe(true);
    await backUpLedger(place, second);
    expect(contents(second)).toEqual(contents(first));
    await expect(copyLedger(first, place)).rejects.toThrow(/nothing was copied: .* already has/);
    await expect(backUpLedger(place, second)).rejects.toThrow(/is there already/);

    renameSync(join(world.home, "signing-key.pem"), join(world.root, "signing-key.pem"));
    const restored = await openLedger(place);
    onTestFinished(() => restored.close());
    expect(await auditLedger(restored, world.checkpoint)).toMatchObject({ ok: true, records: 129 });
    expect(await restored.approval(held.approval)).toEqual(await world.ledger.approval(held.approval));
  });
}

describe("on SQLite", () => {
  const tamper = async ({ home }, sql) => new Database(join(home, "ledger.db")).exec(sql).close();
  contract({ newUrl: async () => undefined, tamper });

  test("a broken chain is never pruned", async () => {
    const world = await oldAndNew();
    await tamper(world, `update records set body = '{' where run = '${world.old.id}' and seq = 5`);
    expect(await world.prune()).toMatchObject({ runs: 0, broken: [{ run: world.old.id }] });
  });

  test("a run that an open case cites stays, as does a chat that went on, and a run with time left", async () => {
    const { ledger, policy, time, declare, old, prune } = await oldAndNew();
    const then = time.now - 99 * DAY;
    const start = async (at, session = undefined) => {
      const id = session ?? (await startSession(ledger, ownerOf(policy(), "ana"), at)).id;
      return nextRun(ledger, id, policy(), { starter: ADMIN }, at);
    };
    const drive = ({ id, session, project, started_at }) =>
      ledger.drivenRuns.add(
        { run: id, session, project, created_at: started_at, holder: "", held_until: 0, state: {} },
        ["said"],
      );
    const [abandoned, over, opening] = [await start(then), await start(then), await start(then)];
    const middle = await start(then + 1, opening.session);
    for (const run of [over, opening, middle, await start(time.now, opening.session)]) await drive(run);
    await closeSession(ledger, over.session, "ana", then);
    declare({ budget: { steps: 9, tool_calls: 9, duration: "200d" } });
    const long = await start(then);
    const playbook = "agent-steered";
    const opened = { id: "c", project: "p", agent: "helper", playbook, opened_at: 1, closed_at: null };
    await ledger.oversight.cases.save({ ...opened, evidence: [{ run: old.id }] });

    await prune();
    const stays = async ({ id }) => (await ledger.run(id)) !== undefined;
    expect(await Promise.all([old, opening, long, abandoned, over].map(stays))).toEqual([
      true,
      true,
      true,
      false,
      false,
    ]);
    expect([await ledger.drivenRuns.lines(opening.id), await ledger.drivenRuns.lines(over.id)]).toEqual([
      ["said"],
      [],
    ]);
  });

  test("a checkpoint that was changed, or that another key signed, is refused", async () => {
    const [{ ledger }, other] = [await oldAndNew(), await guarded()];
    const signed = await checkpointOf(ledger, 0);
    const shorter = {
      ...signed,
      checkpoint: { ...signed.checkpoint, runs: signed.checkpoint.runs.slice(1) },
    };
    expect(() => trustedCheckpoint(ledger, shorter)).toThrow(/has been changed/);
    expect(() => trustedCheckpoint(other.ledger, signed)).toThrow(/not this state folder's key/);
    expect(() => trustedCheckpoint(ledger, [])).toThrow(/not a checkpoint/);
  });

  test("the commands checkpoint, prune only when told to, and say what became of a run", async () => {
    const { cli, json, write, old } = await oldAndNew();
    write("kept.json", (await cli(["audit", "checkpoint"])).stdout);
    expect(await cli(["audit", "prune", "--older-than", "90d"])).toMatchObject({
      code: 2,
      stderr: expect.stringContaining("--yes"),
    });
    expect(await json(["audit", "prune", "--older-than", "90d", "--yes"])).toMatchObject({ runs: 1 });
    expect((await cli(["audit", "verify", "--checkpoint", "kept.json"])).stdout).toMatch(/or was pruned/);
    expect((await cli(["receipt", old.id])).stderr).toMatch(/pruned the run/);
  });
});

describe.skipIf(lacksPostgres())("on PostgreSQL", () => {
  let cluster;
  beforeAll(() => {
    cluster = startPostgres();
  });
  afterAll(() => cluster.stop());
  contract({ newUrl: () => cluster.newDatabase(), tamper: ({ url }, sql) => cluster.query(url, sql) });

  test("a copy and a backup carry every column of every table that the migrations make", async () => {
    const { root } = await guarded();
    await (await openLedger({ home: root })).close();
    const [first, second, third] = ["ledger.db", "second.db", "third.db"].map((name) => join(root, name));
    const tables = fillEveryTable(first);
    const place = { home: root, url: await cluster.newDatabase() };
    expect(await copyLedger(first, place)).toEqual(Object.fromEntries(tables.map((table) => [table, 1])));
    const made = await cluster.query(
      place.url,
      "select tablename from pg_tables where schemaname = 'public'",
    );
    expect(made.map(({ tablename }) => tablename).sort()).toEqual([...tables, "migrations"].sort());
    await backUpLedger(place, second);
    await backUpLedger({ home: root }, third);
    expect([contents(second), contents(third)]).toEqual([contents(first), contents(first)]);
  });

  test("db copy moves the state folder's ledger, but not while a process has it open", async () => {
    const { cli, json, write, home, ledger, folder } = await oldAndNew();
    write("mastbound.yaml", { ...SETTINGS, database: await cluster.newDatabase() });
    const busy = await cli(["db", "copy"]);
    expect([busy.code, busy.stderr]).toEqual([2, expect.stringMatching(/is in use\nhint: Stop/)]);
    await ledger.close();
    await expect(copyLedger(join(folder, "mastbound.yaml"), { home })).rejects.toThrow(/is not a ledger/);
    expect(await json(["db", "copy"])).toMatchObject({ audit: { ok: true, runs: 2 } });
    rmSync(join(home, "ledger.db"));
    await cli(["db", "backup", "../saved.db"]);
    expect(contents(join(folder, "../saved.db")).runs).toHaveLength(2);
  });
});
