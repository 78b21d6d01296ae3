import { expect, test } from "vitest";
import { AUTONOMIES, COVERED_BY, holds, workspaceAccess } from "../../../src/core/gate/grant.js";
import { EFFECTS } from "../../../src/core/gate/label.js";
import { narrow, narrowToDelegate, narrowToPrincipal } from "../../../src/core/gate/narrow.js";
import { ROLES } from "../../../src/core/gate/state.js";
import { ANA, BUDGET, capability, grant, tool } from "./facts.js";

const PROPOSING = ["read_public", "read_workspace", "read_private", "network_egress"];
const SMALL = grant({ capabilities: ["recall", "publish"] });
const heldBy = ({ capabilities, tools }) => [...capabilities, ...Object.keys(tools)];

test("each autonomy and each role covers its effects", () => {
  const drafting = [...PROPOSING, "write_workspace", "write_private", "execute_code"];
  expect(AUTONOMIES.map((autonomy) => COVERED_BY[autonomy])).toEqual([PROPOSING, drafting, EFFECTS]);
  const editing = [...EFFECTS.slice(0, 8), "destructive"];
  expect(ROLES.map((role) => narrowToPrincipal(SMALL, { ...ANA, role }).effects)).toEqual([
    PROPOSING,
    editing,
    EFFECTS,
  ]);
});

test("narrowing drops whatever has one effect too many, and says why", () => {
  const narrowed = narrow({ ...SMALL, lost: ["earlier"] }, ["read_private", "write_workspace"], "so");
  expect(heldBy(narrowed)).toEqual(["recall"]);
  expect(narrowed.lost).toEqual([
    "earlier",
    { name: "publish", cause: "so" },
    { name: "mail.send", cause: "so" },
  ]);
  expect(narrow(SMALL, EFFECTS, "so")).toEqual(SMALL);
  const partly = { ...SMALL, effects: ["read_private", "write_workspace"] };
  expect(
    [capability("recall"), capability("publish"), tool({ name: "other" })].map((op) => holds(partly, op)),
  ).toEqual([true, false, false]);
});

test("a token is held to its agents, its autonomy and its tools, and is never an admin", () => {
  const under = (more) => {
    const credential = { name: "ci", agents: ["helper"], autonomy: "publish", ...more };
    return narrowToPrincipal(SMALL, { ...ANA, via: "token", credential });
  };
  expect(heldBy(under())).toEqual(heldBy(SMALL));
  expect(under().effects).not.toContain("admin_change");
  expect(under({ agents: ["other"] })).toMatchObject({ effects: [], capabilities: [] });
  expect(heldBy(under({ autonomy: "propose" }))).toEqual(["recall"]);
  expect(heldBy(under({ tools: ["mail.send"] }))).toEqual(["mail.send"]);
});

test("a delegate's budget starts from what the run has spent, and its supervisors still bound it", () => {
  const before = { steps: 1, tool_calls: 2, duration: 3, tokens: 4 };
  const budget = { steps: 11, tool_calls: 12, duration: 1003, tokens: 104, money: BUDGET.money };
  expect(narrowToDelegate([grant(), grant({ above: 1 })], [SMALL, grant()], before)).toEqual([
    { ...SMALL, budget, before },
    grant({ budget, before }),
    grant({ above: 1 }),
    grant({ above: 2 }),
  ]);
});

test.each([
  ["write", [{ program: "write" }]],
  ["read", [{ program: "write" }], "propose"],
  ["read", [{ program: "write" }, { program: "read" }]],
  ["read", [{ program: "write", effects: PROPOSING }]],
  ["none", [{ program: "read", effects: [] }]],
  ["none", [{ program: "write" }, {}]],
])("example %#: a program's access to the workspace is %s", (access, grants, earned) =>
  expect(workspaceAccess(grants.map(grant), earned)).toBe(access),
);
