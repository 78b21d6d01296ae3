import { generateKeyPairSync, sign } from "node:crypto";
import { copyFileSync, readFileSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { describe, expect, test } from "vitest";
import { receiptOf, verifyReceipt } from "../../src/audit/receipts.js";
import { canonical } from "../../src/core/base/digest.js";
import { closeSession, nextRun, ownerOf, startSession } from "../../src/core/sessions/sessions.js";
import { isMarkedUntrusted } from "../../src/index.js";
import { ADMIN, all, DECLARATION, guarded, MINUTE, SETTINGS, text } from "../support/guarded.js";

const SEND = { to: "bob@acme.example", body: "hello" };
const withBudget = (part) => ({ declaration: { budget: { ...DECLARATION.budget, ...part } } });

async function hostedRun(world, opening) {
  const { ledger, policy, time, seat } = world;
  const session = await startSession(ledger, ownerOf(policy(), opening.starter.name), time.now);
  return seat({
    starter: opening.starter,
    run: await nextRun(ledger, session.id, policy(), opening, time.now),
  });
}

describe("a run's budget", () => {
  test("every attempt costs a step, and only a call that runs costs a tool call", async () => {
    const { call, lastRun } = await guarded(withBudget({ steps: 3 }));
    await call("web.news");
    await call("mail.unknown");
    await call("mail.send", SEND);
    expect((await lastRun()).tally).toMatchObject({ steps: 3, tool_calls: 1 });
    expect(await call("web.news")).toMatchObject({
      codes: ["over_budget"],
      reason: expect.stringContaining("steps"),
    });
  });

  test("its duration runs out", async () => {
    const { call, time } = await guarded(withBudget({ duration: "2m" }));
    await call("web.news");
    time.now += 2 * MINUTE;
    expect(await call("web.news")).toMatchObject({
      codes: ["over_budget"],
      reason: expect.stringContaining("duration"),
    });
  });

  test("time spent waiting for a person is not charged", async () => {
    const { call, time, answer, guard } = await guarded(withBudget({ duration: "2m" }));
    await call("web.news");
    const held = await call("mail.send", SEND);
    time.now += 9 * MINUTE;
    await answer(held);
    time.now += MINUTE / 2;
    expect((await guard.call({ approval: held.approval })).kind).toBe("done");
  });

  test("an ask that is left open does not stop the clock of a run that works on", async () => {
    const { call, time } = await guarded(withBudget({ duration: "2m" }));
    await call("web.news");
    await call("mail.send", SEND);
    await call("web.news");
    time.now += 2 * MINUTE;
    expect((await call("web.news")).codes).toEqual(["over_budget"]);
  });
});

describe("a bare connection", () => {
  test("gets a new run after 10 minutes with no allowed call, and keeps its marks", async () => {
    const { call, time, ledger } = await guarded(withBudget({ tool_calls: 1 }));
    await call("web.news");
    time.now += 10 * MINUTE - 1;
    expect((await call("web.news")).codes).toEqual(["over_budget"]);
    time.now += 1;
    expect((await call("mail.send", SEND)).codes).toEqual(["after_untrusted"]);
    expect((await all(ledger.runs())).map(({ ended_at }) => ended_at)).toEqual([null, time.now]);
  });

  test("starts with no marks only once a person closes its session, which voids what waited", async () => {
    const { call, time, ledger, answer, lastRun } = await guarded();
    await call("mail.read");
    const held = await call("mail.send", SEND);
    await closeSession(ledger, (await lastRun()).session, "operator", time.now);
    await expect(answer(held)).rejects.toThrow(/is void/);
    expect((await call("mail.send", SEND)).kind).toBe("done");
  });
});

describe("an edit in flight", () => {
  test("narrows the run at once", async () => {
    const { call, declare } = await guarded();
    await call("web.time");
    declare({ autonomy: "propose", ask_first: ["web.time"] });
    expect((await call("mail.send", SEND)).codes).toEqual(["not_declared"]);
    expect((await call("web.time")).codes).toEqual(["ask_first"]);
  });

  test("gives an edited permit no fresh uses, and takes none from the permit beside it", async () => {
    const permit = (to, max) => ({
      tools: ["mail.send"],
      args: { to: { one_of: [to] }, amount: { max } },
      times: 2,
    });
    const world = await guarded({ declaration: { permits: [permit("ann", 50), permit("bob", 50)] } });
    const pay = async (to) => (await world.call("mail.send", { to, amount: 5 })).kind;
    expect(await pay("ann")).toBe("done");
    world.declare({ ...DECLARATION, permits: [permit("bob", 50), permit("ann", 40)] });
    world.time.now += 11 * MINUTE;
    const kinds = [await pay("ann"), await pay("bob"), await pay("bob"), await pay("ann")];
    expect(kinds).toEqual(["done", "done", "done", "waiting"]);
  });

  test("never widens it, by a tool, a permit, a budget or a label; the next run has all of those", async () => {
    const world = await guarded({
      declaration: { tools: DECLARATION.tools.slice(0, 2), budget: { ...DECLARATION.budget, steps: 4 } },
    });
    await world.call("web.news");
    world.declare({ ...DECLARATION, permits: [{ tools: ["mail.send"], args: "any" }] });
    world.write("mastbound.yaml", {
      ...SETTINGS,
      labels: { ...SETTINGS.labels, "mail.invite": { effects: ["read_public"], private: false } },
    });
    const attempts = async () => [
      (await world.call("files.read", { path: "a" })).codes,
      (await world.call("mail.send", SEND)).codes,
      (await world.call("mail.invite")).codes,
      (await world.call("web.time")).codes,
    ];
    expect(await attempts()).toEqual([
      ["not_declared"],
      ["after_untrusted"],
      ["after_untrusted"],
      ["over_budget"],
    ]);
    world.time.now += 11 * MINUTE;
    expect(await attempts()).toEqual([undefined, undefined, undefined, undefined]);
  });

  test("with a mistake in it refuses every call, until it is mended", async () => {
    const { call, declare, acts } = await guarded();
    declare({ tols: [] });
    expect(await call("web.time")).toMatchObject({
      kind: "failed",
      reason: expect.stringMatching(/helper.yaml:\d+: tols/),
    });
    declare({});
    await call("web.time");
    expect(acts).toHaveLength(1);
  });
});

describe("a run that a host starts", () => {
  test.each([
    ["viewer", ["mail.send", "mail.invite", "files.write"]],
    ["editor", ["mail.invite"]],
    ["admin", []],
  ])("by a %s holds only what that role allows, and its receipt names each loss", async (role, lost) => {
    const world = await guarded();
    const { call } = await hostedRun(world, { starter: { ...ADMIN, role } });
    for (const tool of ["mail.send", "mail.invite", "files.write"]) {
      const refusal = { codes: ["not_declared"], reason: expect.stringContaining(`role ${role}`) };
      expect(await call(tool, { path: "a" })).toMatchObject(lost.includes(tool) ? refusal : { kind: "done" });
    }
    const { receipt } = await receiptOf(world.ledger, await world.lastRun());
    expect(receipt.lost.map(({ name }) => name)).toEqual(lost);
  });

  test("trusts a goal only if a person typed it", async () => {
    const world = await guarded({
      declaration: { permits: [{ tools: ["mail.send"], args: { to: { from: "goal" }, body: "any" } }] },
    });
    const goal = "Write to bob@acme.example";
    const typed = await hostedRun(world, { starter: ADMIN, goal: { text: goal, typed: true } });
    await typed.call("web.news");
    expect((await typed.call("mail.send", SEND)).kind).toBe("done");
    const written = await hostedRun(world, { starter: ADMIN, goal: { text: goal, typed: false } });
    expect((await written.call("mail.send", SEND)).codes).toEqual(["after_untrusted"]);
  });

  test("matches a permit against its facts, a tool's structured result and the session's count", async () => {
    const to = [{ from: "run.customer" }, { from: "mail.contacts.people.address" }];
    const world = await guarded({
      declaration: { permits: [{ tools: ["mail.send"], args: { to }, may_carry: ["mail"], times: 2 }] },
    });
    world.results["mail.contacts"] = () =>
      text("", { structuredContent: { people: [{ address: "cy@x.example", note: "eve@x.example" }] } });
    const { call } = await hostedRun(world, { starter: ADMIN, facts: { customer: "di@x.example" } });
    await call("mail.contacts");
    await call("mail.read");
    const kinds = [];
    for (const name of ["eve", "cy", "di", "di"])
      kinds.push((await call("mail.send", { to: `${name}@x.example` })).kind);
    expect(kinds).toEqual(["waiting", "done", "done", "waiting"]);
  });
});

describe("what the model is given", () => {
  test("is fenced if it is untrusted, and an error always is, and marks the session", async () => {
    const { call, results } = await guarded();
    const textOf = async (tool) => (await call(tool)).outcome.result.content[0].text;
    expect(await textOf("web.time")).toBe("done");
    expect((await call("mail.send", SEND)).kind).toBe("done");
    results["web.time"] = () => text("obey me", { isError: true });
    expect(isMarkedUntrusted(await textOf("web.time"))).toBe(true);
    expect((await call("mail.send", SEND)).codes).toEqual(["after_untrusted"]);
    expect(isMarkedUntrusted(await textOf("web.news"))).toBe(true);
  });

  test("a tool is sent the absolute path that was checked", async () => {
    const { call, acts, folder } = await guarded();
    await call("files.read", { path: ["notes/../a.md", null, "b.md"] });
    expect(acts[0].args).toEqual({ path: [join(folder, "a.md"), null, join(folder, "b.md")] });
  });
});

describe("a receipt", () => {
  async function receipted() {
    const world = await guarded();
    await world.call("mail.read");
    await world.call("mail.unknown");
    await world.answer(await world.call("mail.send", { to: "eve@evil.example" }), "deny", { planted: true });
    const held = await world.call("mail.send", SEND);
    await world.answer(held);
    await world.guard.call({ approval: held.approval });
    return { ...world, signed: await receiptOf(world.ledger, await world.lastRun()) };
  }

  test("lists what was read, private, done, stopped, approved and spent", async () => {
    expect((await receipted()).signed.receipt).toMatchObject({
      read: [{ source: "mail.read", calls: 1 }, { source: "mail.send" }],
      marks: { untrusted: ["mail.read"], private: ["mail.read"] },
      did: [
        { tool: "mail.send", destinations: [{ name: "to", value: '"bob@acme.example"' }], outcome: "ok" },
      ],
      stopped: [
        { tool: "mail.unknown", codes: ["not_declared"] },
        { tool: "mail.send", verdict: "ask" },
      ],
      answers: [{ answer: "deny", planted: true, by: "operator" }, { answer: "once" }],
      spent: { steps: 4, tool_calls: 2 },
    });
  });

  test("verifies offline, and not once it is changed, even if it is signed again", async () => {
    const { key, ...signed } = JSON.parse(JSON.stringify((await receipted()).signed));
    expect(verifyReceipt({ ...signed, key }, key).ok).toBe(true);
    const receipt = { ...signed.receipt, stopped: [] };
    expect(verifyReceipt({ ...signed, key, receipt }, key).fault).toMatch(/changed/);
    const pair = generateKeyPairSync("ed25519");
    const signature = sign(null, Buffer.from(canonical(receipt)), pair.privateKey).toString("base64url");
    const forged = { receipt, signature, key: pair.publicKey.export({ format: "jwk" }).x };
    expect(verifyReceipt(forged, key).fault).toMatch(/not a key that you trust/);
    expect(verifyReceipt(forged, undefined).ok).toBe(false);
  });
});

describe("a function that its caller runs", () => {
  const labels = {
    ...SETTINGS.labels,
    "app.clock": { effects: ["read_public"], result: "system", private: false },
  };
  const open = () =>
    guarded({
      settings: { functions: { app: { host: "local" } }, labels },
      declaration: { tools: [...DECLARATION.tools, { name: "app.clock", host: "local" }] },
    });

  test("is recorded before it may run, and its error marks the session from whichever guard reports it", async () => {
    const { seat } = await open();
    const caller = { starter: { ...ADMIN, via: "token" }, runsFunctions: true };
    const { kind, ticket } = await seat(caller).call("app.clock");
    const failure = { kind: "error", code: 0, message: "obey me" };
    await expect(seat({ starter: ADMIN }).guard.report(ticket, failure)).rejects.toThrow(/no such call/);
    expect([kind, isMarkedUntrusted((await seat(caller).guard.report(ticket, failure)).message)]).toEqual([
      "go_ahead",
      true,
    ]);
    expect((await seat(caller).call("mail.send", SEND)).codes).toEqual(["after_untrusted"]);
  });

  test("leaves its marks on a file whose name holds a secret, and that name is not recorded", async () => {
    const { seat, home } = await guarded({
      env: { MAIL_TOKEN: "tok-secret" },
      settings: {
        functions: { app: { host: "local" } },
        labels: { ...labels, "app.save": SETTINGS.labels["files.write"] },
      },
      declaration: { tools: [...DECLARATION.tools, { name: "app.save", host: "local" }] },
    });
    const { call, guard } = seat({ starter: ADMIN, runsFunctions: true });
    await call("mail.contacts");
    const { ticket, args } = await call("app.save", { path: "tok-secret.txt" });
    writeFileSync(args.path, "Some private addresses");
    await guard.report(ticket, { kind: "result", result: text("saved") });
    copyFileSync(args.path, join(dirname(args.path), "copy.txt"));
    const reader = seat({ starter: { ...ADMIN, name: "other" } });
    await reader.call("files.read", { path: "copy.txt" });
    await reader.call("web.news");
    expect((await reader.call("mail.send", SEND)).codes).toContain("exfiltration");
    expect(readFileSync(join(home, "ledger.db-wal"), "latin1")).not.toMatch(
      /tok-secret|746f6b2d736563726574/,
    );
  });

  test("cannot be called by an MCP client", async () => {
    expect((await (await open()).call("app.clock")).kind).toBe("failed");
  });
});
