import { join } from "node:path";
import { expect, test } from "vitest";
import { groupsIn, workspaceWith } from "./vectors.js";

test.each(groupsIn("files.yaml"))(
  "only what is in scope is allowed: $name",
  ({ tool, workspace, allowed, refused, asked = [], untrusted }) => {
    const { root, decide } = workspaceWith({
      workspace,
      untrusted,
      permits: [{ tools: "box.write", args: "any" }],
    });
    const codesOf = (vector) =>
      decide(
        tool,
        typeof vector === "string" ? { path: vector.replace("$ROOT", root) } : vector,
      ).codes.join();
    expect(allowed.filter((vector) => codesOf(vector) !== "")).toEqual([]);
    expect(refused.filter((vector) => codesOf(vector) !== "out_of_scope")).toEqual([]);
    expect(asked.filter((vector) => codesOf(vector) !== "settings_file")).toEqual([]);
  },
);

test("the Node that runs Mastbound is protected, with its libraries, even inside the workspace", () => {
  const { decide } = workspaceWith({ workspace: "../".repeat(20) });
  const codesOf = (path) => decide("write", { path: join(process.execPath, path) }).codes;
  expect([".", "../../lib/libnode.so", "../../notes.txt"].map(codesOf)).toEqual([
    ["out_of_scope"],
    ["out_of_scope"],
    [],
  ]);
});
