import { expect, test } from "vitest";
import { findSubject } from "../../src/analysis/commands/subjects.js";
import { could } from "../../src/analysis/could.js";
import { declarationSections } from "../../src/analysis/declaration-wording.js";
import { wideningsOf } from "../../src/analysis/diff.js";
import { isAsExpected } from "../../src/analysis/probe.js";
import { replayHistory } from "../../src/analysis/replay.js";
import { ANY_ADMIN } from "../../src/analysis/subject.js";
import { suggest } from "../../src/analysis/suggest.js";
import { worstCase } from "../../src/analysis/worst-case.js";
import { worstCaseSections } from "../../src/analysis/worst-case-wording.js";
import { nextRun, ownerOf, startSession } from "../../src/core/sessions/sessions.js";
import { recordedSessions } from "../../src/host/recorded-sessions.js";
import { ADMIN, all, guarded, MINUTE } from "../support/guarded.js";
import { ask, desk, subjectOf } from "./desk.js";

const tools = ["mail.send"];
const op = "tool:mail.send";
const LIMIT = { tools, args: { to: { from: "run.customer" }, amount: { max: 50 } } };
const CONSTRAINT = {
  tools,
  args: { to: { from: "run.customer" }, amount: { max: { from: "run.order_value" } } },
  total: { amount: 200 },
  per: "run.customer",
  within: "24h",
};
const TERMS =
  "to is the run's customer, amount is a number from 0 to the run's order_value; at most a total amount of 200 for each run.customer within 24h, across sessions";

const subject = (fields) => subjectOf(desk(fields));
const unmarkedLines = (fields) => worstCaseSections(worstCase(subject(fields)), [])[0].lines;

test("worst-case says what an agent can do until it has read something, and within which limits", () => {
  const sending = "It can act in the outside world with mail.send, ";
  expect(JSON.stringify(worstCaseSections(worstCase(subject({})), []))).not.toContain("do nothing");
  expect(unmarkedLines({})).toContain(`${sending}with any arguments in its scope.`);
  expect(unmarkedLines({ permits: [LIMIT] })).toContain(
    `${sending}only by permit 1: to is the run's customer, amount is a number from 0 to 50.`,
  );
  expect(unmarkedLines({ constraints: [CONSTRAINT] })).toContain(`${sending}within a constraint: ${TERMS}.`);
  for (const closed of [{ ask_first: tools }, { constraints: [{ tools, times: 0 }] }])
    expect(unmarkedLines(closed).join()).not.toContain("mail.send");
});

test.each([
  [{ tools, may_carry: ["mail"] }, true],
  [{ tools, args: { to: "any", amount: { min: 20 } } }, false],
])("worst-case shows a call that meets both a constraint and the permit %j", (permit, leaks) => {
  const { findings } = worstCase(subject({ constraints: [CONSTRAINT], permits: [permit] }));
  expect(findings.map(({ kind }) => kind)).toEqual(leaks ? ["effect", "leak"] : ["effect"]);
  for (const { open, sentence, question } of findings) {
    expect([open, isAsExpected(ask(question))]).toEqual([false, true]);
    expect(sentence).toContain(TERMS);
  }
});

test("worst-case finds a call whose constraint needs a look-up first", () => {
  const constraints = [{ tools, args: { to: { from: "crm.lookup.email" } } }];
  const { findings } = worstCase(subject({ constraints, permits: [{ tools, may_carry: ["crm"] }] }));
  const { question } = findings.find(({ kind }) => kind === "leak");
  expect(question.calls[0].op).toBe("tool:crm.lookup");
  expect(isAsExpected(ask(question))).toBe(true);
});

