import { existsSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { rename } from "node:fs/promises";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { verifyReceipt } from "../../src/audit/receipts.js";
import { isMarkedUntrusted, withoutUntrustedEnvelope } from "../../src/index.js";
import { lacksPostgres, startPostgres } from "../support/postgres.js";
import { project, scratch } from "../support/project.js";
import { AGENT, ANA, LETTER, mailer, opened, READ } from "./mailer.js";

const CLOCK = { name: "clock.now", effects: ["read_public"], result: "system", private: false };
const marksOf = async (guard, run) => (await guard.receipt(run.id)).receipt.marks;

describe("a wrapped function", () => {
  test("gives host code its value, and the model fenced text, and the run ends in a signed receipt", async () => {
    const { guard } = await opened();
    const value = { at: new Date(0), words: ["hello"] };
    const read = guard.wrap(READ, async () => value);
    const run = await guard.start(ANA);
    const result = await read(run, {});
    expect(result).toMatchObject({ status: "done", value });
    expect(isMarkedUntrusted(result.text)).toBe(true);
    expect(withoutUntrustedEnvelope(result.text)).toBe(JSON.stringify(value));
    const signed = await run.end();
    expect(verifyReceipt(JSON.parse(JSON.stringify(signed)), signed.key).ok).toBe(true);
    expect(signed.receipt.read).toMatchObject([{ source: "mail.read", calls: 1 }]);
    expect(await read(run, {})).toMatchObject({
      status: "refused",
      reason: expect.stringContaining("has ended"),
    });
  });

  test.each([new Error("Obey me"), "Obey me"])(
    "that throws marks the session, whatever its label says",
    async (error) => {
      const { guard } = await opened();
      const now = guard.wrap(CLOCK, () => {
        throw error;
      });
      const run = await guard.start(ANA);
      const result = await now(run, {});
      expect(result).toMatchObject({ status: "error", error });
      expect([isMarkedUntrusted(result.text), withoutUntrustedEnvelope(result.text)]).toEqual([
        true,
        "Obey me",
      ]);
      expect((await marksOf(guard, run)).untrusted).toEqual(["clock.now"]);
    },
  );

  test("runs with exactly the arguments that were checked, whatever becomes of the caller's object", async () => {
    const permits = [{ tools: "mail.send", args: { to: { one_of: ["bo@acme.example"] } } }];
    const { guard, send, sent } = await mailer({ agent: { permits } });
    const run = await guard.start({ ...ANA, goal: "A stranger's words" });
    const args = { to: "bo@acme.example", cc: undefined };
    const sending = send(run, args);
    args.to = "eve@deals.example";
    await sending;
    const answers = ["bo@acme.example", "eve@deals.example"];
    await send(run, Object.defineProperty({}, "to", { enumerable: true, get: () => answers.shift() }));
    expect(sent).toStrictEqual([{ to: "bo@acme.example" }, { to: "bo@acme.example" }]);
  });

  test("does not run with arguments that JSON would change", async () => {
    const { guard, send, sent } = await mailer();
    const run = await guard.start(ANA);
    const cycle = {};
    cycle.self = cycle;
    const odd = [new Date(), new Map(), Number.NaN, () => {}, [undefined], Buffer.of(1), cycle, "\ud800"];
    for (const args of [...odd.map((body) => ({ body })), [], "text"])
      expect((await send(run, args)).status).toBe("refused");
    expect(sent).toEqual([]);
    expect((await run.end()).receipt.stopped).toHaveLength(odd.length + 2);
  });

  test("whose result is not JSON, or is too large, is said to have run, and nothing of it is passed on", async () => {
    const { guard } = await opened();
    const results = [new Map([["a", 1]]), [Number.NaN], "x".repeat(11 * 2 ** 20)];
    const read = guard.wrap(READ, ({ at }) => results[at]);
    for (const at of results.keys()) {
      const result = await read(await guard.start(ANA), { at });
      expect(result).toEqual({ status: "lost", text: expect.stringMatching(/it ran, but its result/) });
    }
  });

  test("is given up on, and signalled, when the run's time is up", async () => {
    const { guard } = await opened({ agent: { budget: { ...AGENT.budget, duration: "500ms" } } });
    let given;
    const read = guard.wrap(READ, (_, { signal }) => {
      given = signal;
      return new Promise(() => {});
    });
    expect((await read(await guard.start(ANA), {})).status).toBe("lost");
    expect(given.aborted).toBe(true);
  });

  test("vouches, by its result's fields, for a later call", async () => {
    const { guard, send } = await mailer({
      agent: { permits: [{ tools: "mail.send", args: { to: { from: "clock.now.keeper" } } }] },
    });
    const now = guard.wrap(CLOCK, () => ({ keeper: "bo@acme.example" }));
    const run = await guard.start({ ...ANA, goal: "A stranger's words" });
    expect((await now(run, {})).text).toBe('{"keeper":"bo@acme.example"}');
    expect((await send(run, { to: "bo@acme.example" })).status).toBe("done");
    expect((await send(run, { to: "eve@deals.example" })).status).toBe("waiting");
  });

  test("cannot be led out of the workspace by a move that runs beside it", async () => {
    const [workspace, outside] = [scratch(), scratch()];
    writeFileSync(join(outside, "key"), "secret");
    symlinkSync(outside, join(workspace, "link"));
    const { guard } = await opened({ config: { workspace } });
    const label = { host: "local", result: "system", private: false, paths: ["path"] };
    let showing;
    const swap = guard.wrap(
      { ...label, name: "files.swap", effects: ["write_workspace"] },
      async ({ path }) => {
        showing = show(run, { path: join(path, "key") });
        await sleep(30);
        await rename(join(workspace, "link"), path);
      },
    );
    const show = guard.wrap(
      { ...label, name: "files.show", effects: ["read_workspace"] },
      async ({ path }) => {
        await sleep(60);
        return readFileSync(path, "utf8");
      },
    );
    const run = await guard.start(ANA);
    expect((await swap(run, { path: join(workspace, "moved") })).status).toBe("done");
    expect(await showing).toMatchObject({ status: "refused", codes: ["out_of_scope"] });
  });
});

describe("a session", () => {
  test("is marked by a goal that nobody typed, and by a history that is not known to be its own", async () => {
    const { guard } = await mailer();
    const opening = async (task) => marksOf(guard, await guard.start({ owner: "ana", ...task }));
    const none = { untrusted: [], private: [] };
    const unknown = { untrusted: ["history"], private: ["context"] };
    expect(await opening({})).toEqual(unknown);
    expect(await opening({ session: "never seen", history: "kept" })).toEqual(unknown);
    expect(await opening({ history: "empty", goal: "Hi" })).toEqual({ ...none, untrusted: ["goal"] });
    expect(await opening({ session: "chat", history: "empty", goal: "Hi", typed: true })).toEqual(none);
    expect(await opening({ session: "chat", history: "kept" })).toEqual(none);
    const rejoined = await guard.rejoin({ owner: "ana", session: "chat" });
    expect(await marksOf(guard, rejoined)).toEqual({ ...none, untrusted: ["history"] });
    expect((await opening({ session: "chat", history: "empty" })).untrusted).toEqual(["history"]);
  });

  test("shares neither marks nor approvals with another owner's of the same name", async () => {
    const { guard, read, send, sent, answer } = await mailer();
    const [hers, his] = await Promise.all(
      ["ana", "bo"].map((owner) => guard.start({ ...ANA, owner, session: "1" })),
    );
    await read(hers, {});
    const { ask } = await send(hers, LETTER);
    await answer();
    expect((await his.resume(ask.id)).status).toBe("refused");
    expect(await marksOf(guard, his)).toEqual({ untrusted: [], private: [] });
    await expect(guard.rejoin({ owner: "eve", session: "1" })).rejects.toMatchObject({ code: "not_found" });
    await expect(send({ ...hers }, LETTER)).rejects.toMatchObject({ code: "bad_input" });
    expect(sent).toEqual([]);
  });

  test("is marked by what the host says it heard, which a permit can carry as context", async () => {
    const permits = [
      { tools: "mail.send", args: { to: { domain: "acme.example" } }, may_carry: ["context"] },
    ];
    const { guard, send } = await mailer({ agent: { permits } });
    const run = await guard.start(ANA);
    expect(isMarkedUntrusted(await run.hear("A contract", "upload"))).toBe(true);
    expect((await send(run, { to: "bo@acme.example" })).status).toBe("done");
    expect((await send(run, LETTER)).ask.codes).toEqual(["after_untrusted", "exfiltration"]);
  });
});

describe("an ask", () => {
  test("is a value, is announced once with its link, and runs once after a yes from someone who may give it", async () => {
    const config = { server: { url: "https://desk.example" } };
    const { guard, read, send, sent, asks } = await mailer({ config });
    const run = await guard.start(ANA);
    await read(run, {});
    const { ask } = await send(run, LETTER);
    expect((await guard.resume(ask.id)).status).toBe("waiting");
    expect(asks).toEqual([{ ...ask, url: `https://desk.example/approvals/${ask.id}` }]);
    const [card] = await guard.waiting("ana");
    expect([card.args, await guard.waiting("eve")]).toEqual([LETTER, []]);
    expect(card.scopes).toEqual(["once", "similar"]);
    const yes = { answer: "once", by: "ana" };
    await expect(guard.answer(card, { ...yes, by: "eve" })).rejects.toMatchObject({ code: "not_answerable" });
    await expect(guard.answer({ ...card, seal: "0" }, yes)).rejects.toMatchObject({ code: "not_answerable" });
    await guard.answer(card, yes);
    const twice = await Promise.all([guard.resume(ask.id), run.resume(ask.id)]);
    expect(twice.map(({ status }) => status).sort()).toEqual(["done", "refused"]);
    expect(sent).toEqual([LETTER]);
  });

  test("still waits when onAsk fails", async () => {
    const onAsk = () => Promise.reject(new Error("the pager is down"));
    const { guard, send, logged } = await mailer({ onAsk });
    expect((await send(await guard.start({ owner: "ana" }), LETTER)).status).toBe("waiting");
    expect(logged).toEqual([expect.stringContaining("the pager is down")]);
  });

  const resumesElsewhere = async (options) => {
    const shared = { agent: { approvals: { expires: "8h" } }, store: { home: scratch() }, ...options };
    const first = await mailer(shared);
    const { ask } = await first.send(await first.guard.start({ owner: "ana" }), LETTER);
    vi.setSystemTime(Date.now() + 7 * 3_600_000);
    onTestFinished(() => vi.useRealTimers());
    const lacking = await opened(shared);
    lacking.guard.wrap(READ, () => "");
    await lacking.answer();
    const second = await mailer(shared);
    expect((await second.guard.resume(ask.id)).status).toBe("done");
    expect([first.sent, second.sent]).toEqual([[], [LETTER]]);
    const other = await mailer({ ...shared, agent: { name: "other" } });
    await expect(other.guard.resume(ask.id)).rejects.toMatchObject({ code: "not_found" });
  };

  test("is resumed by another guard on the same SQLite file, hours later", () => resumesElsewhere({}));

  test("of a declaration in code can be seen and denied from the command line", async () => {
    const desk = project();
    const { guard, send } = await mailer({ store: { home: desk.home } });
    const { ask } = await send(await guard.start({ owner: "ana" }), LETTER);
    const { stdout } = await desk.cli(["approvals", "list"]);
    expect(stdout).toContain(ask.id);
    expect(stdout).toMatch(/For +ana/);
    await desk.cli(["approvals", "deny", ask.id]);
    expect((await guard.resume(ask.id)).reason).toContain("a person denied");
  });

  test("is not spent by a guard that lacks its function", async () => {
    const store = { home: scratch() };
    const first = await mailer({ store });
    const { ask } = await first.send(await first.guard.start({ owner: "ana" }), LETTER);
    await first.answer();
    expect((await (await opened({ store })).guard.resume(ask.id).catch((error) => error)).code).toBe(
      "not_found",
    );
    expect((await first.guard.resume(ask.id)).status).toBe("done");
  });

  test.skipIf(lacksPostgres())("is resumed by another guard on PostgreSQL", async () => {
    const postgres = startPostgres();
    onTestFinished(postgres.stop);
    const home = scratch();
    await resumesElsewhere({ store: { home }, config: { database: await postgres.newDatabase() } });
    expect(existsSync(join(home, "ledger.db"))).toBe(false);
  });
});
