import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect } from "vitest";
import { CHECKOUT } from "../support/project.js";

const pagesIn = (folder) =>
  readdirSync(join(CHECKOUT, folder))
    .filter((name) => name.endsWith(".md"))
    .map((name) => join(folder, name));

export const PAGES = [...pagesIn("."), ...pagesIn("docs")];

/** Pages that stand beside the code that they describe. The manual leads to them. */
export const SIDE_PAGES = [...pagesIn("bench"), ...pagesIn("cell")];

/** Whether a block is in one of the guides, each of which guides.test.ts follows from top to bottom. */
export const isInGuide = ({ page }) => page.startsWith("docs/guide-");

export const read = (name) => readFileSync(join(CHECKOUT, name), "utf8");

const FENCED = /^ *(```+|~~~+)(.*)\n([\s\S]*?)^ *\1$/gm;

/** Every fenced block of the manual. */
export const BLOCKS = [...PAGES, ...SIDE_PAGES].flatMap((page) =>
  [...read(page).matchAll(FENCED)].map(({ 2: language, 3: text, index, input }) => ({
    page,
    language,
    text,
    place: `${page}:${input.slice(0, index).split("\n").length}`,
  })),
);

/** A page without its fenced blocks. */
export const proseOf = (page) => read(page).replace(FENCED, "");

/** The texts of all of a page's blocks in one language. The count is given, so that no new one goes untested. */
export function shown(page, language, count = 1) {
  const blocks = BLOCKS.filter((block) => block.page === page && block.language === language);
  expect(blocks, `the ${language} blocks of ${page}`).toHaveLength(count);
  return blocks.map(({ text }) => text);
}

/** The rows of each of a page's tables that has a column with this heading, as objects by heading. */
export function tablesIn(page, heading) {
  const cellsOf = (line) => line.split(/ *(?<!\\)\| */).slice(1, -1);
  return (proseOf(page).match(/(?:^\|.*\n)+/gm) ?? [])
    .map((table) => table.trim().split("\n").map(cellsOf))
    .filter(([headings]) => headings.includes(heading))
    .map(([headings, , ...rows]) =>
      rows.map((cells) => Object.fromEntries(cells.map((cell, at) => [headings[at], cell]))),
    );
}
