import { existsSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect, test } from "vitest";
import { CHECKOUT, run } from "../support/project.js";
import { PAGES, proseOf, read, SIDE_PAGES, tablesIn } from "./manual.js";

const linksIn = (page) =>
  [...proseOf(page).matchAll(/\]\((?!https?:)([^)#]*)(?:#([^)]*))?\)/g)].map(([, target, anchor]) => ({
    page,
    file: target === "" ? page : join(dirname(page), target),
    anchor,
  }));

/** The anchors that GitHub gives a page's headings. */
const anchorsIn = (page) =>
  [...proseOf(page).matchAll(/^#+ (.*)/gm)].map(([, heading]) =>
    heading
      .toLowerCase()
      .replace(/[^\w -]/g, "")
      .replaceAll(" ", "-"),
  );

test("every link in the manual leads to a file, and to a heading if it names one", () => {
  const leads = ({ file, anchor }) =>
    existsSync(join(CHECKOUT, file)) && (anchor === undefined || anchorsIn(file).includes(anchor));
  expect([...PAGES, ...SIDE_PAGES].flatMap(linksIn).filter((link) => !leads(link))).toEqual([]);
});

test("the README leads to every page", () => {
  const reached = ["README.md", ...linksIn("README.md").map(({ file }) => file)];
  expect(PAGES.filter((page) => !reached.includes(page))).toEqual([]);
});

test("every promise of the threat model names a test that exists", () => {
  const promises = tablesIn("docs/threat-model.md", "Promise").flat();
  expect(promises.length).toBeGreaterThan(20);
  for (const promise of promises) {
    const [, title, file] = /^\[([^\]]+)\]\(\.\.\/(test\/[^)]+)\)$/.exec(promise.Test) ?? [];
    expect(file && read(file).includes(title), promise.Promise).toBe(true);
  }
});

test("every page that a message or a comment names exists", async () => {
  const folders = ["src", "console", "examples", "bench", "cell", "deploy", "scripts"];
  const { stdout } = await run("grep", ["-rhoE", String.raw`\bdocs/[a-z-]+\.md`, ...folders], {
    cwd: CHECKOUT,
  });
  const named = stdout.trim().split("\n");
  expect(named.filter((page) => !PAGES.includes(page))).toEqual([]);
});
