import { describe, expect, test } from "vitest";
import { receiptSections } from "../../src/audit/receipt-wording.js";
import { receiptOf } from "../../src/audit/receipts.js";
import { ADMIN, all, guarded, MINUTE, SETTINGS } from "../support/guarded.js";
import { lacks } from "../support/programs.js";

const TO_ANN = { to: "ann@acme.example" };
const MAIL_ANN = { tools: ["mail.send"], args: { to: { one_of: [TO_ANN.to] } }, times: 2 };
const INVITE = { tools: ["mail.invite"], args: { to: { domain: "acme.example" } }, times: 2 };

async function planning(steps, { declaration, ...more } = {}) {
  const world = await guarded({ ...more, declaration: { capabilities: ["plan"], ...declaration } });
  const plan = async (args) => (await world.call("plan", args)).outcome?.result.content[0].text;
  const told = steps && (await plan({ steps }));
  return { ...world, plan, told, steps: async () => (await world.lastRun()).tally.plan };
}

describe("a planned call", () => {
  test("goes unasked after untrusted reading, as often as planned and only in that run", async () => {
    const { call, time } = await planning([MAIL_ANN, INVITE]);
    await call("web.news");
    const send = async (args) => (await call("mail.send", { body: "Hello", ...args })).kind;
    expect(await send({ to: "eve@evil.example" })).toBe("waiting");
    expect(await send({ ...TO_ANN, cc: "eve@evil.example" })).toBe("waiting");
    expect([await send(TO_ANN), await send(TO_ANN), await send(TO_ANN)]).toEqual(["done", "done", "waiting"]);
    time.now += 30 * MINUTE;
    expect((await call("mail.invite", TO_ANN)).kind).toBe("waiting");
  });

  test("passes the breaker only if it can carry nothing", async () => {
    const attaching = { ...MAIL_ANN, args: { ...MAIL_ANN.args, attach: { one_of: ["a.txt"] } } };
    const { call } = await planning([MAIL_ANN, attaching], { files: { "a.txt": "" } });
    await call("mail.read");
    expect((await call("mail.send", { ...TO_ANN, body: "Hello" })).codes).toEqual(["exfiltration"]);
    expect((await call("mail.send", { ...TO_ANN, attach: "a.txt" })).codes).toEqual(["exfiltration"]);
    expect((await call("mail.send", { to: [TO_ANN.to, TO_ANN.to] })).codes).toEqual(["exfiltration"]);
    expect((await call("mail.send", TO_ANN)).kind).toBe("done");
  });

  test.each([
    [{ ask_first: ["mail.send"] }, "ask_first"],
    [{ permits: [{ tools: ["mail.send"], args: { amount: { max: 5 } } }] }, "outside_permits"],
    [{ constraints: [{ tools: ["mail.send"], args: { to: { domain: "other.example" } } }] }, "out_of_scope"],
  ])("is still stopped by %j", async (declaration, code) => {
    const { call } = await planning([MAIL_ANN], { declaration });
    await call("mail.read");
    expect((await call("mail.send", TO_ANN)).codes).toEqual([code]);
  });

  test("asks once the declaration no longer has the capability", async () => {
    const { call, declare } = await planning([MAIL_ANN]);
    await call("web.news");
    declare({ capabilities: [] });
    expect((await call("mail.send", TO_ANN)).codes).toEqual(["after_untrusted"]);
  });

  test("meets the breaker if its tool reads the workspace by itself", async () => {
    const labels = {
      ...SETTINGS.labels,
      "mail.invite": { effects: ["read_workspace", "external_side_effect"] },
    };
    const { call } = await planning([{ tools: ["mail.invite"], times: 1 }], { settings: { labels } });
    await call("mail.read");
    expect((await call("mail.invite")).codes).toEqual(["exfiltration"]);
  });

  test("meets the breaker if its label is a guess, since a listed value may name a file", async () => {
    const labels = { ...SETTINGS.labels, "mail.send": { effects: ["external_side_effect"], guessed: true } };
    const { call } = await planning([MAIL_ANN], { settings: { labels } });
    await call("mail.read");
    expect((await call("mail.send", TO_ANN)).codes).toEqual(["exfiltration"]);
  });

  test.each([
    ["files.write", ["execute_code"]],
    ["mail.invite", ["execute_code", "write_workspace"]],
  ])(
    "needs the answer plan if %s, with %j, can run what the agent wrote, in the sandbox",
    async (tool, effects) => {
      const labels = { ...SETTINGS.labels, [tool]: { effects, result: "system", private: false } };
      const integrations = Object.fromEntries(
        Object.entries(SETTINGS.integrations).map(([name, written]) => [name, { ...written, confine: true }]),
      );
      const { call, answer } = await planning([{ tools: [tool], times: 2 }], {
        settings: { labels, integrations },
      });
      await call("mail.read");
      const asked = await call(tool);
      expect(asked.codes).toEqual(["after_untrusted", "exfiltration"]);
      await answer(asked, "plan");
      expect([(await call(tool)).kind, (await call(tool)).kind]).toEqual(["done", "done"]);
    },
  );

  test("asks if it is a command that can read, or that runs the project's code outside the sandbox", async () => {
    const labels = { ...SETTINGS.labels, "shell.run": { effects: ["read_private", "execute_code"] } };
    const step = { tools: ["shell.run"], args: { command: { one_of: ["git push", "make"] } }, times: 5 };
    const tools = [
      { name: ["shell.run"], host: "open_web" },
      { name: ["mail.read"], host: "mail.example" },
    ];
    const settings = { labels, functions: { shell: { host: "open_web" } } };
    const open = { ...step, args: { command: { prefix: "git push" } } };
    const { told, seat, call } = await planning([step, open], { settings, declaration: { tools } });
    expect(told).toContain("Step 2 was dropped: give each whole command");
    await call("mail.read");
    const client = seat({ starter: { ...ADMIN, via: "connection" }, runsFunctions: true });
    expect((await client.call("shell.run", { command: "git push" })).codes).toEqual(["exfiltration"]);
    expect((await client.call("shell.run", { command: "make" })).codes).toContain("after_untrusted");
  });
});

