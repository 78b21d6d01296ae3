// `npm run test:cell`. CELL_SNAPSHOT names a folder that cell/build-image.sh made; without it, one is built.
import { execFileSync, spawn } from "node:child_process";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { beforeAll, expect, test } from "vitest";
import { afterTheseTests, CHECKOUT, CLI, project, scratch } from "../support/project.js";
import { writeAndSave } from "./mousepad.js";
import { desk, isRunning } from "./world.js";

const cell = { backend: "qemu", snapshot: process.env.CELL_SNAPSHOT ?? scratch(afterTheseTests()) };

function qemusOf(parent) {
  const children = readFileSync(`/proc/${parent}/task/${parent}/children`, "utf8")
    .split(" ")
    .filter(isRunning);
  return children.filter((pid) => pid && readFileSync(`/proc/${pid}/comm`, "utf8").startsWith("qemu"));
}

beforeAll(() => {
  if (process.env.CELL_SNAPSHOT) return;
  const started = Date.now();
  console.log(
    execFileSync(join(CHECKOUT, "cell/build-image.sh"), [cell.snapshot], { encoding: "utf8" }).slice(-250),
  );
  console.log(`The image and its snapshot took ${Math.round((Date.now() - started) / 1000)}s.`);
});

test("cell status restores the snapshot, and finds the app", async () => {
  const status = await project({ "mastbound.yaml": { cell } }).json(["cell", "status"]);
  console.log(status);
  expect(status).toMatchObject({ works: true, missing: [] });
});

test("an agent writes and saves a note in a real guest, and the next run finds none of it", async () => {
  const world = await desk({ cell });
  const first = await world.start();
  await writeAndSave(world, first);
  expect(qemusOf(process.pid)).toHaveLength(1);
  await first.end();
  await expect.poll(() => qemusOf(process.pid), { timeout: 10_000 }).toEqual([]);

  const outline = await (await world.start()).read();
  expect(outline).toContain("Untitled 1 - Mousepad");
  expect(outline).not.toMatch(/note\.txt|Grüße/);
});

test("QEMU ends when Mastbound is killed", async () => {
  const { folder, env } = project({ "mastbound.yaml": { cell } });
  const child = spawn(process.execPath, [CLI, "cell", "status"], { cwd: folder, env });
  await expect.poll(() => qemusOf(child.pid), { timeout: 60_000 }).toHaveLength(1);
  const [qemu] = qemusOf(child.pid);
  child.kill("SIGKILL");
  await expect.poll(() => isRunning(qemu), { timeout: 10_000 }).toBe(false);
});
