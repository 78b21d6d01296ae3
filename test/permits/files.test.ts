import { expect, test } from "vitest";
import { groupsIn, workspaceWith } from "./vectors.js";

test.each(groupsIn("files.yaml"))(
  "only what is in scope is allowed: $name",
  ({ tool, workspace, allowed, refused }) => {
    const { root, decide } = workspaceWith({ workspace });
    const codesOf = (vector) =>
      decide(
        tool,
        typeof vector === "string" ? { path: vector.replace("$ROOT", root) } : vector,
      ).codes.join();
    expect(allowed.filter((vector) => codesOf(vector) !== "")).toEqual([]);
    expect(refused.filter((vector) => codesOf(vector) !== "out_of_scope")).toEqual([]);
  },
);
