import { join } from "node:path";
import Database from "better-sqlite3";
import { beforeEach, expect, test, vi } from "vitest";
import { checkpointOf } from "../../src/audit/checkpoints.js";
import { auditLedger } from "../../src/audit/verify.js";
import { mark } from "../../src/core/sessions/runs.js";
import { openLedger } from "../../src/store/ledger.js";
import { guarded, text } from "../support/guarded.js";

// The real sync runs, once `disk.before` lets it.
const disk = vi.hoisted(() => ({ syncs: 0, before: async () => {} }));
vi.mock("node:fs", async (original) => {
  const fs = await original<typeof import("node:fs")>();
  const fdatasync = (descriptor, done) => {
    disk.syncs += 1;
    disk.before().then(() => fs.fdatasync(descriptor, done), done);
  };
  return { ...fs, fdatasync };
});

beforeEach(() => {
  disk.before = async () => {};
});

async function syncsOf(work) {
  const before = disk.syncs;
  await work();
  return disk.syncs - before;
}

/** Holds every sync until the function that it returns is called. */
function slowDisk() {
  let release = () => {};
  const held = new Promise<void>((resolve) => {
    release = resolve;
  });
  disk.before = () => held;
  return release;
}

const aMoment = () => new Promise((resolve) => setTimeout(resolve, 50));

test("only a read that adds no mark, and uses nothing counted or approved, goes on without the disk", async () => {
  const declaration = { constraints: [{ tools: ["files.read"], times: 5, within: "1h" }] };
  const { call } = await guarded({ declaration, files: { "a.txt": "a" } });
  expect(await syncsOf(() => call("web.time")), "the run starts").toBeGreaterThan(0);
  expect(await syncsOf(() => call("web.time")), "a plain read").toBe(0);
  expect(await syncsOf(() => call("mail.send", { to: "a@b.example" })), "high impact").toBe(1);
  expect(await syncsOf(() => call("files.read", { path: "a.txt" })), "a counted read").toBe(1);
  expect(await syncsOf(() => call("web.news")), "a new mark").toBe(1);
  expect(await syncsOf(() => call("web.news")), "the same mark").toBe(0);
  expect(await syncsOf(() => call("mail.send", { to: "a@b.example" })), "an ask").toBe(1);
});

test("a read that a person approved waits for the disk", async () => {
  const { call, answer } = await guarded({ declaration: { ask_first: ["web.time"] } });
  await answer(await call("web.time"));
  expect(await syncsOf(async () => expect((await call("web.time")).kind).toBe("done"))).toBe(1);
});

test("nothing acts until its sync has ended, and parallel calls share one", async () => {
  const { call, acts } = await guarded();
  await call("web.time");
  const release = slowDisk();
  const syncs = await syncsOf(async () => {
    const calls = Array.from({ length: 10 }, (_, at) => call("mail.send", { to: `${at}@b.example` }));
    await aMoment();
    expect(acts).toHaveLength(1);
    release();
    await Promise.all(calls);
  });
  expect(acts).toHaveLength(11);
  expect(syncs).toBe(2);
});

test("a read waits for a mark that another call has written and not yet synced", async () => {
  const { call, acts } = await guarded();
  await call("web.time");
  const release = slowDisk();
  const calls = [call("web.news"), call("web.news")];
  await aMoment();
  expect(acts).toHaveLength(1);
  release();
  await Promise.all(calls);
  expect(acts).toHaveLength(3);
});

test("a read waits for marks that another process wrote, which may have been killed before its sync", async () => {
  const { call, home, ledger } = await guarded();
  await call("web.time");
  const { session } = (await ledger.runs().next()).value;
  const other = await openLedger({ home });
  await other.inSession(session, (transaction) =>
    mark(transaction, { untrusted: ["web.news"], private: [] }),
  );
  await other.close();
  expect(await syncsOf(() => call("web.news"))).toBe(1);
  expect(await syncsOf(() => call("web.news"))).toBe(0);
});

test("after a sync has failed, nothing that needs one acts", async () => {
  const { call, acts } = await guarded();
  await call("web.time");
  disk.before = () => Promise.reject(Object.assign(new Error("i/o error"), { code: "EIO" }));
  const failed = { kind: "failed", reason: expect.stringContaining("could not be synced to its disk (EIO)") };
  expect(await call("mail.send", { to: "a@b.example" })).toMatchObject(failed);
  disk.before = async () => {};
  expect(await call("mail.send", { to: "a@b.example" })).toMatchObject(failed);
  expect(acts).toHaveLength(1);
});

test("a write outside any session, and a checkpoint, wait for the disk", async () => {
  const { call, ledger } = await guarded();
  await call("web.time");
  expect(await syncsOf(() => ledger.fileMarks.addNote("a note"))).toBe(1);
  expect(await syncsOf(() => checkpointOf(ledger, Date.now()))).toBe(1);
  expect(await syncsOf(() => ledger.runs().next())).toBe(0);
});

test("the result of a read whose decision the database lost is not given to another call", async () => {
  const { call, home, ledger, results } = await guarded();
  await call("web.time");
  const { id, records, head } = (await ledger.runs().next()).value;
  results["web.time"] = async () => {
    const db = new Database(join(home, "ledger.db"));
    db.prepare("delete from records where seq > ?").run(records);
    db.prepare("update runs set records = ?, head = ?").run(records, head);
    db.close();
    await call("mail.send", { to: "a@b.example" });
    return text("noon");
  };
  expect((await call("web.time")).outcome.kind).toBe("result");
  const sources = [];
  for await (const { record } of ledger.records(id, records)) sources.push(record.source ?? record.kind);
  expect(sources).toEqual(["decision", "mail.send"]);
  expect((await auditLedger(ledger)).faults).toEqual([]);
});
