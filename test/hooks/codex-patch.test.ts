import { expect, test } from "vitest";
import { codex } from "../../src/doors/hooks/codex/adapter.js";

function toolFor(...lines) {
  const command = ["*** Begin Patch", ...lines, "*** End Patch"].join("\n");
  const call = { tool_use_id: "1", tool_name: "apply_patch", tool_input: { command } };
  const payload = { hook_event_name: "PreToolUse", session_id: "s", cwd: "/project", ...call };
  return codex.read(payload, { typed: false, isGatewayTool: () => false }).event.use.name;
}

test("a patch with an unknown header is no plain edit, however that is indented", () => {
  for (const indent of ["", " ", "\t", "\u0085"])
    expect(toolFor(`${indent}*** Environment ID: far`, "*** Add File: a", "+a")).toBe("other.apply_patch");
});

test("a line of context that starts with stars is part of a plain edit", () => {
  expect(toolFor("*** Update File: a", "@@", " *** Title", "+a")).toBe("editor.edit");
});

test("a patch that moves a file counts as deleting it", () => {
  expect(toolFor("*** Update File: a", "*** Move to: b", "@@", "+a")).toBe("editor.delete");
});
