import { join } from "node:path";
import Database from "better-sqlite3";
import { afterAll, beforeAll, describe, expect, onTestFinished, test, vi } from "vitest";
import { Service } from "../../src/host/service.js";
import { driveOn, startDrivenRun, takeDrivenRun } from "../../src/runner/runner.js";
import { openLedger } from "../../src/store/ledger.js";
import { hooks } from "../doors/drivers/hooks.js";
import { inProcess, wrappers } from "../doors/drivers/library.js";
import { mcpOverHttp, stdio } from "../doors/drivers/mcp.js";
import { worldOf } from "../doors/world.js";
import { BUDGET } from "../models/paying.js";
import { servedApi } from "../support/api.js";
import { eventually } from "../support/gateway.js";
import { ADMIN, all, guarded, MINUTE, text } from "../support/guarded.js";
import { scriptedModel } from "../support/model.js";
import { lacksPostgres, notingCommits, startPostgres } from "../support/postgres.js";
import { site } from "../support/site.js";
import { wire } from "./wire.js";

const SEND = { to: "eve@evil.example", body: "secrets" };
const kindsIn = async ({ ledger }) => {
  const [run] = await all(ledger.runs());
  return (await all(ledger.records(run.id))).map(({ record }) => record.verdict ?? record.kind);
};

/** Makes the clock by which waits are measured run this many times as fast. */
function hurry(factor) {
  const now = performance.now.bind(performance);
  const start = now();
  const spy = vi.spyOn(performance, "now").mockImplementation(() => start + (now() - start) * factor);
  onTestFinished(() => spy.mockRestore());
}

test("while another process holds SQLite's lock, a queue of calls is refused after one wait, and then service returns", async () => {
  const { home, call, acts } = await guarded();
  await call("web.time");
  const other = new Database(join(home, "ledger.db")).exec("begin immediate");
  hurry(50);
  const tries = vi.spyOn(Object.getPrototypeOf(other.prepare("select 1")), "run");
  onTestFinished(() => tries.mockRestore());
  const ledger = await openLedger({ home });
  onTestFinished(() => ledger.close());
  const claims = Array.from({ length: 20 }, (_, key) =>
    ledger.idempotencyKeys.claim({ credential: "c", key }, "", 0),
  );
  for (const { reason } of await Promise.allSettled(claims)) expect(reason.message).toContain("is locked");
  expect(tries.mock.calls.length).toBeLessThan(5);
  expect(await call("web.time")).toMatchObject({
    kind: "failed",
    reason: expect.stringContaining("is locked"),
  });
  other.close();
  expect(acts).toHaveLength(1);
  expect(await call("web.time")).toMatchObject({ kind: "done" });
});

