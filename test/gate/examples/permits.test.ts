import { expect, test } from "vitest";
import { valuesAt } from "../../../src/core/gate/fields.js";
import { MOST_PARTS, meets, standsInGoal } from "../../../src/core/gate/permits/conditions.js";
import { carryFault, namesOperation, uncarried } from "../../../src/core/gate/permits/permits.js";
import {
  BOTH,
  decided,
  delegate,
  grant,
  HEARD,
  host,
  label,
  permit,
  SEND,
  said,
  state,
  tool,
} from "./facts.js";

const readings = new Map(
  Object.entries({
    "bo@acme": { domain: "acme" },
    "eve@evil": { domain: "evil" },
    "http://acme": { domain: "acme", scheme: "http" },
    "https://acme": { domain: "acme", scheme: "https" },
    "https://acme/eve@evil": { domain: "acme", scheme: "https" },
    "xhttp://acme": { domain: "acme", scheme: "xhttp" },
    "httpx://acme": { domain: "acme", scheme: "httpx" },
    "out/a": { places: ["/work/out/a"] },
    "out/link": { places: ["/work/out/link", "/work/diary"] },
    words: { linkless: true },
    "see evil.example": { linkless: false },
    5: { domain: "acme" },
  }),
);
const KNOWN = state({
  goal: "Pay Bo 10 (true)",
  facts: { users: ["bo", ["", 7, null]] },
  returned: { "crm.find.id": ["c1"] },
});

test.each([
  [
    { one_of: ["a", { b: [1, 2], c: null }] },
    ["a", { c: null, b: [1, 2] }, ["a", ["a"]]],
    [
      "b",
      [],
      ["a", "b"],
      null,
      {},
      { b: [1, 3], c: null },
      { b: [1, 2, 3], c: null },
      { b: [1, 2], c: null, d: 1 },
      { b: { 0: 1, 1: 2, length: 2 }, c: null },
    ],
  ],
  [{ one_of: [{}, ["a"]] }, [{}, ["a"]], [5, "a", []]],
  [
    { domain: ["other", "acme"] },
    ["bo@acme", "http://acme", "https://acme"],
    ["eve@evil", "https://acme/eve@evil", "xhttp://acme", "httpx://acme", "unread", 5],
  ],
  [{ domain: ["acme"], scheme: ["ftp", "xhttp"] }, ["xhttp://acme"], ["bo@acme", "https://acme"]],
  [{ scheme: ["https"] }, ["https://acme"], ["http://acme", "unread"]],
  [{ under: ["/tmp", "/work/out"] }, ["out/a"], ["out/link", "words", "unread"]],
  [{ max: 10 }, [0, 10], [-1, 11, "5"]],
  [{ min: 2 }, [2, 1e6], [1, 1e300]],
  [
    { links: "none" },
    ["words", { words: ["words", 1] }, 7],
    ["see evil.example", "unread", { "see evil.example": 1 }, { words: ["unread"] }, null, [], [null]],
  ],
  [{ from: { kind: "goal" } }, ["Bo", 10], ["Eve", 1, true]],
  [{ from: { kind: "fact", name: "users" } }, ["bo", 7], ["eve", "", null]],
  [{ from: { kind: "result", tool: "crm.find", field: "id" } }, ["c1"], ["c2"]],
  [{ from: { kind: "result", tool: "crm.find", field: "mail" } }, [], ["c1"]],
  [{}, ["xhttp://acme", Array(MOST_PARTS + 1).fill(1)], []],
  [{ max: 1 }, [Array(MOST_PARTS).fill(1)], [[Array(MOST_PARTS + 1).fill(1)]]],
  ["any", [null, []], []],
  ["absent", [], [null, ""]],
])("the condition %j", (condition, matches, misses) => {
  const met = (value) => meets(value, ["absent", condition], tool({ readings }), KNOWN);
  expect([matches.filter((value) => !met(value)), misses.filter(met)]).toEqual([[], []]);
});

test("a value stands in the goal only as whole tokens", () => {
  const long = "a".repeat(2048);
  const standing = [
    ["bo@a", "jimbo@a or (bo@a)."],
    ["10", "Pay\n€10"],
    ["Bo Li", "Bo Li"],
    [long, long],
  ];
  expect(standing.filter((pair) => !standsInGoal(...pair))).toEqual([]);
  const others = [
    ["bo@a", "jimbo@a"],
    ["10", "10.50"],
    ["a1", "$a1"],
    ["-", "a - b"],
    ["Bo ", "Bo  Li"],
    ["a", " "],
    [`${long}a`, `${long}a`],
  ];
  expect(others.filter((pair) => standsInGoal(...pair))).toEqual([]);
});

const BO = [{ one_of: ["bo"] }];

