import fc from "fast-check";
import { expect, test } from "vitest";
import { wideningsOf } from "../../src/analysis/diff.js";
import { playAll } from "../../src/analysis/play.js";
import { project } from "../support/project.js";
import { desk, LABELS, subjectOf, TO_ACME } from "./desk.js";
import { fields, labels, loaded, scripts } from "./random.js";

const WITH_INERT = { labels: { ...LABELS, "mail.send": { ...LABELS["mail.send"], inert: ["format"] } } };
const compare = (old, next) =>
  wideningsOf(subjectOf(desk(old), WITH_INERT), subjectOf(desk(next), WITH_INERT));
const permit = (more) => ({ permits: [{ ...TO_ACME, ...more }] });
const to = (condition) => permit({ args: { to: condition }, may_carry: [] });
const budget = (more) => ({ budget: { ...desk().budget, ...more } });

test.each([
  ["tools", { tools: desk().tools.slice(0, 1) }, {}],
  ["capabilities", {}, { capabilities: ["read_page"] }],
  ["hosts", { hosts: [{ host: "a.example" }] }, { hosts: [{ host: "a.example" }, { host: "open_web" }] }],
  ["hosts", { hosts: [{ host: "open_web" }] }, { hosts: [{ host: "a.example" }, { host: "open_web" }] }],
  [
    "hosts",
    { hosts: [{ host: "a.example" }] },
    { hosts: [{ host: "a.example", headers: { key: "${KEY}" } }] },
  ],
  ["autonomy", { autonomy: "draft" }, {}],
  ["autonomy", { kind: "retrieval" }, {}],
  ["kind", {}, { kind: "program" }],
  ["delegates", { kind: "supervisor" }, { kind: "supervisor", delegates: ["other"] }],
  ["retrieval", { retrieval: { path: "/help" } }, {}],
  ["retrieval", { retrieval: { types: ["faq"] } }, {}],
  ["retrieval", { retrieval: { locales: ["en"] } }, { retrieval: { locales: ["en", "de"] } }],
  ["retrieval", {}, { retrieval: { ref: ["live", "draft"] } }],
  ["ask_first", { ask_first: ["mail.send"] }, {}],
  ["budget", {}, budget({ duration: "6m" })],
  ["budget", {}, budget({ money: "0.01" })],
  ["approvals", {}, { approvals: { expires: "1h" } }],
  ["permits", {}, permit({})],
  ["permits", permit({}), permit({ may_carry: ["mail", "crm"] })],
  ["permits", permit({ may_carry: ["mail.read"] }), permit({})],
  ["permits", permit({}), permit({ may_carry: "any" })],
  ["permits", permit({ times: 2 }), permit({ times: 3 })],
  ["permits", permit({ times: 2 }), permit({})],
  ["permits", permit({}), permit({ args: { ...TO_ACME.args, subject: "any" } })],
  ["permits", permit({ args: { ...TO_ACME.args, format: { one_of: ["text"] } } }), permit({})],
  ["permits", to({ one_of: ["ann@acme.example"] }), to({ domain: "acme.example" })],
  ["permits", to({ domain: "acme.example" }), to([{ domain: "acme.example" }, "absent"])],
  ["permits", to({ domain: "acme.example", from: "goal" }), to({ from: "goal" })],
  ["permits", to({ under: "out/a" }), to({ under: "out" })],
  ["permits", to({ max: 10 }), to({ min: -1, max: 10 })],
  ["permits", to({ links: "none" }), permit({ args: "any", may_carry: [] })],
])("%s: from %j to %j widens, and the way back does not", (field, narrow, wide) => {
  expect(compare(narrow, wide).map((one) => one.field)).toEqual([field]);
  expect(compare(wide, narrow)).toEqual([]);
});

test("a change of host, or a folder with a longer name, widens both ways", () => {
  const at = (host) => ({ tools: [{ name: "mail.read", host }] });
  expect(compare(at("a.example"), at("b.example"))).toHaveLength(1);
  expect(compare({ retrieval: { path: "/help" } }, { retrieval: { path: "/helpdesk" } })).toHaveLength(1);
});

test("a scheme beside a domain allows URLs that the domain alone did not", () => {
  expect(compare(to({ domain: "acme.example" }), to({ domain: "acme.example", scheme: "ftp" }))).toHaveLength(
    1,
  );
});

test("splitting a counted permit in two doubles it", () => {
  const each = (address, times) => ({ ...TO_ACME, args: { to: { one_of: [address] } }, times });
  const split = (times) => ({ permits: [each("a@acme.example", times), each("b@acme.example", times)] });
  expect(compare(permit({ times: 2 }), split(2))).toHaveLength(1);
  expect(compare(permit({ times: 2 }), split(1))).toEqual([]);
});

test("reordering counted permits for one tool can fit more calls, and so widens", () => {
  const permits = [
    { ...TO_ACME, times: 1 },
    { ...TO_ACME, args: { to: { one_of: ["a@acme.example"] } }, times: 1 },
  ];
  expect(compare({ permits }, { permits: permits.toReversed() })).not.toEqual([]);
  expect(compare({ permits }, { permits, purpose: "Other words" })).toEqual([]);
});

test("when a change is called harmless, the old declaration allows all that the new one does", () => {
  let compared = 0;
  const property = fc.property(
    fc.record(fields),
    fields.permits,
    fields.constraints,
    fc.nat(),
    labels,
    scripts(6),
    (given, others, constraints, pick, byTool, sessions) => {
      const old = loaded(given, byTool);
      expect(wideningsOf(old, old)).toEqual([]);
      const [other] = others;
      const edits = ["args", "may_carry", "times", "tools"].map((key) =>
        given.permits.map((one, at) =>
          at === pick % given.permits.length ? { ...one, [key]: other[key] } : one,
        ),
      );
      const changes = [
        ...[...edits, given.permits.toReversed(), [other]].map((permits) => ({ permits })),
        { constraints },
        { constraints: [...constraints, ...given.constraints] },
      ];
      for (const change of changes) {
        const next = loaded({ ...given, ...change }, byTool);
        if (wideningsOf(old, next).length > 0) continue;
        for (const script of sessions) {
          const played = playAll(next, {
            ...script,
            calls: script.calls.map((step) => ({ ...step, approved: false, new_run: true })),
          });
          const unasked = played.filter(({ ran }) => ran);
          const before = playAll(old, { ...script, calls: unasked.map(({ step }) => step) });
          expect(before.every(({ ran }) => ran)).toBe(true);
          compared += unasked.filter(({ decision }) => decision.permits.length > 0).length;
        }
      }
    },
  );
  fc.assert(property, { seed: 5, numRuns: 50 });
  expect(compared).toBeGreaterThan(10);
});

test("diff exits 1 and says what is newly allowed", async () => {
  const wide = permit({ args: { to: { domain: ["acme.example", "evil.example"] }, body: "any" } });
  const here = project({ "old.yaml": desk(permit({})), "new.yaml": desk(wide), "labels.yaml": LABELS });
  const diff = (...files) => here.cli(["agent", "diff", ...files, "--labels", "labels.yaml"]);
  const [wider, narrower] = await Promise.all([diff("old.yaml", "new.yaml"), diff("new.yaml", "old.yaml")]);
  expect(wider.stdout).toContain(
    "permits: permit 1, for mail.send: to may be at acme.example or evil.example",
  );
  expect([wider.code, narrower.code]).toEqual([1, 0]);
});
