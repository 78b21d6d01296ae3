import { describe, expect, test, vi } from "vitest";
import { workspace } from "./world.js";

/** After `left` more changes, none reaches the disk: it is left as a kill would leave it, with nothing cleared up. */
const disk = vi.hoisted(() => ({ left: Number.POSITIVE_INFINITY }));

vi.mock("node:fs", async (original) => {
  const fs = await original();
  const failing = (name) => [
    name,
    (...args) => {
      const isUndo = name === "fchmodSync" || args.some((arg) => `${arg}`.startsWith("/proc/self/fd/"));
      if (isUndo && (name !== "openSync" || args[1] === "wx") && disk.left-- <= 0) throw new Error("stopped");
      return fs[name](...args);
    },
  ];
  const changes = "openSync renameSync unlinkSync rmSync rmdirSync mkdirSync symlinkSync fchmodSync".split(
    " ",
  );
  return { ...fs, ...Object.fromEntries(changes.map(failing)) };
});

const BEFORE =
  "echo 1 > edited; echo 2 > file; mkdir folder gone; echo 3 > folder/in; ln -s ../file gone/link";
const RUN = "echo 4 > edited; rm -r file folder gone; mkdir file; echo 5 > file/in; echo 6 > folder";

/** Undoes a run, stopping after so many changes. Returns whether that was too few. */
async function stopsAfter(changes, { undo }, run) {
  disk.left = changes;
  const { id, failed } = await undo(run).finally(() => {
    disk.left = Number.POSITIVE_INFINITY;
  });
  return failed.length > 0 && id;
}

describe.skipIf(process.platform !== "linux")("an undo that stops at any point", () => {
  test.each([
    ["can be finished", () => "r_1", "before"],
    ["can be taken back", (id) => id, "after"],
  ])("%s, and leaves nothing behind", async (_, next, end) => {
    let changes = 0;
    for (; ; changes += 1) {
      const place = await workspace(BEFORE);
      const before = place.tree();
      await place.act(RUN);
      const trees = { before, after: place.tree() };
      const id = await stopsAfter(changes, place, "r_1");
      if (!id) break;
      const view = await place.preview(next(id));
      if (view.changes.length > 0) await place.apply(view);
      expect([view.untouched, place.tree()], `after ${changes} changes`).toEqual([[], trees[end]]);
    }
    expect(changes).toBeGreaterThan(15);
  });

  test("still leaves alone what a person changes afterwards", async () => {
    const place = await workspace(BEFORE);
    await place.act(RUN);
    await stopsAfter(4, place, "r_1");
    place.sh("echo mine > file; rm edited");
    const { untouched } = await place.undo("r_1");
    expect(untouched.map(({ path }) => path)).toEqual(["edited", "file"]);
    expect(place.sh("cat file")).toBe("mine\n");
  });
});
