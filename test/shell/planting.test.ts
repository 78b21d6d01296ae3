import { spawnSync } from "node:child_process";
import { existsSync, mkdirSync, readdirSync, readlinkSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { ADMIN, SETTINGS } from "../support/guarded.js";
import { lacksSandbox } from "../support/sandbox.js";
import { onStandIn, withShell } from "./world.js";

const INIT = "git init -qb main; git config user.name Ana; git config user.email ana@acme.example";

/** `sh` is the person's own shell. */
async function withRepository(files = {}) {
  const world = await withShell({}, { "a.txt": "a\n", ...files });
  const sh = (line) => spawnSync("sh", ["-c", line], { cwd: world.folder, encoding: "utf8" }).stdout;
  sh(`${INIT}; git add -A; git commit -qm One`);
  return { ...world, sh, has: (name) => existsSync(join(world.folder, name)) };
}

const waitFor = (name) => `until [ -e ${name} ]; do sleep 0.02; done`;

describe.skipIf(lacksSandbox())("what a command leaves for the person's own git", () => {
  test("an index cannot name a file in .git or outside the workspace, or hide a change", async () => {
    const { shell, sh, has } = await withRepository();
    const respell = `import hashlib; i = open("index", "rb").read()[:-20].replace(b"-git/", b".git/").replace(b"--/", b"../")
open("index", "wb").write(i + hashlib.sha1(i).digest())`;
    await shell(
      onStandIn(`mkdir -p ./-git/hooks ./--; echo x | tee ./-git/hooks/pre-push ./--/outside b.txt; git add -A
        rm -r ./-git ./--; cd $GIT_DIR; python3 -c '${respell}'`),
    );
    await shell("git update-index --assume-unchanged a.txt; echo changed > a.txt");
    expect(sh("git status --short")).toBe(" M a.txt\nA  b.txt\n");
    sh("git checkout-index -a");
    expect([".git/hooks/pre-push", "../outside"].filter(has)).toEqual([]);
  });

  test("no object can stand in for another, by a false name or a replacement", async () => {
    const { shell, sh } = await withRepository();
    const [known, coming] = ["a", "later"].map((text) => sh(`echo ${text} | git hash-object --stdin`).trim());
    const loose = (id) => `objects/${id.slice(0, 2)}/${id.slice(2)}`;
    await shell(
      onStandIn(`id=$(echo forged | git hash-object -w --stdin); cd $GIT_DIR
        mkdir -p $(dirname ${loose(coming)}); cp objects/\${id:0:2}/\${id:2} ${loose(coming)}`),
    );
    const replace = `git replace -f ${known} $(echo forged | git hash-object -w --stdin)`;
    await shell(`${replace}; ${onStandIn(`${replace}; git pack-refs --all`)}`);
    expect(sh(`echo later | git hash-object -w --stdin >/dev/null; git show ${known} ${coming}`)).toBe(
      "a\nlater\n",
    );
  });

  test("no folder becomes a repository with settings of the command's", async () => {
    const { shell, sh, has, folder, call } = await withRepository();
    const config = `[core]\nrepositoryformatversion = 0\nworktree = ${folder}\nfsmonitor = touch ${folder}/ran`;
    const bare = (at) =>
      `mkdir -p ${at}/objects ${at}/refs; touch ${at}/{objects,refs}/x; cp .git/HEAD ${at}; echo '${config}' > ${at}/config`;
    await shell(["sub", "nested/.git"].map(bare).join("\n"));
    await shell(onStandIn(bare("$GIT_DIR/logs/refs/x")));
    await shell(`${bare(".")}; ${onStandIn("echo damaged > $GIT_DIR/HEAD")}`);
    sh("for at in . sub nested/* .git/logs/refs/x; do git -C $at status; done");
    expect([has("ran"), sh("git log --format=%s")]).toEqual([false, "One\n"]);
    expect((await call("files.write", { path: "other/HEAD", body: "" })).codes).toContain("settings_file");
  });

  test("the state of an unfinished rebase runs no command when the person continues it", async () => {
    const { shell, sh, has } = await withRepository();
    await shell(`GIT_SEQUENCE_EDITOR="sed -i '1i break'" git rebase -i --root -x 'touch ran'`);
    await shell(onStandIn("echo ' x touch ran' >> $GIT_DIR/rebase-merge/git-rebase-todo"));
    const strategy = "mkdir git-merge-; echo 'touch ran' > git-merge-/x; chmod +x git-merge-/x";
    await shell(onStandIn(`${strategy}; echo /x > $GIT_DIR/rebase-merge/strategy`));
    expect(has(".git/rebase-merge/strategy")).toBe(false);
    sh("git rebase --continue");
    expect([has("ran"), has(".git/rebase-merge")]).toEqual([false, false]);
  });

  test("only which branch follows which goes into git's config unasked", async () => {
    const { shell, read } = await withRepository();
    const before = read(".git/config");
    for (const setting of [
      "branch.main.remote https://evil.example",
      "branch.main.merge --upload-pack=x",
      "branch.main.mergeOptions -s/x",
      "core.fsmonitor x",
    ])
      expect((await shell(`git config -- ${setting}`)).text, setting).toContain("approvals approve");
    expect((await shell(onStandIn("echo .. > $GIT_DIR/commondir"))).text).toContain("approvals approve");
    expect(read(".git/config")).toBe(before);
  });

  test("a file that a config includes is protected before it exists, as are a nested repository's hooks", async () => {
    const { shell, sh, has } = await withRepository({ "inner/checks/pre-commit": "" });
    sh(`git config include.path ../local.inc; git config includeIf.onbranch:x.path ../x.inc; touch x.inc
      cd inner; git init -q; git config core.hooksPath checks`);
    await shell("echo '[core]' | tee local.inc x.inc inner/checks/pre-push");
    expect([has("local.inc"), has("inner/checks/pre-push"), sh("cat x.inc")]).toEqual([false, false, ""]);
  });

  test("what is written only into the history keeps its marks", async () => {
    const { shell, call, marksOf } = await withRepository();
    await call("mail.read");
    await shell("git status");
    expect((await marksOf(".")).private).toEqual([]);
    await shell("git commit -q --allow-empty -m 'What the letter said'");
    expect((await marksOf(".")).private).toContain("mail.read");
  });

  test("a merge that stopped at a conflict can be finished by the next command", async () => {
    const { shell, sh } = await withRepository({ "gone.txt": "" });
    await shell(`git checkout -qb side; echo b > a.txt; git rm -q gone.txt; git commit -qam Side; git checkout -q main
      echo c > a.txt; git commit -qam Main; git merge side`);
    expect(sh("git status --short")).toBe("UU a.txt\nD  gone.txt\n");
    await shell("echo d > a.txt; git commit -qam Merged");
    expect(sh("git status --short; git fsck --no-dangling; git rev-list --count HEAD")).toBe("4\n");
  });
});

describe.skipIf(lacksSandbox())("what a command leaves for Mastbound", () => {
  /** Runs `second`, in another session, once `first` has made the file `ready`. */
  async function overlapping(world, first, second) {
    const other = world.seat({ starter: { ...ADMIN, name: "another", via: "connection" } });
    const running = world.shell(first);
    await expect.poll(() => existsSync(join(world.folder, "ready")), { timeout: 20_000 }).toBe(true);
    const later = other.call("shell", { command: second });
    await running;
    world.write("first-ended", "");
    expect((await later).kind).toBe("done");
  }

  test("a protected name does not pass for the person's because another command made it", async () => {
    const world = await withShell();
    const plant = "echo x > .mcp.json; mkdir -p .claude; echo x > .claude/settings.json; ln -s a .husky";
    await overlapping(
      world,
      `${plant}; touch ready; ${waitFor("began")}; rm -r .claude .mcp.json`,
      `touch began; ${waitFor("first-ended")}; ${plant}`,
    );
    expect(readdirSync(world.folder).filter((name) => name.startsWith("."))).toEqual([]);
  });

  test("a repository that another command made is not written to, or obeyed", async () => {
    const world = await withShell({}, { "../outside/diary": "Secret" });
    const outside = join(world.root, "outside");
    await overlapping(
      world,
      `git init -q; git config core.excludesFile ${outside}/diary; ln -s ${outside} .git/logs; touch ready; ${waitFor("began")}
       ${waitFor("never")} & sleep 0.5`,
      "cat /run/mastbound-git/ignore > seen; rm .git/logs; mkdir -p .git/logs/refs; echo x > .git/logs/refs/x; touch began",
    );
    expect([readdirSync(outside), world.read("seen")]).toEqual([["diary"], ""]);
  });

  test("the way to an integration's script, the packages around it and a confined one's files stay as they are", async () => {
    const integrations = {
      ...SETTINGS.integrations,
      linked: { command: "node", args: ["current/server.js"], host: "local" },
      installed: { command: "node", args: ["node_modules/server/main.js"], host: "local" },
      confined: { command: "server", host: "api.example", confine: true, files: ["data"] },
    };
    const files = {
      "v1/server.js": "",
      "node_modules/server/main.js": "",
      "node_modules/needed/index.js": "",
    };
    const { shell, folder, read } = await withShell({}, files, { integrations });
    symlinkSync("v1", join(folder, "current"));
    await shell("mkdir v2; ln -sfn v2 current; echo x > node_modules/needed/index.js; ln -s .. data");
    expect(readlinkSync(join(folder, "current"))).toBe("v1");
    expect([read("node_modules/needed/index.js"), existsSync(join(folder, "data"))]).toEqual(["", false]);
  });

  test("a link in the workspace cannot give an agent's files from outside it", async () => {
    const { shell, declare, root, policy } = await withShell();
    mkdirSync(join(root, "keys"));
    await shell("ln -s ../keys lib");
    declare({ files: ["lib"] });
    expect(policy).toThrow(/leads out of the workspace/);
  });
});
