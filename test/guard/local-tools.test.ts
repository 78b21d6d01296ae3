// Tools on this machine that do more than their arguments show.
import { symlinkSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { catalogEntry } from "../../src/config/catalog.js";
import { guarded, SETTINGS } from "../support/guarded.js";

/** A marked session in which `files.write` has this label. */
async function labelled(label, { declaration = {}, server = {} } = {}) {
  const world = await guarded({
    declaration,
    settings: {
      labels: { ...SETTINGS.labels, "files.write": { ...label, result: "system", private: false } },
      integrations: { ...SETTINGS.integrations, files: { ...SETTINGS.integrations.files, ...server } },
    },
    files: { "out/old.md": "" },
  });
  await world.call("web.news");
  return { ...world, use: (args) => world.call("files.write", args) };
}
const labelOf = (server, tool) => catalogEntry(server).labels[tool];

describe("a tool that writes another file than it is given", () => {
  const free = { declaration: { permits: [{ tools: ["files.write"], args: "any" }] } };

  test("is stopped by what that file is, and is sent the path that was given", async () => {
    const { use, folder, root, acts } = await labelled(labelOf("chrome-devtools", "evaluate_script"), free);
    symlinkSync(join(root, "outside"), join(folder, "link.json"));
    expect((await use({ filePath: "mcp.txt" })).codes).toContain("settings_file");
    expect((await use({ filePath: "agents/helper.txt" })).reason).toContain("protected");
    expect((await use({ filePath: "link.txt" })).reason).toContain("outside the workspace");
    expect((await use({ filePath: "out/a.txt" })).kind).toBe("done");
    expect(acts.at(-1).args).toEqual({ filePath: join(folder, "out/a.txt") });
  });

  test("names that file on its card, and a permit's folder must hold it", async () => {
    const permits = [{ tools: ["files.write"], args: { filePath: { under: "out" } } }];
    const { use, card, folder } = await labelled(labelOf("chrome-devtools", "take_snapshot"), {
      declaration: { permits },
    });
    expect((await use({ filePath: "out/a" })).kind).toBe("done");
    expect((await card(await use({ filePath: "out" }))).files).toContain(join(folder, "out.txt"));
  });

  test("is checked for the name that it joins on, which must be sent", async () => {
    const { use, acts } = await labelled(labelOf("gmail", "download_attachment"), free);
    expect((await use({ savePath: "out", filename: "../mastbound.yaml" })).reason).toContain("protected");
    expect((await use({ savePath: "out", filename: "../../a" })).reason).toContain("outside the workspace");
    expect((await use({ savePath: "out" })).reason).toMatch(/filename .* not a usable path/);
    expect((await use({ filename: "a.pdf" })).reason).toMatch(/savePath .* not a usable path/);
    expect((await use({ savePath: "out", filename: "a.pdf" })).kind).toBe("done");
    expect(acts.at(-1).args.filename).toBe("a.pdf");
  });
});

describe("a tool that can run the project's code", () => {
  const watch_until = new Date(Date.now() + 5 * 86_400_000).toISOString().slice(0, 10);

  test.each([
    ["git", "git_commit"],
    ["desktop-commander", "interact_with_process"],
    ["playwright", "browser_run_code_unsafe"],
  ])("such as %s's %s gets a yes for one call, even while watching", async (server, tool) => {
    const { use, card } = await labelled(labelOf(server, tool), { declaration: { watch_until } });
    expect(await card(await use({}))).toMatchObject({
      scopes: ["once"],
      unreviewed: expect.stringContaining("files changes"),
    });
  });

  test("is not covered by an earlier answer for the task", async () => {
    const { use, call, answer } = await labelled({ effects: ["execute_code"] });
    await answer(await call("mail.invite"), "task");
    expect([(await call("mail.invite")).kind, (await use({})).kind]).toEqual(["done", "waiting"]);
  });

  test.each([
    ["is confined", { effects: ["execute_code"] }, { confine: true }],
    ["runs it in a page", labelOf("playwright", "browser_evaluate"), {}],
  ])("keeps the wider answers if it %s", async (_, label, server) => {
    const { use, card } = await labelled(label, { server });
    expect((await card(await use({}))).scopes).toContain("task");
  });
});