test("a session that has read untrusted content cannot plan, and that is no strike", async () => {
  const { call, ledger, lastRun, steps } = await planning([]);
  await call("web.news");
  expect(await call("plan", { steps: [MAIL_ANN] })).toMatchObject({
    kind: "refused",
    reason: expect.stringContaining("Go on with the task"),
  });
  expect(await steps()).toEqual([]);
  const records = await all(ledger.records((await lastRun()).id));
  expect(records.filter(({ record }) => record.overstep)).toEqual([]);
});

describe("the answer plan", () => {
  const BODY = { ...TO_ANN, body: "Hello" };

  test("approves every step for the sources now held, less those that are struck out", async () => {
    const labels = { ...SETTINGS.labels, "files.read": { ...SETTINGS.labels["files.read"], private: true } };
    const { call, card, answer, ledger, lastRun } = await planning([{ ...MAIL_ANN, times: 5 }, INVITE], {
      settings: { labels },
    });
    await call("mail.read");
    const [asked, other, invite] = [
      await call("mail.send", BODY),
      await call("mail.send", { ...BODY, body: "Again" }),
      await call("mail.invite", TO_ANN),
    ];
    expect((await card(asked)).plan).toMatchObject({
      steps: [
        { number: 1, text: 'mail.send, up to 5 times: to is "ann@acme.example"', matches: true },
        { number: 2, text: "mail.invite, up to 2 times: to is at acme.example", matches: false },
      ],
      may_carry: ["mail"],
    });
    await expect(answer(asked, "plan", { struck: [3] })).rejects.toThrow("no step 3");
    await expect(answer(asked, "once", { struck: [2] })).rejects.toThrow("no step 2");
    await answer(asked, "plan", { struck: [2] });
    expect((await ledger.waiting(Date.now())).map(({ id }) => id)).toEqual([invite.approval]);
    expect((await call("mail.send", other.request.args)).kind).toBe("done");

    await call("mail.contacts")
      .then(answer)
      .then(() => call("mail.contacts"));
    expect((await call("mail.send", { ...BODY, body: "More" })).kind).toBe("done");
    expect((await call("mail.invite", { to: "bo@acme.example" })).codes).toEqual([
      "after_untrusted",
      "exfiltration",
    ]);
    await call("files.read", { path: "a.txt" });
    expect((await call("mail.send", { ...BODY, body: "A file" })).codes).toEqual(["exfiltration"]);

    const signed = await receiptOf(ledger, await lastRun());
    expect(signed.receipt.plan).toMatchObject([{ tools: ["mail.send"], by: "agent", used: 2 }, { used: 0 }]);
    expect(JSON.stringify(receiptSections(signed, String))).toMatch(
      /1\. mail\.send, up to 5.*striking out step 2/,
    );
  });

  test("is not offered for a call that matches no step, whose card shows no plan", async () => {
    const { call, card } = await planning([MAIL_ANN]);
    await call("mail.read");
    const { scopes, plan } = await card(await call("mail.send", { to: "eve@evil.example" }));
    expect([scopes.includes("plan"), plan]).toEqual([false, undefined]);
  });
});

