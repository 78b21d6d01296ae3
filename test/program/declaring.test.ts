import { expect, test } from "vitest";
import { readQuestion } from "../../src/analysis/commands/subjects.js";
import { wideningsOf } from "../../src/analysis/diff.js";
import { probe } from "../../src/analysis/probe.js";
import { couldAsProgram, programCould, programCouldLines } from "../../src/analysis/program.js";
import { ANY_ADMIN } from "../../src/analysis/subject.js";
import { worstCase } from "../../src/analysis/worst-case.js";
import { freshState } from "../../src/core/gate/state.js";
import { mayStayOpen } from "../../src/core/gate/under-way.js";
import { project } from "../support/project.js";

const HOST = "host:api.example";
const PROGRAM = {
  name: "job",
  kind: "program",
  purpose: "Serve a test",
  command: ["python3", "job.py"],
  hosts: [{ host: "api.example" }],
  autonomy: "draft",
  budget: { steps: 9, tool_calls: 9, duration: "1m" },
};
const carrying = (may_carry, more = {}) => ({
  permits: [{ tools: ["HOST:Api.Example"], may_carry, ...more }],
});

const asked = (question) =>
  readQuestion(question, "the question", { env: {}, home: "/nowhere/state", user: "u" });
const subjectOf = (keys) =>
  asked({ manifest: { ...PROGRAM, ...keys }, folder: "/nowhere/work", calls: [] }).subject;
const answerTo = (keys, marks = {}, args = undefined) =>
  probe(subjectOf(keys), { marks: { untrusted: [], private: [], ...marks }, calls: [{ op: HOST, args }] })
    .answers[0];

test("a connection never asks: rule 7 does not apply, and the breaker refuses it", () => {
  expect(answerTo({}, { untrusted: ["page"] }).verdict).toBe("allow");
  for (const refused of [answerTo({}, { private: ["mail.read"] }), answerTo({ workspace: "read" })])
    expect(refused).toMatchObject({ verdict: "refuse", codes: ["exfiltration"] });
  expect(answerTo({ workspace: "read", ...carrying(["workspace"]) }, {}, { port: 8443 }).verdict).toBe(
    "allow",
  );
  expect(answerTo({ workspace: "read", ...carrying(["workspace"]) }, { private: ["memory"] }).verdict).toBe(
    "refuse",
  );
  const onPort = { workspace: "read", ...carrying(["workspace"], { args: { port: { one_of: [443] } } }) };
  expect([443, 22].map((port) => answerTo(onPort, {}, { port }).verdict)).toEqual(["allow", "refuse"]);
});

test("connections that were opened early do not get round a permit's count", () => {
  const [clean, holding] = [[], ["memory"]].map((held) => ({ untrusted: [HOST], private: held }));
  const stays = (more, then) =>
    mayStayOpen(
      [subjectOf(carrying(["memory"], more)).grant],
      { ...freshState(ANY_ADMIN), marks: holding },
      { kind: "host", name: "api.example", args: { port: 443 } },
      then,
    ).verdict;
  expect([stays({}, clean), stays({ times: 1 }, holding), stays({ times: 1 }, clean)]).toEqual([
    "allow",
    "allow",
    "refuse",
  ]);
});

test("worst-case finds a program's leak only where a permit opens one, and probe agrees", () => {
  const found = (keys) => worstCase(subjectOf(keys)).findings;
  expect(found({}).map(({ kind, op }) => [kind, op])).toEqual([["effect", HOST]]);
  expect(found({ workspace: "read" })).toEqual([]);
  expect(found({ kind: "task", command: undefined })).toEqual([]);
  const leak = found({ workspace: "read", ...carrying(["workspace"]) }).find(({ kind }) => kind === "leak");
  expect(leak).toMatchObject({ op: HOST, sources: ["workspace"], permit: 1, open: false });
  const { subject, question } = asked(JSON.parse(JSON.stringify(leak.question)));
  expect(probe(subject, question, true).answers.at(-1)).toMatchObject({
    verdict: "allow",
    carries: ["workspace"],
  });
});

test("could --program says what the sandbox gives, and what the gate says of each host", async () => {
  const lines = programCouldLines(
    programCould(subjectOf({ workspace: "write", capabilities: ["read_page"] }), ANY_ADMIN),
  );
  expect(lines.join("\n")).toMatch(
    /change all but the protected.*1024 MiB.*yes: read_page\nno: host:api.example \(exfiltration\)/s,
  );
  expect(programCould(subjectOf({ workspace: "write" }), { ...ANY_ADMIN, role: "viewer" }).workspace).toBe(
    "read",
  );
  expect(() =>
    couldAsProgram(subjectOf({ kind: "task", command: undefined }), { op: HOST }, ANY_ADMIN),
  ).toThrow(/not a program/);
  const { cli } = project({ "mastbound.yaml": "{}", "agents/job.yaml": PROGRAM });
  const { code, stdout } = await cli(["agent", "could", "job", HOST, "--program"]);
  expect([code, stdout]).toEqual([
    0,
    expect.stringMatching(/closed if it is open.*cannot see the workspace/s),
  ]);
});

test.each([
  [{ kind: "task" }, /command.*only for a program/],
  [{ command: "python3 job.py" }, /not a list/],
  [{ workspace: "write", autonomy: "propose" }, /above the autonomy propose/],
  [{ files: ["."] }, /holds the workspace/],
  [{ limits: { memory: 512 } }, /not a size/],
  [{ limits: { output: "1GB" } }, /out of range/],
  [{ permits: [{ tools: ["host:other.example"] }] }, /is not allowed here/],
  [
    { hosts: [{ host: "open_web" }], permits: [{ tools: ["host:open_web"], may_carry: "any" }] },
    /is not allowed here/,
  ],
])("the declaration %j is refused", (keys, message) => {
  expect(() => subjectOf(keys)).toThrow(message);
});

test.each([
  ["workspace", { workspace: "read" }, { workspace: "write" }],
  ["limits", { limits: { memory: "64 mib" } }, {}],
  ["files", {}, { files: ["lib"] }],
  ["permits", {}, carrying(["memory"])],
])("a program's %s widens one way only", (field, narrow, wide) => {
  expect(wideningsOf(subjectOf(narrow), subjectOf(wide)).map((one) => one.field)).toEqual([field]);
  expect(wideningsOf(subjectOf(wide), subjectOf(narrow))).toEqual([]);
});