test("could does not say no for want of a fact, and says what it assumed", () => {
  const answer = (fields, args = undefined) => could(subject(fields), { op, args }, ANY_ADMIN);
  const constrained = { constraints: [CONSTRAINT] };
  expect(answer(constrained)).toMatchObject({ verdict: "allow" });
  expect(answer(constrained).conditions.join("\n")).toMatch(
    /refused outside this constraint.*\n.*assumes a run/,
  );
  expect(answer(constrained, { to: "ann", amount: 200 }).verdict).toBe("allow");
  expect(answer(constrained, { to: "ann", amount: 201 }).codes).toEqual(["out_of_scope"]);
  expect(answer({ permits: [LIMIT] }).verdict).toBe("allow");
  expect(answer({ permits: [LIMIT] }, { to: "ann", amount: 51 }).codes).toEqual(["outside_permits"]);
});

test("a declaration's page shows its constraints", () => {
  const sections = declarationSections(subject({ constraints: [CONSTRAINT] }));
  expect(sections.find(({ heading }) => heading === "Constraints").lines).toEqual([`1. mail.send: ${TERMS}`]);
});

test.each([
  [{ total: { amount: 200.01 } }, "amount may add up to more than 200"],
  [{ within: "23h" }, "amount may add up to more than 200"],
  [{ per: "run.ticket" }, "amount may add up to more than 200"],
  [{ args: { amount: CONSTRAINT.args.amount } }, "to need no longer be the run's customer"],
  [{ args: { ...CONSTRAINT.args, amount: { max: 1 } } }, "amount need no longer be"],
  [{ total: { amount: 100 }, within: "48h", times: 3 }, undefined],
])("diff of a constraint changed by %j says: %s", (change, words) => {
  const [old, next] = [CONSTRAINT, { ...CONSTRAINT, ...change }].map((one) =>
    subject({ constraints: [one] }),
  );
  expect(wideningsOf(old, next).map(({ sentence }) => sentence)).toEqual(
    words ? [expect.stringContaining(words)] : [],
  );
});

test("diff sees that removing a limiting permit, or adding a constraint that a permit inherits, allows more", () => {
  expect(wideningsOf(subject({ permits: [LIMIT] }), subject({}))[0].sentence).toContain(
    "no permit sets a limit",
  );
  const permits = [{ tools }];
  expect(wideningsOf(subject({ permits }), subject({ permits, constraints: [CONSTRAINT] }))).toHaveLength(1);
});

async function recorded(world) {
  const found = findSubject("helper", { config: world.config }, world.machine);
  return [found, recordedSessions(found, world.machine)];
}

test("replay counts across sessions, in the order in which their calls were made", async () => {
  const world = await guarded();
  const { ledger, policy, time } = world;
  const start = async () => {
    const session = await startSession(ledger, ownerOf(policy(), ADMIN.name), time.now);
    return world.seat({
      starter: ADMIN,
      run: await nextRun(ledger, session.id, policy(), { starter: ADMIN }, time.now),
    });
  };
  const sessions = [await start(), await start()];
  for (const [at, amount] of [10, 80, 20, 70].entries()) {
    await sessions[at % 2].call("mail.send", { amount });
    time.now += (at === 2 ? 20 : 1) * MINUTE;
  }
  world.declare({ constraints: [{ tools, total: { amount: 100 }, within: "10m" }] });
  const { changes } = await replayHistory(...(await recorded(world)));
  expect(changes).toMatchObject([{ args: { amount: 20 }, was: "allow", now: "refuse" }]);
});

test("suggest proposes no permit that would undo a limit, however often it was approved", async () => {
  const world = await guarded({ declaration: { permits: [{ tools, args: { amount: { max: 50 } } }] } });
  await world.call("web.news");
  for (const _ of [1, 2, 3]) {
    const waiting = await world.call("mail.send", { amount: 900 });
    expect((await world.card(waiting)).misses).toEqual([expect.stringContaining("amount")]);
    await world.answer(waiting);
    await world.guard.call({ approval: waiting.approval });
  }
  const [found, sessions] = await recorded(world);
  const written = { file: found.file, text: world.read("agents/helper.yaml") };
  expect(await suggest(found, written, await all(sessions), 2)).toMatchObject({
    suggestions: [],
    withheld: [expect.stringContaining("mail.send sets a limit")],
  });
});