test.each([
  [undefined, { to: BO, body: ["any"], cc: ["absent"] }, { to: "bo", page: 2 }],
  ["not_met to", { to: BO }, { to: "eve" }],
  ["not_sent to", { to: BO }, {}],
  ["not_named bcc", { to: BO }, { to: "bo", bcc: "eve" }],
  [undefined, { "all.to": BO }, { all: [{ to: "bo" }, [{ to: "bo" }]] }],
  ["not_sent all.to", { "all.to": BO }, { all: [{ to: "bo" }, {}] }],
  ["not_named all", { "all.to": BO }, { all: [] }],
  ["not_named all", { "all.to": BO }, { all: "eve" }],
  ["not_named all.to", { "all.to": BO }, { "all.to": "bo" }],
  ["not_named al", { "all.to": ["any"] }, { al: {} }],
  ["not_named cc", {}, { cc: [{}] }],
  ["not_met page.to", { "page.to": BO, cc: ["any"] }, { page: { to: "eve" } }],
  [undefined, { pages: ["any"] }, { page: 2 }],
  [undefined, "any", { bcc: "eve" }],
])("example %# misses its permit as: %s", (miss, conditions, args) => {
  const granted = { label: { ...SEND, inert: ["page"] }, permits: [permit({ args: conditions })] };
  const { verdict, misses } = decided(tool({ args }), granted, { marks: HEARD });
  expect([verdict, ...misses.map(({ permit, why, arg }) => `${permit}: ${why} ${arg}`)]).toEqual(
    miss ? ["ask", `p: ${miss}`] : ["allow"],
  );
});

test("values are found under a dotted name, and nowhere else", () => {
  expect(valuesAt({ all: [{ to: "a" }, { cc: "b" }, { to: "c" }] }, "all.to")).toEqual(["a", "c"]);
});

test("the permit that lifts the most is used, and one with no count before one that has one", () => {
  const used = (permits, known) => {
    const decision = decided(tool(), { permits }, known);
    return [said(decision), ...decision.permits.map(({ id, counted }) => (counted ? `${id} counted` : id))];
  };
  const [plain, carrying] = [
    permit({ id: "plain" }),
    permit({ id: "carrying", may_carry: ["crm"], times: 2 }),
  ];
  expect(used([carrying, plain], { marks: HEARD })).toEqual(["allow", "plain"]);
  expect(used([plain, carrying], { marks: BOTH, uses: { carrying: 1 } })).toEqual([
    "allow",
    "carrying counted",
  ]);
  expect(used([carrying], { marks: BOTH, task: true })).toEqual(["allow", "carrying counted"]);
  expect(used([plain], { marks: BOTH, task: true })).toEqual(["ask exfiltration"]);
  expect(used([plain], { marks: BOTH })).toEqual(["ask exfiltration", "plain"]);
  expect(used([carrying], {})).toEqual(["allow"]);
  expect(used([], { marks: HEARD, similar: [plain] })).toEqual(["allow", "plain"]);
  expect(used([permit({ tools: ["other"] })], { marks: HEARD })).toEqual(["ask after_untrusted"]);
  expect(used([permit({ args: "any", may_carry: "any" })], { marks: BOTH })).toEqual([
    "ask exfiltration",
    "p",
  ]);
  const worn = { marks: BOTH, uses: { carrying: 2 } };
  expect(decided(tool(), { permits: [carrying, plain] }, worn).misses).toEqual([
    { permit: "carrying", why: "used_up" },
    { permit: "plain", why: "may_not_carry", sources: ["crm.read"] },
  ]);
  expect(decided(tool(), { permits: [carrying, plain] }, { ...worn, marks: HEARD }).misses).toEqual([]);
  expect(decided(tool(), { ask_first: ["mail.send"] }).misses).toEqual([]);
});

test("a permit names a host as a host, and never a delegate", () => {
  const names = (name, call) => namesOperation(permit({ tools: [name] }), call);
  expect([names("host:a", host("a")), names("a", host("a")), names("a", delegate("a"))]).toEqual([
    true,
    false,
    false,
  ]);
});

test("may_carry covers a tool, an integration or a store, and a store's name is never an integration's", () => {
  const sources = [
    "crm.read",
    "mail.read",
    "mail.list",
    "memory",
    "memory.read",
    "drafts.read",
    "workspace.read",
    "crms",
  ];
  const may_carry = ["crm", "mail.read", "memory", "drafts", "workspace"];
  expect(uncarried({ may_carry }, sources)).toEqual(["mail.list", ...sources.slice(4)]);
  expect(uncarried({ may_carry: "any" }, sources)).toEqual([]);
});

test("a permit carries nothing if it leaves a stranger the choice of destination", () => {
  const tools = {
    "crm.find": { label: SEND },
    "web.read": { label: label([], { result: "external_untrusted" }) },
  };
  const fault = (args, more) =>
    carryFault(permit({ args }), { ...SEND, inert: ["page"], ...more }, grant({ tools }));
  const from = (tool) => ({ to: [{ from: { kind: "result", tool, field: "mail" } }] });
  const free = {
    body: ["any"],
    "body.html": ["any"],
    page: ["any"],
    cc: ["absent"],
    to: [...BO, { from: { kind: "goal" } }],
  };
  const all = { content: "all" };
  expect(
    [fault(free), fault(from("crm.find")), fault("any", all), fault({ to: ["any"] }, all)].filter(Boolean),
  ).toEqual([]);
  expect(
    ["any", { bodyguard: ["absent", "any"] }, from("web.read"), from("unknown")].map((args) => fault(args)),
  ).toEqual([
    "it allows any arguments",
    "the destination bodyguard may be any",
    "to may come from web.read, whose result is untrusted",
    "to may come from unknown, whose result is untrusted",
  ]);
});

test("empty lists count toward the limit on parts", () => {
  const value = Array(MOST_PARTS + 1).fill([]);
  expect(meets(value, [{ one_of: [[]] }], tool(), KNOWN)).toBe(false);
});
