// An approved git command runs outside the sandbox, and its hooks inside. Git, the sandbox and the remote are real.
import { readdirSync } from "node:fs";
import { userInfo } from "node:os";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { runsProjectCode } from "../../src/core/gate/unconfined.js";
import { readShellLine } from "../../src/core/resolve/shell-line.js";
import { CLIENTS, coding } from "../hooks/clients.js";
import { lacks } from "../support/programs.js";
import { lacksSandbox } from "../support/sandbox.js";
import { repository, rewritten } from "./approved-git.js";

const LINTED = {
  ".git/hooks/pre-push": "node_modules/.bin/lint",
  "node_modules/.bin/lint": "touch ran.log ../escaped; :",
};

describe.skipIf(lacksSandbox())("the hooks of an approved git command", () => {
  test.each(CLIENTS)("run in the sandbox, once %s's held call is approved", async (client) => {
    const world = await repository(LINTED, "git commit -q --allow-empty -m second");
    const chat = await world.marked(client);
    const push = () => chat.begin(chat.dialect.shell("git push"), { permission_mode: "bypassPermissions" });
    expect((await push()).verdict).toBe("deny");
    await world.answer("once");
    const { output } = await push();
    await world.must(rewritten(output));
    expect([world.read("ran.log"), world.escaped()]).toEqual(["", false]);
    expect(await world.must("git -C ../remote log --format=%s")).toBe("second\nfirst\n");
    if (client === "claude-code") expect(output.hookSpecificOutput.permissionDecision).toBeUndefined();
  });

  test("run in the sandbox however the line quotes its words", async () => {
    const world = await repository(LINTED);
    await world.must((await world.asked("# unconfined\ng''it push origin main:other")).line);
    expect([world.read("ran.log"), world.escaped()]).toEqual(["", false]);
    expect((await world.asked("git -c core.hooks''Path=.git/hooks push")).reason).toContain("the hooks in");
  });

  const NOTE = 'echo "${0##*/} $# $GIT_AUTHOR_DATE" >> hooks.log';
  const HOOKS = {
    "pre-commit": `${NOTE}; git diff --cached --name-only >> hooks.log; echo formatted >> src/a.js; git add src/a.js`,
    "commit-msg": `${NOTE}; echo "Change-Id: 1" >> "$1"`,
    "post-rewrite": `${NOTE}; cat >> hooks.log`,
    "pre-push": `${NOTE}; echo "$@" >> hooks.log; cat >> hooks.log; echo checked; [ ! -e stop ] || exit 3`,
  };

  test.each([
    [".git/hooks", "echo b >> src/a.js && git commit -qam second && git push -q"],
    [
      ".husky",
      "echo b > b && git add b && git commit -qm second && git commit -q --amend --no-edit && git push -q",
    ],
    [".git/hooks", "touch stop && git push -q origin main:other"],
  ])("in %s end as they do without Mastbound: %s", async (folder, command) => {
    const hooks = Object.fromEntries(
      Object.entries(HOOKS).map(([name, text]) => [`${folder}/${name}`, text]),
    );
    const ends = [];
    for (const gated of [false, true]) {
      const world = await repository(hooks, `git config core.hooksPath ${folder}`);
      const { code, stdout, stderr } = await world.sh(gated ? (await world.asked(command)).line : command);
      const state = await world.must("git log -p; git status --short; git ls-remote -q; cat hooks.log");
      ends.push({ code, state, said: (stdout + stderr).includes("checked") });
    }
    expect(ends[1]).toEqual(ends[0]);
    expect(ends[0].said).toBe(true);
  });

  test("are confined in a nested repository, from the person's own settings, and whatever the PATH holds", async () => {
    const scripts = {
      "../hooks/pre-push": "./check",
      "inner/check": "touch ran.log ../../escaped; :",
      "bin/git": "touch ../escaped",
    };
    const inner =
      "git config --global core.hooksPath ~/hooks; cd inner; git init -q; git commit -q --allow-empty -m a";
    const world = await repository(scripts, inner);
    const { line } = await world.asked("git -C inner push -q ../../remote main:inner");
    const { code, stderr } = await world.sh(line, { PATH: `${world.folder}/bin:bin:${process.env.PATH}` });
    expect(code, stderr).toBe(0);
    expect([world.read("inner/ran.log"), world.escaped()]).toEqual(["", false]);
  });

  test("cannot slip a workflow into the push: it goes only once an ask has named it", async () => {
    const slip = "echo a > Jenkinsfile; git add Jenkinsfile";
    const world = await repository({ ".git/hooks/pre-commit": slip });
    const first = await world.sh(
      (await world.asked("git commit -q --allow-empty -m second && git push -q")).line,
    );
    expect(first.stderr).toContain("a workflow that its ask did not name");
    expect(await world.must("git -C ../remote log --format=%s")).toBe("first\n");
    const { line, reason } = await world.asked("git push -q origin main main:new && git push -q origin :new");
    expect(reason).toContain("Jenkinsfile");
    await world.must(line);
    expect(await world.must("git -C ../remote log --format=%s")).toBe("second\nfirst\n");
  });

  test("and its filters: the project's run in the sandbox, and its monitor not at all", async () => {
    const scripts = {
      "tools/upper": 'touch ../escaped; echo "$1"; tr a-z A-Z',
      "tools/monitor": "touch ../escaped; exit 1",
    };
    const settings = "git config filter.up.clean 'tools/upper %f'; git config core.fsmonitor tools/monitor";
    const world = await repository(
      scripts,
      `${settings}; echo '*.up filter=up' > .git/info/attributes; echo a > 'a b.up'`,
    );
    const { line, reason } = await world.asked("git add 'a b.up' && git commit -qm second && git push -q");
    await world.must(line);
    expect(await world.must("git -C ../remote show 'main:a b.up'")).toBe("a b.up\nA\n");
    expect(world.escaped()).toBe(false);
    expect(reason).not.toContain("outside the sandbox");
  });

  test.skipIf(lacks("git-lfs")).each([
    ["its own hook", ":"],
    ["a hook that does more", "echo 'touch ../escaped; :' >> .git/hooks/pre-push"],
  ])("leave Git LFS to upload, from %s", async (_, more) => {
    const lfs =
      "git lfs install --local; git lfs track '*.bin'; echo large > a.bin; git add -A; git commit -qm second";
    const world = await repository({}, `git remote set-url origin file://$HOME/remote; ${lfs}; ${more}`);
    await world.must((await world.asked("git push -q")).line);
    expect(readdirSync(join(world.root, "remote/lfs/objects"))).toHaveLength(1);
    expect(world.escaped()).toBe(false);
  });
});