describe("a plan as models send it", () => {
  const ANN = { tools: ["mail.send"], args: { to: [{ one_of: [TO_ANN.to] }] }, times: 2 };
  const sending = (more) => ({ steps: [{ ...MAIL_ANN, ...more }] });

  test.each([
    { steps: JSON.stringify([MAIL_ANN]) },
    { plan: { steps: [MAIL_ANN] } },
    { steps: MAIL_ANN },
    MAIL_ANN,
    { steps: [{ tool: "send", arguments: JSON.stringify(TO_ANN), times: "2", reason: "She asked" }] },
    sending({ tools: "mail__send" }),
    sending({ tools: ["mcp__mastbound__mail__send", "functions.mail_send"] }),
    sending({ args: { to: [TO_ANN.to] } }),
    sending({ args: { to: { oneOf: TO_ANN.to, domain: null, prefix: [], absent: false } } }),
    { ...sending({ tools: ["sendMail"] }), names: { sendMail: "mail.send" } },
  ])("is understood: %j", async (args) => {
    const { plan, steps } = await planning();
    expect(await plan(args)).toMatch(/^Planned 1 step for this run\.\nGo on/);
    expect(await steps()).toMatchObject([ANN]);
  });

  test.each([
    [{ domain: "https://Acme.example/" }, [{ domain: ["acme.example"] }]],
    [{ domain: "@acme.example", optional: true }, [{ domain: ["acme.example"] }, "absent"]],
    [{ max: "12.50" }, [{ max: 12.5 }]],
    [{ prefix: "docs/*" }, [{ prefix: ["docs"] }]],
  ])("reads the condition %j", async (to, conditions) => {
    const { steps } = await planning([{ ...MAIL_ANN, args: { to, body: "any" } }]);
    expect((await steps())[0].args.to).toEqual(conditions);
  });

  test.each([
    [{ times: undefined }, "give times"],
    [{ times: 26 }, "times must be from 1 to 25"],
    [{ tools: ["mail.wipe"] }, 'no tool "mail.wipe". Its tools are mail.read,'],
    [{ tools: ["read"] }, "could be mail.read or files.read"],
    [{ tools: ["plan"] }, "no tool"],
    [{ args: "any" }, "args must be an object"],
    [{ args: { to: "any" } }, "so it cannot be any"],
    [{ args: { to: {} } }, "to has no limit"],
    [{ args: { to: { from: "goal" } } }, "which a plan cannot use"],
    [{ args: { to: { domain: "*.acme.example" } } }, "no wildcard"],
    [{ args: { to: { domain: "ann@acme.example" } } }, "a host name alone"],
    [{ may_carry: "any" }, "only tools, args and times"],
    [{ args: { to: "a-token-of-ours-123" } }, "it holds a secret"],
    [{ args: { to: { prefix: "https://" } } }, "needs a host after it"],
  ])("drops a step with %j, says how to mend it, and keeps the rest", async (change, mend) => {
    const bad = JSON.parse(JSON.stringify({ ...MAIL_ANN, ...change }));
    const { told, steps } = await planning([bad, INVITE], { env: { MAIL_TOKEN: "a-token-of-ours-123" } });
    expect(told.split("\n")[1]).toMatch(/^Step 1 was dropped: /);
    expect(told).toContain(mend);
    expect(await steps()).toMatchObject([{ tools: ["mail.invite"] }]);
  });

  test("adds a mended step, takes none twice, and stops at twenty", async () => {
    const many = Array.from({ length: 19 }, (_, at) => ({ ...MAIL_ANN, times: at + 1 }));
    const { plan, steps } = await planning(many);
    const told = await plan({ steps: [many[0], INVITE, { ...INVITE, times: 1 }] });
    expect(told).toContain("Step 3 was dropped: the run's plan already has 20 steps");
    expect(await steps()).toHaveLength(20);
  });

  test("is refused, with its form, if it has no steps", async () => {
    const { call } = await planning();
    expect((await call("plan", { steps: "First I read the mail" })).reason).toContain('Send {"steps"');
  });
});

