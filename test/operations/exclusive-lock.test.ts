import { spawn } from "node:child_process";
import { once } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";
import { expect, onTestFinished, test } from "vitest";
import { LockFiles } from "../../src/core/files/lock-files.js";
import { takeExclusiveLock } from "../../src/platform/exclusive-lock.js";
import { project } from "../support/project.js";

const isFree = async (home, name = "a") => {
  const lock = await takeExclusiveLock(home, name, 100);
  lock?.release();
  return lock !== undefined;
};

test("a lock has one holder at a time, and each that waits gets it", async () => {
  const { home } = project();
  const steps = [];
  const hold = async () => {
    const lock = await takeExclusiveLock(home, "a", 60_000);
    steps.push("in");
    expect(await isFree(home, "b")).toBe(true);
    await sleep(10);
    steps.push("out");
    lock.release();
  };
  await Promise.all([hold(), hold(), hold()]);
  expect(steps.join(" ")).toBe("in out in out in out");
  expect(new LockFiles(home).list()).toEqual([]);
});

test("a lock ends with the last process that shares it, or when one that cannot be seen has been silent", async () => {
  const { home } = project();
  const files = new LockFiles(home);
  const child = spawn(process.execPath, ["-e", "process.stdin.resume()"]);
  onTestFinished(() => void child.kill());
  const lock = await takeExclusiveLock(home, "a", 100);
  lock.shareWith(child.pid);
  const { name, ...shared } = files.list().find((holder) => holder.process.pid === child.pid);
  lock.release();
  files.put(shared, name);
  expect(await isFree(home)).toBe(false);
  child.kill();
  await once(child, "exit");
  expect(await isFree(home)).toBe(true);

  const elsewhere = (left) => ({
    ...shared,
    lasts: { until: Date.now() + left, seenFrom: "another container" },
  });
  files.put(elsewhere(60_000), name);
  expect(await isFree(home)).toBe(false);
  files.put(elsewhere(-1), name);
  expect(await isFree(home)).toBe(true);
});