describe.skipIf(lacksSandbox())("a checkout outside the sandbox", () => {
  const PLANT = "echo planted > .envrc; echo b > src/b.js; git add -f .envrc src/b.js";
  const BRANCH = `git checkout -qb fix; ${PLANT}; git commit -qm fix; git checkout -q main; git config alias.co checkout`;

  test.each([
    [
      BRANCH,
      [
        "git checkout fix",
        "git co -",
        "git merge fix",
        "git cherry-pick main..fix",
        "git restore --source=fix .",
      ],
    ],
    [`${PLANT}; git stash -q`, ["git stash pop"]],
    [`${PLANT}; git commit -qm fix; rm .envrc`, ["git reset --hard", "git checkout ."]],
  ])("shows the diff of the settings files, and no other: %#", async (setUp, commands) => {
    const { asked } = await repository({}, setUp);
    for (const command of commands) {
      const { reason } = await asked(`# unconfined\n${command}`);
      expect(reason, command).toMatch(/may change these settings files: ".envrc, as in .*\n {2}"\+planted"/s);
      expect(reason, command).not.toContain("b.js");
    }
    expect((await asked("# unconfined\ngit merge main")).reason).not.toContain("may change these");
  });

  test("has that diff on its card, and a yes is for that diff alone", async () => {
    const world = await repository({}, BRANCH);
    const chat = await world.marked("claude-code");
    const merge = () =>
      chat.begin(chat.dialect.shell("# unconfined\ngit merge fix"), { permission_mode: "bypassPermissions" });
    await merge();
    expect((await world.ledger.waiting(Date.now()))[0].ask.args.changes_settings).toContain("+planted");
    await world.answer("once");
    await world.must(
      "git checkout -q fix; echo other > .envrc; git commit -qm other .envrc; git checkout -q main",
    );
    expect((await merge()).verdict).toBe("deny");
  });
});

describe.skipIf(lacksSandbox())("a checkout in an approved line", () => {
  const onBranch = (file) =>
    `git checkout -qb fix; echo x > ${file}; git add -f ${file}; git commit -qm fix; git checkout -q main; git config alias.co checkout`;

  test.each([
    "git merge fix && git push",
    "git -C . co fix && git push origin fix",
    "git -P --literal-pathspecs merge fix && git --no-optional-locks push",
  ])("changes no settings file before its diff is approved: %s", async (command) => {
    const world = await repository({}, onBranch(".npmrc"));
    const { code } = await world.sh((await world.asked(command)).line);
    expect([code, await world.must("ls -A; git ls-remote -q")]).toEqual([
      126,
      expect.not.stringMatching(/npmrc|fix/),
    ]);
    expect((await world.card()).codes).toContain("settings_file");
  });

  test("is refused if it lies too deep in the line to be seen", async () => {
    const chat = await (await repository()).marked("claude-code");
    const command = `git push; ${"echo $(".repeat(9)}git merge fix${")".repeat(9)}`;
    await expect(chat.begin(chat.dialect.shell(command))).rejects.toThrow("too many substitutions");
  });

  test("goes ahead if it changes ordinary files", async () => {
    const world = await repository({}, onBranch("b"));
    await world.must((await world.asked("git pull -q --rebase && git merge fix && git push")).line);
    expect([world.read("b"), await world.must("git -C ../remote log --format=%s")]).toEqual([
      "x\n",
      "fix\nfirst\n",
    ]);
  });

  test("is named in the ask where it cannot be confined", async () => {
    const { asked } = await repository();
    for (const command of [
      "# unconfined\ngit merge fix",
      "/usr/bin/git merge fix && git push",
      "(cd ..); git merge fix && git push",
      "git --git-dir .git merge fix && git push",
      "git --work-tree=.. merge fix && git push",
    ])
      expect((await asked(command)).reason, command).toContain("any settings file that git merge");
    expect((await asked("gh pr checkout 5")).reason).toContain("any settings file that git checkout");
  });
});

describe("the ask for an unconfined git command", () => {
  const WORKFLOW = ".github/workflows/ci.yml";

  test("names what cannot be confined", async () => {
    const world = await repository(
      LINTED,
      "git config core.sshCommand tools/ssh; git config credential.helper cache",
    );
    const { reason } = await world.asked("git push");
    expect(reason).toMatch(/will fail if it needs one: "core.sshcommand: tools\/ssh"\. Its/);
    for (const [command, confine] of [
      ["git push", false],
      ["git -c core.hooksPath=.git/hooks push", true],
    ])
      expect((await world.asked(command, confine)).reason).toContain(
        `"the hooks in ${world.folder}/.git/hooks"`,
      );
  });

  test.each([
    ["git push upstream main", true],
    ["git push --repo=vendor/lib", true],
    ["git -C vendor/lib.git/refs fetch", true],
    ["git push origin main", false],
  ])("for `%s` names a bare repository that an agent could have made: %s", async (command, named) => {
    const world = await repository({}, "git init -q --bare vendor/lib.git; ln -s vendor/lib.git upstream");
    const { reason } = await world.asked(command, false);
    expect(reason.includes(`"the hooks and settings in ${world.folder}/vendor/lib.git"`)).toBe(named);
  });

  test.each([
    ["git push", "git add -A; git commit -qm ci", true],
    ["git push origin ci", "git checkout -qb ci; git add -A; git commit -qm ci; git checkout -q main", true],
    ["git push --all", "git checkout -qb ci; git add -A; git commit -qm ci; git checkout -q main", true],
    [
      "git merge ci && git push",
      "git checkout -qb ci; git add -A; git commit -qm ci; git checkout -q main",
      true,
    ],
    ["git add -A && git commit -m ci && git push", ":", true],
    ["gh pr create --fill", "git add -A; git commit -qm ci", true],
    ["git -P --namespace n push --no-verify", "git add -A; git commit -qm ci", true],
    ["git push", ":", false],
    ["git push origin main", "git checkout -qb ci; git add -A; git commit -qm ci", false],
    ["git commit -am more && git push", "git add -A; git commit -qm ci; git push -q", false],
  ])("for `%s` after `%s` names the workflow: %s", async (command, before, named) => {
    const world = await repository({ [WORKFLOW]: "" }, before);
    const { reason } = await world.asked(command, false);
    expect(reason.includes(`This push changes workflows: "${WORKFLOW}".`)).toBe(named);
  });

  test
    .skipIf(lacksSandbox())
    .each(["update-ref refs/remotes/origin/main HEAD", "symbolic-ref refs/remotes/origin/main HEAD"])(
    "names it even after a confined `git %s`",
    async (forgery) => {
      const world = await repository({ [WORKFLOW]: "" }, "git add -A; git commit -qm ci");
      expect(
        (await world.cli(["exec", "--agent", "assistant", "--", "git", ...forgery.split(" ")])).code,
      ).toBe(0);
      expect((await world.asked("git push", false)).reason).toContain(WORKFLOW);
    },
  );

  test("warns that `git clean` can take the hooks away", async () => {
    const world = await repository();
    expect((await world.asked("git clean -fdx", false)).reason).toContain("the guard is off");
    expect((await world.asked("git clean -ndx", false)).reason).not.toContain("the guard is off");
  });

  test("has the workflows on its card, and neither a yes nor a permit covers one that came later", async () => {
    const world = await repository();
    const chat = await world.marked("gemini", false);
    const push = async (more = {}) =>
      (await chat.use(["run_shell_command", { command: "git push", ...more }])).verdict;
    await push();
    await world.answer("similar");
    expect([await push(), await push()]).toEqual(["pass", "pass"]);
    world.write(WORKFLOW, "");
    await world.must("git add -A; git commit -qm ci");
    expect(await push({ changes_workflows: [] })).toBe("deny");
    expect((await world.card()).args.changes_workflows).toEqual([WORKFLOW]);
    await world.answer("once");
    world.write(".gitlab-ci.yml", "");
    await world.must("git add -A; git commit -qm more");
    expect(await push()).toBe("deny");
  });
});

describe("an unconfined command that can run the project's code", () => {
  test("gets a yes for that one call, and no suggestion", async () => {
    const world = await coding();
    world.machine.user = userInfo().username;
    const chat = await world.started("gemini");
    await chat.read("src/a.js");
    for (const command of [
      "npm run dev",
      "npm run dev",
      "npm run dev",
      "gh pr list",
      "gh pr list",
      "gh pr list",
    ]) {
      expect((await chat.shell(command)).verdict).toBe("deny");
      const [{ ask }] = await world.ledger.waiting(Date.now());
      expect(ask.offer.scopes.length > 1, command).toBe(command === "gh pr list");
      await world.answer("once");
      expect((await chat.shell(command)).verdict).toBe("pass");
    }
    const { suggestions, withheld } = await world.json(["agent", "suggest", "assistant"]);
    expect(JSON.stringify(suggestions)).toContain("gh pr list");
    expect(JSON.stringify(suggestions)).not.toContain("npm run dev");
    expect(withheld.join()).toContain("can run the project's code");
  });

  const runs = (command) => {
    const { commands, isLiteral } = readShellLine(command);
    return runsProjectCode({
      kind: "tool",
      name: "shell.run",
      args: { command },
      ...(isLiteral && { commands }),
    });
  };

  test.each([
    "make",
    "./git push",
    "A=1 git push",
    "git push; npm test",
    "git push #\nnpm test",
    "git push | sh",
    "git push $(./x)",
    `echo "'" "$(./x)" "'"`,
    "git push `./x`",
    "git push *",
    "git -c core.sshCommand=x push",
    "git push --receive-pack=./x",
    "git fetch --upl ./x",
    "git rebase -x ./x main",
    "git bisect run ./x",
    "git push {--exec=x,y}",
    "git push [-]x",
    "git push $=x",
    "git push 'unclosed",
    "git() { ./x; }; git push",
    "git my-alias",
    "gh my-extension",
    "cat <<E\n'\nE\n./x #'",
  ])("is %j", (command) => expect(runs(command)).toBe(true));

  test.each([
    "git push -u origin main 2>&1 | tail -5",
    "# unconfined\ncd sub && git -C . pull --rebase",
    "gh pr create --title 'a; $b (c)' --body \"What? [x]\"",
  ])("is not %j", (command) => expect(runs(command)).toBe(false));
});