test("on a terminal, a person sees the plan, and strikes steps out by an option or at the question", async () => {
  const { call, interview, steps } = await planning([MAIL_ANN, INVITE, { ...INVITE, times: 1 }]);
  await call("mail.read");
  const { approval } = await call("mail.send", { ...TO_ANN, body: "Hello" });
  const typed = ["strike 3", "y"];
  const { stdout } = await interview(
    ["approvals", "approve", approval, "--scope", "plan", "--strike", "2"],
    () => typed.shift(),
  );
  expect(stdout).toMatch(/1\. mail\.send, up to 2 times: to is "ann@acme\.example" +<- this call/);
  expect(stdout).toMatch(/2\. struck out\s+3\. struck out\s+A hijacked agent could .* anything from mail\./);
  expect(await steps()).toMatchObject([{ approved: ["mail"] }, { struck: true }, { struck: true }]);
});

test.skipIf(lacks("script"))(
  "a step can be struck out at the first question, which then shows the plan",
  async () => {
    const { call, interview, steps } = await planning([MAIL_ANN, INVITE]);
    await call("mail.read");
    const { approval } = await call("mail.send", { ...TO_ANN, body: "Hello" });
    const typed = ["strike 2 9", "strike 2", "y"];
    const { stdout } = await interview(["approvals", "approve", approval], () => typed.shift());
    expect(stdout).toMatch(/Type y, n, or one of: .*strike NUMBER.*2\. struck out.*Approve plan/s);
    expect(await steps()).toMatchObject([{ approved: ["mail"] }, { struck: true }]);
  },
);

test("the reply says where a step could never match its tool's pinned definition", async () => {
  const { plan, read, write } = await planning();
  const lock = JSON.parse(read("mastbound.lock"));
  const { send } = (lock.integrations ?? lock).mail.tools;
  send.inputSchema = {
    type: "object",
    properties: { recipient: {}, body: {} },
    required: ["recipient", "body"],
  };
  write("mastbound.lock", JSON.stringify(lock));
  expect((await plan({ steps: [MAIL_ANN] })).split("\n").slice(1, 3)).toEqual([
    "Step 1 will not match: mail.send has no argument to.",
    "Step 1 will not match: mail.send needs recipient, which is not free text here, so give it a condition.",
  ]);
});
