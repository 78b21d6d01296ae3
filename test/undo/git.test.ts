import { existsSync, statSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { treeOf, workspace } from "./world.js";

const history = (
  init = "",
) => `git init -qb main ${init}; echo secret > .env; echo .env > .gitignore; echo 1 | tee a b; git add .; git commit -qm one
  git checkout -qb side; echo side > a; git commit -qam side; git tag -am v1 v1; git checkout -q main; echo 2 > a; git commit -qam two
  for n in 1 2; do echo stash$n > b; git stash -q; done; git pack-refs --all`;
const UNCOMMITTED = "echo staged > b; git add b; echo unstaged > b; echo untracked > c";
const STATE = `git symbolic-ref -q HEAD || git rev-parse HEAD; git for-each-ref; git stash list --format=%H; git ls-files -s
  git status; git diff --cached; git log --all -p; git fsck --full --no-dangling --no-reflogs 2>&1`;
const GC = "rm -rf .git/logs/HEAD .git/logs/refs/heads; git gc -q --prune=now";

describe("an undo in a repository", () => {
  test.each([
    "git commit -qam wip; git checkout -qb new/one; git commit -q --allow-empty -m more; git tag made; git pack-refs --all",
    "git reset -q --hard HEAD~; git clean -qfdx",
    "git branch -D side; git tag -d v1; git branch side/inner",
    "git stash clear",
    "git stash drop -q 'stash@{1}'; git stash -qu",
    "git checkout -qf --detach side",
    "git checkout -qf side; git rebase main || true",
    "git reset -q --hard; git merge side || true",
  ])("takes back `%s`, even after git gc", async (script) => {
    const { act, sh, undo, tree } = await workspace(`${history()}; ${UNCOMMITTED}`);
    const state = () => [sh(STATE), tree()];
    const before = state();
    await act(script);
    sh(GC);
    const after = state();
    expect(after).not.toEqual(before);
    expect(await undo()).toMatchObject({ untouched: [], failed: [] });
    expect(state()).toEqual(before);
    sh(GC);
    await undo();
    expect(state()).toEqual(after);
  });

  test("works with SHA-256 ids, and takes back a first commit", async () => {
    const { act, sh, undo } = await workspace(history("--object-format=sha256"));
    const before = sh(STATE);
    await act("git branch -D side; git tag -d v1; git rm -q a");
    sh(GC);
    await undo();
    expect(sh(STATE)).toBe(before);
    const fresh = await workspace("git init -qb main; echo 1 > a");
    await fresh.act("git add a; git commit -qm one");
    await fresh.undo();
    expect(fresh.sh("git status -sb")).toBe("## No commits yet on main\n?? a\n");
  });

  test("keeps what the person has committed and staged since", async () => {
    const { act, sh, undo } = await workspace(history());
    await act("echo agent > a; git commit -qam agent");
    sh("echo mine > c; git add c");
    await undo();
    expect(sh("git log -1 --format=%s; git status -s")).toBe("two\nA  c\n");
    await act("echo agent > a; git commit -qm agent a", { run: "r_2" });
    sh("git commit -qm mine");
    expect((await undo()).untouched).toEqual([{ path: ".git/refs/heads/main", why: "changed_since" }]);
    expect(sh("git log -1 --format=%s; git status -s; cat a")).toBe("mine\nM  a\n2\n");
  });

  test("puts back whole an index that git cannot read by itself", async () => {
    const { act, sh, undo } = await workspace(`${history()}; git update-index --split-index`);
    await act("git rm -q a; git commit -qm gone");
    await undo();
    expect(sh("git log -1 --format=%s; git status -s")).toBe("two\n");
  });

  test("does not remove the branch that the person is on", async () => {
    const { act, sh, preview } = await workspace(history());
    await act("git branch made");
    sh("git checkout -q made");
    expect(await preview()).toMatchObject({ changes: [], untouched: [{ path: ".git/refs/heads/made" }] });
  });

  test("leaves a ref whose objects went with it, and says so", async () => {
    const { act, sh, preview } = await workspace(history());
    await act(`git branch -D side; git tag -d v1; ${GC}`);
    const { untouched, changes } = await preview();
    expect([changes, untouched.map(({ why }) => why)]).toEqual([[], ["objects_gone", "objects_gone"]]);
    expect(sh("git fsck --no-dangling 2>&1")).toBe("");
  });

  test("reports a ref that git has locked, and puts back the rest", async () => {
    const { act, sh, undo, read } = await workspace(history());
    await act("git branch -D side; rm a");
    sh("touch .git/refs/heads/side.lock");
    expect((await undo()).failed).toEqual([{ path: ".git/refs/heads/side", error: "EEXIST" }]);
    expect(read("a")).toBe("2\n");
  });

  test("runs nothing that the repository names, and a checkpoint writes nothing in it", async () => {
    const { act, begin, sh, undo, folder, root } = await workspace(history());
    const finish = await begin();
    sh("git branch -D side; git tag -d v1; git rm -q a");
    sh(`printf '#!/bin/sh\\ntouch ${root}/ran\\n' > ../trap; chmod +x ../trap; echo '* filter=t' > .gitattributes
      for key in core.fsmonitor filter.t.clean filter.t.smudge; do git config $key ${root}/trap; done
      for hook in reference-transaction post-index-change; do cp ../trap .git/hooks/$hook; done`);
    const git = () => [treeOf(join(folder, ".git")), statSync(join(folder, ".git")).mtimeMs];
    const untouched = git();
    await finish();
    await act("true");
    expect(git()).toEqual(untouched);
    expect((await undo()).changes[0]).toMatchObject({ path: ".git/config", setting: true });
    expect(existsSync(join(root, "ran"))).toBe(false);
  });

  test("covers a repository inside the workspace, and leaves one that the run made", async () => {
    const { act, sh, undo } = await workspace(`mkdir inner; cd inner; ${history()}`);
    const before = sh(`cd inner; ${STATE}`);
    await act("git init -q; cd inner; git reset -q --hard side");
    expect((await undo()).untouched).toEqual([{ path: ".git", why: "new_not_kept", omission: "repository" }]);
    expect(sh(`cd inner; ${STATE}`)).toBe(before);
  });
});
