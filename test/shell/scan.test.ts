// A scan keeps folders' names between commands, and reads ahead on threads. Neither may hide a change.
import * as fs from "node:fs";
import { availableParallelism } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { describe, expect, onTestFinished, test } from "vitest";
import { markFiles } from "../../src/core/files/file-marks.js";
import { readStats } from "../../src/sandbox/scan/entry-stats.js";
import { Scan } from "../../src/sandbox/scan/scan.js";
import { ScanThreads } from "../../src/sandbox/scan/threads.js";
import { scratch } from "../support/project.js";
import { lacksSandbox } from "../support/sandbox.js";
import { withShell } from "./world.js";

/** Long enough for a folder's time to be relied on. */
const SETTLED = 80;

test("a folder's listing follows each change, though its times are put back or another folder takes its place", async () => {
  const [top, scan] = [scratch(), new Scan()];
  for (const name of ["a", "b"]) fs.mkdirSync(join(top, name, "in"), { recursive: true });
  fs.writeFileSync(join(top, "b/in/other"), "");
  const folder = join(top, "a/in");
  const listed = () => sleep(SETTLED).then(() => scan.list(folder));
  expect((await listed()).names).toBe("");
  const { atime, mtime } = fs.statSync(folder);
  for (const name of [".npmrc", "plain"]) fs.writeFileSync(join(folder, name), "");
  fs.utimesSync(folder, atime, mtime);
  expect(await listed()).toMatchObject({ names: ".npmrc/plain", notable: [{ name: ".npmrc" }] });
  fs.renameSync(join(top, "a"), join(top, "old"));
  fs.renameSync(join(top, "b"), join(top, "a"));
  expect((await listed()).names).toBe("other");
});

test("a pass is shared only with those who began before it", () => {
  const [top, scan] = [scratch(), new Scan()];
  const sizes = () => scan.statsIn(top, "gone/a").map(({ name, size }) => `${name} ${size}`);
  const before = performance.now() - 1;
  fs.writeFileSync(join(top, "a"), "1");
  scan.begin([top]);
  expect(sizes()).toEqual(["a 1"]);
  fs.writeFileSync(join(top, "a"), "22");
  scan.begin([top], before);
  expect(sizes()).toEqual(["a 1"]);
  scan.begin([top], performance.now());
  expect(sizes()).toEqual(["a 2"]);
});

test.skipIf(availableParallelism() < 2)(
  "threads give the stats of this pass, and never those of the last",
  async () => {
    const [top, threads] = [scratch(), new ScanThreads()];
    onTestFinished(() => threads.close());
    // Names of files that do not exist make each folder a batch of its own.
    const names = ["a", ...Array.from({ length: 25 }, (_, at) => `${at}`.padEnd(200, "x"))].join("/");
    const folders = Array.from({ length: 12 }, (_, at) => join(top, `${at}`));
    for (const folder of folders) fs.mkdirSync(folder);
    for (const content of ["1", "22"]) {
      for (const folder of folders) fs.writeFileSync(join(folder, "a"), content);
      const readAhead = async () => {
        threads.readAhead(folders.map((folder) => [folder, names]));
        await sleep(100);
        return threads.take(folders[0], names);
      };
      await expect.poll(readAhead, { timeout: 60_000 }).toEqual(readStats(folders[0], names));
      expect(threads.take(folders[0], "a")).toBeUndefined();
      // These results stay unread.
      threads.readAhead(folders.map((folder) => [folder, names]));
      await sleep(100);
    }
    threads.readAhead(folders.map((folder) => [folder, names]));
    for (const folder of folders) expect([undefined, 2]).toContain(threads.take(folder, names)?.[3]);
  },
);

describe.skipIf(lacksSandbox())("in folders that an earlier command has listed", () => {
  async function listedOnce() {
    const files = { "src/deep/a.js": "a", "src/deep/b.js": "b", "node_modules/x/lib/index.js": "x" };
    const world = await withShell({}, files);
    await sleep(SETTLED);
    await world.shell("true");
    return world;
  }

  test("a hard link that a person has since made carries no write out", async () => {
    const { shell, folder, read } = await listedOnce();
    fs.linkSync(join(folder, "src/deep/a.js"), join(folder, "../a.js"));
    fs.linkSync(join(folder, "node_modules/x/lib/index.js"), join(folder, "../x.js"));
    await shell("echo new | tee src/deep/a.js node_modules/x/lib/index.js");
    expect(["../a.js", "../x.js", "src/deep/a.js"].map((name) => read(name))).toEqual(["a", "x", "new\n"]);
  });

  test("a write that no watcher would see still leaves its marks, and a new repository is set aside", async () => {
    const { shell, write, marksOf, folder, ledger } = await listedOnce();
    write("mail.txt", "from a stranger");
    await markFiles(ledger.fileMarks, [{ places: [join(folder, "mail.txt")] }], {
      untrusted: ["mail"],
      private: [],
    });
    const files = ["src/deep/a.js", "node_modules/x/lib/index.js"];
    await shell(
      `for f in ${files.join(" ")}; do ln $f node_modules/n; echo more >> node_modules/n; rm node_modules/n; done
      mkdir node_modules/x/.git; echo x > node_modules/x/.git/config`,
    );
    const marked = async (name) => (await marksOf(name)).untrusted.includes("mail");
    expect(await Promise.all([...files, "src/deep/b.js"].map(marked))).toEqual([true, true, false]);
    expect(fs.existsSync(join(folder, "node_modules/x/.git"))).toBe(false);
  });
});