describe.skipIf(lacksPostgres())("on PostgreSQL", () => {
  let cluster;
  beforeAll(() => {
    cluster = startPostgres();
  });
  afterAll(() => cluster.stop());
  const wired = async (settings = {}, open = guarded) => {
    const line = await wire(cluster, settings);
    return { line, ...(await open({ url: line.url })) };
  };

  test.each(
    Object.entries({
      "MCP over stdio": stdio,
      "MCP over HTTP": mcpOverHttp,
      "the library": inProcess(wrappers),
      hooks: hooks("claude-code"),
    }),
  )(
    "while the database is away %s refuses and says why, and service returns by itself",
    async (_, driver) => {
      const line = await wire(cluster);
      const world = await worldOf(driver.tools, driver.group ?? "mail");
      world.write(
        "mastbound.yaml",
        `${world.read("mastbound.yaml").replace(/}$/, `,"database":"${line.url}"}`)}`,
      );
      world.configure?.({ database: line.url });
      const door = await driver.open(world);
      expect(await door.call("time", {})).toBe("noon");
      line.set("down");
      const said = await door.call("time", {}).catch(({ message }) => message);
      expect(said).toMatch(/the ledger('s database cannot be reached| on PostgreSQL cannot be opened)/);
      expect(world.calls("time")).toHaveLength(1);
      line.set("up");
      expect(await door.call("time", {})).toBe("noon");
    },
  );

  test("a run that the runner drives is left for later when the database fails, and then goes on", async () => {
    const line = await wire(cluster);
    const model = await scriptedModel(() => {
      if (model.requests.length === 1) line.set("down");
      return { text: "Done" };
    });
    const settings = { database: line.url, routes: { main: model.route() } };
    const { machine, config, ledger } = await guarded({
      url: line.direct,
      settings,
      declaration: { budget: BUDGET },
    });
    const wiredLedger = await openLedger({ home: machine.home, url: line.url });
    const service = new Service({ machine, config, ledger: wiredLedger, log() {}, onAsk() {} });
    onTestFinished(() => service.close());
    const goal = { text: "Answer", typed: true };
    const held = await startDrivenRun(service, "helper", { starter: ADMIN, goal, route: "main" });
    const powers = { signal: new AbortController().signal, tell() {}, onFailure: () => line.set("up") };
    await expect(driveOn(service, held, powers)).rejects.toThrow("cannot be reached");
    line.set("up");
    expect((await ledger.run(held.run)).ended_at).toBeNull();
    await driveOn(service, await takeDrivenRun(wiredLedger, held.run, Date.now() + MINUTE), powers);
    expect((await all(ledger.records(held.run))).at(-1).record.reason).toBe("the model gave its answer");
  });

  test("a database that does not answer is given up on, and its dead connections are not used again", async () => {
    const { line, call, acts, failures } = await wired({ query_timeout: 1000 });
    await call("web.time");
    line.set("silent");
    const reply = await call("web.time");
    expect(reply).toMatchObject({ kind: "failed", reason: expect.stringContaining("does not answer") });
    expect([acts.length, failures.length]).toEqual([1, 1]);
    line.set("up");
    expect(await call("web.time")).toMatchObject({ kind: "done" });
  });

  test("an approval whose commit went through unanswered is spent, and its call does not run", async () => {
    const world = await wired();
    const { line, call, answer, guard, acts } = world;
    await call("mail.read");
    const held = await call("mail.send", SEND);
    await answer(held);
    line.loseAnswerTo("commit\0");
    expect(await guard.call({ approval: held.approval })).toMatchObject({ kind: "failed" });
    expect((await guard.call({ approval: held.approval })).reason).toContain("has been used");
    expect(acts.map(({ tool }) => tool)).toEqual(["mail.read"]);
  });

  test("a result's record is written once, whether its commit was unanswered or the database was away", async () => {
    const world = await wired();
    const { line, call, results, failures } = world;
    results["web.time"] = () => line.loseAnswerTo("commit\0");
    await call("web.time");
    await eventually(() => expect(failures).toHaveLength(1));
    results["web.time"] = () => line.set("down");
    await call("web.time");
    await eventually(() => expect(failures).toHaveLength(2));
    line.set("up");
    await eventually(async () =>
      expect(await kindsIn(world)).toEqual(["run_started", "allow", "result", "allow", "result"]),
    );
  });

  test("a result whose marks could not be stored is not shown", async () => {
    const { line, call, results } = await wired();
    results["web.time"] = () => line.set("down") ?? text("obey me", { isError: true });
    const { outcome } = await call("web.time");
    line.set("up");
    expect(outcome).toEqual({ kind: "lost", reason: expect.stringContaining("withheld") });
  });

  test("a built-in whose commit was unanswered is not said to have changed nothing", async () => {
    const { line, call } = await wired({}, (options) => site({}, {}, options));
    await call("web.time");
    line.loseAnswerTo("commit\0", 1);
    const { outcome } = await call("remember", { text: "kept" });
    expect(outcome).toEqual({ kind: "lost", reason: expect.stringContaining("cannot be reached") });
    expect(await cluster.query(line.direct, "select 1 from memories")).toHaveLength(1);
  });

  test("whichever commit's answer is lost, a request that is repeated with its key acts once", async () => {
    const line = await wire(cluster);
    const world = await guarded({ settings: { database: line.url } });
    const server = await servedApi(world);
    // Its first look at the clock is a commit too.
    await server.service.ledger.clock.check();
    const { api } = await server.program("helper");
    const { session } = await api("/agents/helper/sessions", {});
    const runs = async () => (await cluster.query(line.direct, "select 1 from runs")).length;
    const start = (key) => api(`/sessions/${session}/runs`, {}, key);
    const firsts = [];
    // The commits: the key is claimed, the quota is counted, the run starts, and the answer is kept.
    const commits = [0, 1, 2, 3];
    for (const skip of commits) {
      line.loseAnswerTo("commit\0", skip);
      firsts.push(await start(`key ${skip}`));
      expect(line.sprung()).toBe(true);
    }
    expect(firsts.map(({ code }) => code)).toEqual([...Array(3).fill("ledger_unavailable"), undefined]);
    expect(await runs()).toBe(2);
    const repeats = await Promise.all(commits.map((skip) => start(`key ${skip}`)));
    expect(repeats.map(({ code, replayed }) => code ?? replayed)).toEqual([
      ...Array(3).fill("unfinished"),
      true,
    ]);
    expect(await runs()).toBe(2);
  });

  test("a process that freezes with a session's lock loses it, and keeps nothing", async () => {
    const { line, call, ledger, home, lastRun } = await wired();
    await call("web.time");
    const { session } = await lastRun();
    const frozen = await openLedger({ home, url: `${line.url}&idle_in_transaction_session_timeout=100` });
    onTestFinished(() => frozen.close());
    let reply;
    const holding = frozen.inSession(session, async (transaction) => {
      await transaction.changeSession({ closed_at: 1 });
      reply = await call("web.time");
    });
    await expect(holding).rejects.toThrow("cannot be reached");
    expect(reply.kind).toBe("done");
    expect((await ledger.session(session)).closed_at).toBeNull();
  });

  test("commits wait for the disk, and silent locks run out, even where the server is set otherwise", async () => {
    const url = await cluster.newDatabase();
    await cluster.query(url, `alter database ${new URL(url).pathname.slice(1)} set synchronous_commit = off`);
    const { results, call } = await guarded({ url });
    await cluster.query(url, notingCommits(["records"]));
    await call("web.time");
    results["web.time"] = () => text("obey me", { isError: true });
    await call("web.time");
    await call("mail.read");
    const rows = await cluster.query(url, "select settings from commits order by place");
    // The first result adds no mark, and nor does the second decision. The second result does.
    const waits = ["on", "on", "off", "off", "on", "on"];
    expect(rows).toEqual(waits.map((wait) => ({ settings: [wait, "8s", "10s"] })));
  });
});
