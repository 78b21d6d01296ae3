import { expect, test } from "vitest";
import { offerFor } from "../../../src/core/gate/approvals/offers.js";
import { decide } from "../../../src/core/gate/decide.js";
import { EFFECTS } from "../../../src/core/gate/label.js";
import { narrow } from "../../../src/core/gate/narrow.js";
import { gateIn, STARTED } from "../../support/gate.js";
import { project } from "../../support/project.js";
import { FRESH, judge } from "../model.js";
import { OUTSIDE } from "../world.js";

const on = (effect) => ({ effects: [effect], paths: ["path"] });
const labels = {
  "disk.read": on("read_workspace"),
  "disk.write": on("write_workspace"),
  "web.post": on("read_workspace"),
};
const hostOf = (name) => (name.startsWith("disk.") ? "local" : "open_web");
const BOTH = ["unknown_tools", "outside_reads"];

function subject(ask_about) {
  const gate = gateIn(project(), labels);
  const declaration = {
    ...{
      ask_about,
      autonomy: "publish",
      capabilities: [],
      hosts: [],
      ask_first: [],
      permits: [],
      constraints: [],
    },
    tools: Object.keys(labels).map((name) => ({ name, host: hostOf(name) })),
    budget: { steps: 9, tool_calls: 9, duration: "1m" },
  };
  const callOf = (grants, name, path) =>
    gate.resolve(grants, { kind: "tool", name, args: { path } }, { host: hostOf(name) });
  return { declaration, grants: [gate.grantOf(declaration)], callOf };
}

test("the gate and the reference model ask about the same undeclared calls, and only one yes lifts that", () => {
  const asked = new Set();
  for (const ask_about of [[], ["unknown_tools"], ["outside_reads"], BOTH]) {
    const { declaration, grants, callOf } = subject(ask_about);
    for (const name of [...Object.keys(labels), "other.new", "disk.new"]) {
      for (const path of ["out/new", "../elsewhere", ...Object.keys(OUTSIDE)]) {
        const call = callOf(grants, name, path);
        const decision = decide(grants, STARTED, call);
        const { verdict, codes } = judge({ declaration, labels }, FRESH, { ...call, result: {} });
        expect(decision, `${ask_about} ${name} ${path}`).toMatchObject({ verdict, codes });
        if (verdict !== "ask") continue;
        asked.add(`${name} ${path}`);
        expect(offerFor(grants, STARTED, call, decision).scopes).toEqual(["once"]);
      }
    }
  }
  expect([...asked].sort()).toEqual([
    ...["../elsewhere", "~/work/none"].map((path) => `disk.read ${path}`),
    ...["..", "../elsewhere", "out/new", "~", "~/work/none"].map((path) => `other.new ${path}`),
  ]);
});

test("nobody is asked about a file that only the sandbox has", () => {
  const { declaration, grants, callOf } = subject(BOTH);
  const plain = callOf(grants, "disk.read", "../elsewhere");
  const call = {
    ...plain,
    files: plain.files.map((file) => ({ ...file, client: "shadowed" })),
  };
  const { verdict, codes } = judge({ declaration, labels }, FRESH, { ...call, result: {} });
  expect([verdict, codes]).toEqual(["refuse", ["out_of_scope"]]);
  expect(decide(grants, STARTED, call)).toMatchObject({
    verdict,
    codes,
    reason: expect.stringContaining("sandbox"),
  });
});

test("a run that is narrowed to some tools is not asked about others", () => {
  const { grants, callOf } = subject(BOTH);
  const narrowed = [narrow(grants[0], EFFECTS, "its token says so", ["disk.read"])];
  expect(decide(narrowed, STARTED, callOf(narrowed, "other.new", "a")).codes).toEqual(["not_declared"]);
});
