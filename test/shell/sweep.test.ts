import * as fs from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { lacksSandbox } from "../support/sandbox.js";
import { withShell } from "./world.js";

/** Each is made in a folder that nothing watches, and then moved into the project in one step. */
const staged = (script) => `mkdir -p target/pkg; (cd target/pkg; ${script}); mv target/pkg pkg; sleep 0.3`;

const hiddenIn = (folder) =>
  fs.existsSync(folder) ? fs.readdirSync(folder).filter((name) => name.startsWith(".")) : [];

describe.skipIf(lacksSandbox())("the sweep after a command", () => {
  test("does not take a file for the person's because setting its twin aside has touched it", async () => {
    const { shell, folder } = await withShell();
    await shell(staged("echo planted > a; for n in $(seq 60); do ln a .rc$n; done"));
    expect(hiddenIn(join(folder, "pkg"))).toEqual([]);
  });

  test.each([
    [
      "a placeholder that leads to no usable name",
      `ln -s $(echo /mastbound-*)$PWD/set-aside-00000000-$(printf %0300d 0) ./-`,
    ],
    [
      "folders that are nested very deeply",
      `python3 -c 'import os
for _ in range(2500): os.mkdir("-"); os.chdir("-")'`,
    ],
  ])("is not ended by %s", async (_, obstacle) => {
    const { shell, folder } = await withShell();
    await shell(staged(`${obstacle}; echo planted > .envrc`));
    expect(hiddenIn(join(folder, "pkg"))).toEqual([]);
  });

  test("does not take a link for the person's, that a command puts over a file just as they save it", async () => {
    const { shell, folder, write, read } = await withShell({}, { ".npmrc": "old", planted: "planted" });
    const at = (name) => join(folder, name);
    const running = shell(`python3 -c 'import os, time
print(flush=True); time.sleep(0.3); os.symlink("planted", "link"); os.mkdir("ready")
while True:
  try: os.rename("link", ".npmrc"); break
  except OSError: pass
while True: pass'`);
    await expect.poll(() => fs.existsSync(at("ready")), { timeout: 20_000 }).toBe(true);
    write(".npmrc.tmp", "theirs");
    fs.renameSync(at(".npmrc.tmp"), at(".npmrc"));
    // This process also watches the workspace, so by not yielding it lets the command be first.
    for (const until = Date.now() + 10_000; read(".npmrc") !== "planted" && Date.now() < until; );
    await running;
    expect(read(".npmrc")).toBe("old");
  });

  test("keeps up, and leaves this process free, while a command floods the watch", async () => {
    const { shell, folder, write } = await withShell();
    const has = (name) => fs.existsSync(join(folder, name));
    const running = shell(`python3 -c 'import os, time
until, count = time.time() + 25, 0
for folder in "ab":
  os.mkdir(folder)
  for name in range(20): open(f"{folder}/.{name}.log", "w").close()
while not os.path.exists("go") and time.time() < until:
  os.utime("a"); os.utime("b"); count += 1
  if count == 10000: open(".envrc", "w").close(); os.mkdir("ready")
print("released", os.path.exists("go"))'`);
    await expect.poll(() => has("ready") && !has(".envrc"), { timeout: 30_000 }).toBe(true);
    write("go", "");
    expect((await running).text).toContain("released True");
  });

  test("leaves in the workspace what no card holds", async () => {
    const { shell, read } = await withShell();
    const { text } = await shell("mkdir -p new/plans; echo steps > new/plans/a.md; mv new .claude");
    expect(read(`${/set-aside-\w+-\.claude/.exec(text)}/plans/a.md`)).toBe("steps\n");
  });

  test("leaves in the workspace what was only moved to a hidden name, which a second run could not make", async () => {
    const { shell, read } = await withShell({}, { "notes/deep/a.md": "mine" });
    const { text } = await shell("mv notes .notes");
    expect(read(`${/set-aside-\w+-\.notes/.exec(text)}/deep/a.md`)).toBe("mine");
  });
});
