import { expect, test } from "vitest";
import { classOf, isGenerated, isMixed } from "../../../src/core/gate/protected.js";
import { changesSettings } from "../../../src/core/gate/scope.js";
import { mayBeGuarded } from "../../../src/core/gate/settings-names.js";

const AROUND = {
  workspace: ["/w", "/home/.hidden/w", "/w/.notes/own/"],
  named: [
    ["/w/tool/bin", "protected"],
    ["/w/linked/*.yaml", "protected"],
    ["/w/checks/hooks", "settings"],
  ],
  agentsIn: (folder) => (["/w", "/"].includes(folder) ? ["helper"] : undefined),
};

const CLASSES = {
  ordinary: `a.txt src/a.b .gitignore src/.gitkeep .env.example .a.swp .env~ .github/workflows/ci.yml .github/CODEOWNERS
    .yarn/cache/a.zip .changeset/a.md .pytest_cache/.x .eslintcache .venv/.lock target/.rustc_info.json .env.tmp
    node_modules/a/.npmrc node_modules/a/.mcp.json node_modules/a/mastbound.yaml node_modules/a/HEAD head/x
    agents/router.py agents/deep/a.yaml agents/a.b.yaml evals/run.py evals/cases.json playbooks/site.yaml x/agents/a.yaml
    .claude/plans/a.md .claude/projects/p/memory/a.md .notes/own/a tools tool/other linked/a.py checks/other
    /home/.hidden/w/a.txt`,
  settings: `.npmrc a/b/.env .vscode .vscode/launch.json .vscode/node_modules/a .idea/a .husky/pre-commit .gitmodules
    .gitattributes .cursorignore .env.local .agents/skills/a .claude/workflows/a .claude/plans/.envrc .claude/projects/p/a
    .github/copilot-instructions.md .yarn .yarn/releases/a .changeset/config.json lefthook.yml a/lint-staged.config.mjs
    .notes/other .notes/own/.x checks checks/hooks/pre-push /home/.hidden/w/.x /home/.hidden/other /node_modules/.x`,
  client_settings: `mcp.json .mcp.json mcp_config.json claude_desktop_config.json .claude.json .claude .claude/settings.json
    .claude/settings.local.json .claude/hooks/a .claude/agents/a .claude/plugins/a .claude/commands/a .claude/skills/a
    managed-settings.json managed-mcp.json .cursor/hooks.json .cursor/hooks/a .cursor/cli.json .github .github/hooks/a .codex/a
    .gemini/a .git/refs/a .gitconfig .config/git/a x/HEAD set-aside-0123abcd-.git/HEAD node_modules/a/.git/config`,
  protected: `mastbound.yaml x/Mastbound.yml x/mastbound.lock/y agents agents/a.yaml agents/a.JSON/b evals evals/helper.yml
    playbooks/agent_flagged.yaml tool tool/bin/x linked linked/a.json linked/a.yml/b /agents/a.yaml`,
};

test.each(Object.keys(CLASSES))("what is %s", (kind) => {
  const paths = CLASSES[kind].split(/\s+/);
  expect(
    paths.filter((path) => classOf(path.startsWith("/") ? path : `/w/${path}`, AROUND) !== kind),
  ).toEqual([]);
});

test("a name that says at a glance that it is ordinary is so", () => {
  const names = Object.values(CLASSES).flatMap((paths) => paths.toLowerCase().split(/[\s/]+/));
  const around = { ...AROUND, named: [] };
  expect(names.filter((name) => !mayBeGuarded(name) && classOf(`/w/${name}`, around) !== "ordinary")).toEqual(
    [],
  );
  expect([
    mayBeGuarded("src"),
    isGenerated("Node_Modules"),
    isGenerated("src"),
    isMixed(".GitHub"),
    isMixed(".git"),
  ]).toEqual([false, true, false, true, false]);
});

test("settings ask in a marked session, and a client's in any, but only for a call that changes them", () => {
  const asks = (call, changes) =>
    [false, true].map((marked) => changesSettings({ files: [], ...call }, changes, marked));
  expect(asks({ files: [{}, { settings: "settings" }] }, true)).toEqual([false, true]);
  expect(asks({ files: [{ settings: "client_settings" }] }, true)).toEqual([true, true]);
  expect(asks({ files: [{ settings: "client_settings" }] }, false)).toEqual([false, false]);
  expect(asks({ proposes: "settings" }, true)).toEqual([false, true]);
});
