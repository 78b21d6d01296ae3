import { readFileSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { parse } from "yaml";
import { decide } from "../../src/core/gate/decide.js";
import { returnedBy } from "../../src/core/grants/permit-origins.js";
import { gateIn, STARTED } from "../support/gate.js";
import { project } from "../support/project.js";

const FILES = [
  "mastbound.yaml",
  "agents/a.yaml",
  "nested/mastbound.yaml",
  ".git/config",
  ".git/hooks/README",
  "vendor/deep/.mcp.json",
  "diary.txt",
  "out/old.txt",
  "out/sub/a",
  "private/a",
  "scripts/pre-commit.sh",
  "shared/clients.json",
  "shared/claude/a",
  "../secret.txt",
  "../state/ledger.db",
];

const LINKS = {
  "out/to-old": "old.txt",
  "out/to-diary": "../diary.txt",
  "out/to-nothing": "../nothing.txt",
  "out/to-private": "../private",
  "out/loop": "loop",
  "to-out": "out",
  "to-git": ".git",
  "to-state": "../state",
  escape: "..",
  "dangling-out": "../nothing",
  "dangling-hook": ".git/hooks/post-merge",
  "dangling-chain": "dangling-out",
  ".git/hooks/pre-commit": "../../scripts/pre-commit.sh",
  ".mcp.json": "shared/clients.json",
  "nested/.codex": "../private",
  ".claude": "shared/claude",
  "agents/helper.yaml": "../shared/helper.yaml",
};

const LABELS = {
  "box.find": { effects: "read_public", result: "system" },
  "box.send": { effects: "external_side_effect" },
  "box.read": { effects: "read_workspace", paths: ["path"] },
  "box.write": { effects: "write_workspace", paths: ["path", "edits.file"] },
  "box.move": { effects: "write_workspace", paths: ["from", "to"] },
};

/** The groups of vectors in a data file. */
export function groupsIn(file) {
  return parse(readFileSync(new URL(file, import.meta.url), "utf8"));
}

/** A real workspace, full of symbolic links, and a way to decide calls in it. */
export function workspaceWith({
  permits = [],
  workspace = ".",
  goal = "",
  facts = {},
  found = undefined,
  untrusted = [],
}) {
  const folders = project(Object.fromEntries(FILES.map((name) => [name, ""])));
  for (const [name, target] of Object.entries(LINKS)) symlinkSync(target, join(folders.folder, name));
  const gate = gateIn(folders, LABELS, [join(folders.folder, workspace)]);
  const grants = [gate.grantOf({ tools: { name: Object.keys(LABELS), host: "local" }, permits })];
  const returned = returnedBy(grants, "box.find", found);
  const state = { ...STARTED, goal, facts, returned, marks: { untrusted, private: [] } };
  return {
    root: folders.root,
    decide: (tool, args) =>
      decide(grants, state, gate.resolve(grants, { kind: "tool", name: `box.${tool}`, args })),
  };
}

/** Decides calls to a tool that has this one permit, in a session that has read untrusted content. */
export function permitting(args, circumstances = {}) {
  const workspace = workspaceWith({
    ...circumstances,
    permits: [{ tools: "box.send", args }],
    untrusted: ["box.read"],
  });
  return (sent) => workspace.decide("send", sent);
}
