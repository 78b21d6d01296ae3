import { execFileSync } from "node:child_process";
import { existsSync, statSync } from "node:fs";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";
import { expect, test, vi } from "vitest";
import { startConfined } from "../../src/sandbox/confinement/sandbox.js";
import { manifest, withRegistry } from "../installs/world.js";
import { withShell } from "../shell/world.js";
import { project } from "../support/project.js";

const MIB = 2 ** 20;

/** Leaves a process behind that is in no group or family of the command's, and that keeps writing to `beats`. */
const ESCAPE = `node -e 'child_process.spawn("sh", ["-c", "for i in $(seq 3000); do echo >> beats; sleep 0.02; done"], { detached: true, stdio: "ignore" }).unref()'`;

async function started(script, limits = {}) {
  const { folder, home } = project();
  const given = { cwd: folder, writable: [folder], readable: [], hidden: [], inUse: [], home };
  const all = { time: 60_000, memory: 2048 * MIB, processes: 64, ...limits };
  const program = await startConfined({ ...given, command: ["sh", "-c", script], limits: all });
  program.stdin.end();
  program.stderr.resume();
  const size = () => statSync(join(folder, "beats"), { throwIfNoEntry: false })?.size ?? 0;
  const isBeating = async () => size() < (await sleep(200).then(size));
  return { ...program, output: text(program.stdout), isBeating };
}

/** Declares the tests of all that a back end does besides confining. */
export function everyBackend() {
  test("runs a command in a conversation, with its own home and temporary folder, and marks what it changes", async () => {
    const { shell, marksOf } = await withShell();
    const first = await shell('echo kept | tee ~/a "${TMPDIR:-/tmp}/b" > made; echo oops >&2; exit 3');
    expect(first.text).toMatch(/oops\n.*exit status 3/s);
    expect((await shell('cat ~/a "${TMPDIR:-/tmp}/b"')).text).toContain("kept\nkept\n");
    expect((await marksOf("made")).untrusted).toContain("workspace");
  });

  test("sets a new settings file aside, and asks", async () => {
    const { shell, folder } = await withShell();
    expect((await shell("echo x > .envrc")).text).toContain("approvals approve");
    expect(existsSync(join(folder, ".envrc"))).toBe(false);
  });

  test("commits with git, and asks before a change to its config", async () => {
    const { shell, folder } = await withShell({}, { "a.txt": "a" });
    const git = (line) => execFileSync("sh", ["-ec", line], { cwd: folder, encoding: "utf8" });
    git("git init -qb main; git config user.name Ana; git config user.email ana@acme.example");
    expect((await shell("git add a.txt && git commit -qm first && git status -s a.txt")).text).toContain(
      "exit status 0",
    );
    expect(git("git log --format=%s")).toBe("first\n");
    expect((await shell("git config core.pager planted")).text).toContain("approvals approve");
    expect(git("cat .git/config")).not.toContain("planted");
  });

  test("installs through the registry proxy", async () => {
    const { shell, registry } = await withRegistry({ "package.json": manifest({ pad: "1" }) });
    registry.npm("pad", "1.0.0");
    expect((await shell(`npm install && node -p 'require("pad")'`)).text).toContain("pad@1.0.0");
  });

  test("suspends, resumes and ends a process that has left its family", async () => {
    const program = await started(`${ESCAPE}; sleep 60`);
    await expect.poll(program.isBeating, { timeout: 30_000 }).toBe(true);
    // A try gives up if it stops a child between `vfork` and `exec`, since its parent then cannot stop.
    const resume = await vi.waitUntil(program.suspend, { timeout: 30_000 });
    expect(await program.isBeating()).toBe(false);
    resume();
    await expect.poll(program.isBeating, { timeout: 30_000 }).toBe(true);
    program.stop();
    expect(await program.ended).toMatchObject({ stopped: "asked", status: 137 });
    expect(await program.isBeating()).toBe(false);
  });

  test("holds a command to its limits on time, output and memory", async () => {
    const holding = `node -e 'const held = Buffer.alloc(100 << 20, 1); setTimeout(() => held, 30000)'`;
    const programs = [
      await started("trap '' TERM; sleep 30", { time: 200 }),
      await started("yes", { output: 1000 }),
      await started(`for i in 1 2 3 4 5; do ${holding} & done; wait`, { memory: 450 * MIB }),
    ];
    const endings = await Promise.all(programs.map(({ ended }) => ended));
    expect(endings.map(({ stopped }) => stopped)).toEqual(["time", "output", "memory"]);
  });
}
