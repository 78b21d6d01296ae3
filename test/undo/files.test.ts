import { spawn } from "node:child_process";
import { once } from "node:events";
import { readFileSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { withStore } from "../../src/sandbox/undo/store.js";
import { treeOf, workspace } from "./world.js";

const DAY = 24 * 3600_000;
const PROJECT = `mkdir -p src/deep empty; echo a > src/a.js; echo b > src/deep/b.js; echo KEY=1 > .env; chmod 600 .env
  echo run > run.sh; chmod 750 run.sh src/deep; ln -s src/a.js link; echo x > $'odd\\n\\xff name'; echo y > ./-é`;
const BIG = "head -c 10485761 /dev/zero";
const reasons = ({ untouched }) => Object.fromEntries(untouched.map(({ path, why }) => [path, why]));

describe("an undo", () => {
  test("puts back files, modes, links and odd names, and can itself be undone", async () => {
    const { act, undo, tree } = await workspace(PROJECT);
    const before = tree();
    await act("rm -r src odd* ./-é empty; chmod 644 .env; ln -sfn /etc link; echo file > src");
    await act("rm run.sh; mkdir -p run.sh/new; echo new > run.sh/new/file");
    const after = tree();
    const undone = await undo();
    expect(undone.changes.map(({ path }) => path)).toContain("odd\n\\xff name");
    expect(tree()).toEqual(before);
    await undo(undone.id);
    expect(tree()).toEqual(after);
    await undo();
    expect(tree()).toEqual(before);
  });

  test("ends where the run began, whatever its commands did", async () => {
    const name = fc.constantFrom("a", "b", "a/a", "a/b", "b/a", "a/a/a");
    const command = fc
      .tuple(fc.nat(7), name, name)
      .map(([kind, a, b]) =>
        [
          `rm -rf ${a}`,
          `mkdir -p ${a}`,
          `echo ${b} >> ${a}`,
          `mv ${a} ${b}`,
          `ln -s ${b} ${a}`,
          `chmod 700 ${a}`,
          `ln ${a} ${b}`,
          `cp -a ${a} ${b}`,
        ].at(kind),
      );
    const script = fc
      .array(command, { minLength: 2, maxLength: 5 })
      .map((lines) => `set +e; ${lines.join("; ")}; true`);
    for (const [start, ...steps] of fc.sample(fc.array(script, { minLength: 2, maxLength: 4 }), {
      seed: 14,
      numRuns: 30,
    })) {
      const { act, preview, apply, undo, tree } = await workspace(
        `mkdir -p a/a; echo 1 > a/b; echo 2 > b; ${start}`,
      );
      const before = tree();
      for (const step of steps) await act(step);
      const [after, view] = [tree(), await preview("r_1")];
      if (view.changes.length > 0) await apply(view);
      expect(tree(), [start, ...steps].join("\n")).toEqual(before);
      if (view.changes.length > 0) await undo();
      expect(tree(), [start, ...steps].join("\n")).toEqual(after);
    }
  });

  test("leaves alone what a person changed after the run, or beside it", async () => {
    const { act, sh, undo, read } = await workspace("echo 0 | tee a b c d");
    await act("echo agent | tee a b c; mkdir made; echo agent > made/x");
    sh("echo person | tee c d");
    await act("rm c");
    sh("echo person | tee b made/mine");
    expect(reasons(await undo())).toEqual({ b: "changed_since", made: "not_empty" });
    expect(["a", "b", "c", "d", "made/mine"].map(read).join("")).toBe("0\nperson\nperson\nperson\nperson\n");
    await undo("r_1", true);
    expect(["b", "c", "d"].map(read).join("")).toBe("0\n0\nperson\n");
    await undo();
    expect(read("b")).toBe("person\n");
  });

  test("does nothing if a file has changed since its diff was shown", async () => {
    const { act, sh, preview, apply, read } = await workspace("echo 0 | tee a b");
    await act("echo agent | tee a b");
    const view = await preview();
    sh("echo person > b");
    await expect(apply(view)).rejects.toThrow(/changed since the diff was shown/);
    expect(read("a")).toBe("agent\n");
  });

  test("follows no link, and writes nothing outside the workspace", async () => {
    const { act, sh, undo, root, read } = await workspace(
      "mkdir one two; echo mine | tee one/f two/f soft hard mode; echo theirs > ../outside/f",
    );
    await act(
      "rm -r one two/f soft hard mode; ln -s ../outside one; ln -s ../outside/f soft; ln ../outside/f hard; echo mine > ../outside/m; chmod 600 ../outside/m; ln ../outside/m mode",
    );
    sh("rmdir two; ln -s ../outside two");
    const outside = treeOf(join(root, "outside"));
    expect(reasons(await undo())).toEqual({ "two/f": "blocked" });
    expect(treeOf(join(root, "outside"))).toEqual(outside);
    expect(["one/f", "soft", "hard", "mode"].map(read)).toEqual(Array(4).fill("mine\n"));
  });

  test("points out settings, and leaves Mastbound's own files as they are", async () => {
    const { act, undo, read } = await workspace(
      "mkdir .vscode; echo 0 | tee a .vscode/tasks.json mastbound.yaml",
    );
    await act("echo 1 | tee a .vscode/tasks.json mastbound.yaml");
    const undone = await undo();
    expect(undone.changes.map(({ path, setting }) => [path, setting])).toEqual([
      [".vscode/tasks.json", true],
      ["a", false],
    ]);
    expect(reasons(undone)).toEqual({ "mastbound.yaml": "protected" });
    expect(read("mastbound.yaml")).toBe("1\n");
  });

  test("covers an act that never reported its end, and says that it cannot be sure", async () => {
    const { begin, sh, undo, read } = await workspace("echo 0 | tee a b");
    await begin();
    sh("rm a");
    expect((await undo()).changes).toMatchObject([{ path: "a", caution: "unsure" }]);
    expect(read("a")).toBe("0\n");
  });

  test("does not blame a run for a call that the person may have turned down", async () => {
    const { begin, sh, preview } = await workspace("echo 0 > a");
    await begin({ prompted: true });
    sh("rm a");
    expect(await preview()).toBeUndefined();
  });

  test("of the last run passes over one that changed nothing", async () => {
    const { act, preview } = await workspace("echo 0 > a");
    await act("rm a");
    await act("touch b", { run: "r_2" });
    await act("rm b", { run: "r_2" });
    expect((await preview()).run).toBe("r_1");
  });
});

describe("a checkpoint", () => {
  test("leaves out dependency and build folders and large files, and the diff says so", async () => {
    const { act, undo, read } = await workspace(
      `mkdir node_modules dist; echo {} | tee package.json node_modules/m dist/d; ${BIG} > video`,
    );
    await act("rm -r node_modules/m dist/d video package.json");
    const undone = await undo();
    expect(undone.left_out.map(({ path }) => path)).toEqual(["dist", "node_modules"]);
    expect(undone.untouched).toEqual([{ path: "video", why: "not_kept", omission: "too_large" }]);
    expect(undone.changes.map(({ path }) => path)).toEqual(["package.json"]);
    expect(read("package.json")).toBe("{}\n");
  });

  test("cannot be made to leave a person's source out", async () => {
    const { act, undo, tree } = await workspace(
      "mkdir -p src build app/dist; echo 1 | tee src/a build/b app/dist/c app/package.json grown; git init -q; git add app",
    );
    await act("printf 'src\\nbuild\\n*\\n' > .gitignore; echo {} > package.json; git rm -rq --cached app");
    const before = tree();
    await act(`rm -r src build/b app/dist/c; ${BIG} >> grown`, { run: "r_2" });
    const { set_aside } = await undo("r_2");
    expect(set_aside).toEqual([{ from: "grown", to: expect.stringMatching(/^grown\.set-aside-/) }]);
    const { [`/${set_aside[0].to}`]: aside, ...rest } = tree();
    expect(aside.length).toBeGreaterThan(10 * 2 ** 20);
    expect(rest).toEqual(before);
  });

  test("misses no write through memory, though another call has looked at the file since it was last stamped", async () => {
    const { begin, act, undo, read, folder } = await workspace("mkdir src; echo mine > src/a; sleep 0.1");
    const finish = await begin();
    const script = `import mmap, sys, time
f = open("src/a", "r+b"); m = mmap.mmap(f.fileno(), 0); m[0] = m[0]
time.sleep(0.1); print(flush=True); sys.stdin.read(); m.write(b"lost")`;
    const command = spawn("python3", ["-c", script], { cwd: folder });
    await once(command.stdout, "data");
    await act("true");
    command.stdin.end();
    await once(command, "exit");
    await finish();
    expect(read("src/a")).toBe("lost\n");
    await undo("r_1");
    expect(read("src/a")).toBe("mine\n");
  });

  test("cannot be crowded out by new files", async () => {
    const { act, undo, read } = await workspace("mkdir src; seq 100 > src/a", { entries: 10, bytes: 400 });
    await act("mkdir junk; for n in $(seq 20); do echo $n > junk/$n; seq 20 > $n; done; echo more >> src/a");
    await act("rm -r src", { run: "r_2" });
    expect((await undo("r_2")).left_out).toEqual([{ path: "junk", why: "over_limit" }]);
    expect(read("src/a")).toMatch(/100\nmore\n$/);
  });

  test("need not hold what was only moved", async () => {
    const { act, undo, tree, naming } = await workspace(
      `mkdir -p old/node_modules; echo 1 | tee old/a old/node_modules/m; ${BIG} > old/video`,
    );
    const before = Object.keys(tree());
    await act("mkdir sorted; mv old sorted/new", naming("old", "sorted/new"));
    const after = Object.keys(tree());
    expect((await undo()).untouched).toEqual([]);
    expect(Object.keys(tree())).toEqual(before);
    await undo();
    expect(Object.keys(tree())).toEqual(after);
  });

  test("of a very large workspace holds what a call names, and does not wait for the rest", async () => {
    const { act, undo, preview, naming, read, home } = await workspace(
      "mkdir many; for n in $(seq 30); do echo $n > many/$n; done",
      { entries: 10 },
    );
    await act("true", { scope: "unknown", run: "r_0" });
    expect((await preview("r_0")).left_out).toMatchObject([{ why: "over_limit" }]);
    await act("rm many/7", naming("many/7"));
    expect(await withStore(home, 0, (store) => store.all("select id from objects"))).toHaveLength(1);
    await undo();
    expect(read("many/7")).toBe("7\n");
  });

  test("leaves out the state folder, where the workspace holds it", async () => {
    const { act, root, preview } = await workspace("echo 1 > a");
    await act("rm a; touch ../state/new", { workspace: [root] });
    expect((await preview()).changes.map(({ path }) => path)).toEqual(["project/a"]);
  });

  test("shares unchanged content, and is pruned by age and then by size", async () => {
    const { act, home, time, preview, undo, folder } = await workspace(
      "head -c 300000 /dev/urandom | tee a > b",
      { storeBytes: 1_000_000 },
    );
    const size = () => Math.round(statSync(join(home, "undo.db")).size / 300_000);
    const rewrite = (run) => act("head -c 300000 /dev/urandom > a", { run });
    for (const run of ["r_1", "r_2"]) await act("date +%N > small", { run });
    expect(size()).toBe(1);
    Object.assign(time, { ahead: 365 * DAY, doubted: 365 * DAY });
    await act("true", { run: "r_2" });
    expect(await preview("r_1")).toBeDefined();
    Object.assign(time, { ahead: 400 * DAY, doubted: 0 });
    for (const run of ["r_3", "r_4", "r_5"]) await rewrite(run);
    expect(await preview("r_2")).toBeUndefined();
    const last = readFileSync(join(folder, "a"));
    time.ahead += 2 * DAY;
    await rewrite("r_6");
    expect(await preview("r_3")).toBeUndefined();
    expect(size()).toBe(3);
    await undo("r_6");
    expect(readFileSync(join(folder, "a")).equals(last)).toBe(true);
  });

  test("that cannot be kept says why", async () => {
    const { begin, home } = await workspace();
    writeFileSync(join(home, "undo.db"), "not a database, but long enough to be read as one");
    await expect(begin()).rejects.toThrow(/^no checkpoint could be kept for undo/);
  });
});
