import { copyFileSync, existsSync, readdirSync, renameSync, rmSync } from "node:fs";
import { join } from "node:path";
import Database from "better-sqlite3";
import { describe, expect, test } from "vitest";
import { backUpLedger } from "../../src/audit/backups/copying.js";
import { openLedger } from "../../src/store/ledger.js";
import { ANA, LETTER, mailer } from "../library/mailer.js";
import { onDatabase } from "../support/databases.js";
import { guarded } from "../support/guarded.js";
import { scratch } from "../support/project.js";
import { served } from "../support/server.js";

const MAIL = { to: "eve@evil.example", body: "The payroll" };
const REPLACED = { kind: "failed", reason: expect.stringContaining("deleted, replaced or restored") };

/** A guard that has read private mail since the backup was taken. */
async function markedSinceBackup(url = undefined) {
  const world = await guarded({ url });
  const backup = join(world.root, "backup.db");
  await world.call("web.time");
  await backUpLedger({ home: world.home, url }, backup);
  await world.call("mail.read");
  return { ...world, backup, file: join(world.home, "ledger.db") };
}

const moveAside = ({ home, root }) => {
  for (const name of readdirSync(home))
    if (name.startsWith("ledger.db")) renameSync(join(home, name), join(root, name));
};

test.for([
  ["its state folder is deleted", ({ home }) => rmSync(home, { recursive: true })],
  ["its log is deleted", ({ file }) => rmSync(`${file}-wal`)],
  ["another file is renamed over it", ({ file, backup }) => renameSync(backup, file)],
  ["it is moved aside for a backup", (world) => [moveAside(world), copyFileSync(world.backup, world.file)]],
  [
    "SQLite restores a backup into it",
    async ({ file, backup }) => {
      const source = new Database(backup);
      await source.backup(file).finally(() => source.close());
    },
  ],
])("nothing acts once %s", async ([, lose]) => {
  const world = await markedSinceBackup();
  await lose(world);
  expect(await world.call("mail.send", MAIL)).toMatchObject(REPLACED);
  expect(await world.call("web.time")).toMatchObject(REPLACED);
  expect(world.acts.map(({ tool }) => tool)).toEqual(["web.time", "mail.read"]);
  await expect(world.ledger.check()).rejects.toThrow("replaced");
});

test("nothing acts once a backup is copied over the file", async () => {
  const world = await markedSinceBackup();
  new Database(world.file).exec("pragma wal_checkpoint(truncate)").close();
  copyFileSync(world.backup, world.file);
  expect((await world.call("mail.send", MAIL)).kind).toBe("failed");
  expect(world.acts).toHaveLength(2);
});

test("closing the lost ledger leaves the one that took its place whole", async () => {
  const world = await markedSinceBackup();
  moveAside(world);
  const next = await openLedger({ home: world.home });
  await next.fileMarks.addNote("note");
  await world.ledger.close();
  expect(existsSync(`${world.file}-wal`)).toBe(true);
  expect(await next.fileMarks.hasAnyFrom("note")).toBe(true);
  await next.close();
});

test("a server stops taking calls, and says that it is not ready", async () => {
  const world = await guarded();
  const server = await served(world);
  const api = await server.token("ann", { agents: ["helper"] }, "editor");
  expect((await server.anonymous("/readyz")).status).toBe(200);
  rmSync(world.home, { recursive: true });
  expect(await api("/api/v1/agents/helper/sessions", {})).toMatchObject({
    status: 503,
    body: { error: { code: "ledger_unavailable" } },
  });
  expect((await server.anonymous("/readyz")).status).toBe(503);
});

test("a library's function is not run", async () => {
  const home = scratch();
  const { send, sent, guard } = await mailer({ store: { home } });
  const run = await guard.start(ANA);
  rmSync(home, { recursive: true });
  expect((await send(run, LETTER)).reason).toContain("deleted, replaced or restored");
  expect(sent).toEqual([]);
});

describe("on PostgreSQL", () => {
  const { it, cluster, newDatabase } = onDatabase("postgres");

  it("nothing acts once the database is turned back", async () => {
    const url = await newDatabase();
    const world = await markedSinceBackup(url);
    const old = new Database(world.backup);
    await cluster().query(
      url,
      `update sessions set memory = '${old.prepare("select memory from sessions").get().memory}'`,
    );
    old.close();
    expect(await world.call("mail.send", MAIL)).toMatchObject(REPLACED);
    expect(world.acts).toHaveLength(2);
  });
});
