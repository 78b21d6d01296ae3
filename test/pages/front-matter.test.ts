import { mkdirSync } from "node:fs";
import { describe, expect, test } from "vitest";
import { acceptDraft, reviewDraft } from "../../src/tools/pages/review.js";
import { site } from "../support/site.js";

const TOML =
  '+++\n# Keep me\nTitle =  "Prices" # and me\ndraft = true\nid = 1234567890123456789\n[extra]\ntype = "x"\n+++\n';
const HEADS = {
  TOML,
  "TOML with CRLF": TOML.replaceAll("\n", "\r\n"),
  JSON: '{\n  "title": "Prices",\n  "draft": true\n}\n',
  "JSON between ;;;": ';;;\n"title": "Prices",\n"draft": true\n;;;\n',
  "YAML that is named": "---yaml\ntitle: Prices\ndraft: true\n---\n",
};

async function edited(head, args) {
  const world = await site({ "site/prices.md": `${head}Old` });
  const written = await world.call("write_page", { page: "prices", body: "New", ...args });
  await world.call("publish", { page: "prices" });
  return { ...world, written, text: world.read("site/prices.md") };
}

describe.each(Object.entries(HEADS))("front matter in %s", (_, head) => {
  test("stays byte for byte when the body changes, and may be sent back with it", async () => {
    expect((await edited(head)).text).toBe(`${head}New`);
    expect((await edited(head, { body: `${head}New` })).text).toBe(`${head}New`);
  });

  test("takes new fields, and keeps the others", async () => {
    const title = 'A "new"\n+++ title';
    const { text, ask } = await edited(head, { title: title.replace("\n", " "), type: "help" });
    expect(text).toMatch(/draft"? ?[=:] true/);
    expect(text.slice(0, 3)).toBe(head.slice(0, 3));
    expect((await ask("list_pages")).pages).toEqual([
      { page: "/prices", type: "help", title: title.replace("\n", " ") },
    ]);
  });

  test("cannot be replaced through the body", async () => {
    const { written, text } = await edited(head, { body: `${head.replace("true", "false")}New` });
    expect([written.kind, text]).toEqual(["refused", `${head}Old`]);
  });
});

test("front matter that is code is kept, and its fields cannot be set", async () => {
  const head = "---js\n{ title: name() }\n---\n";
  expect((await edited(head)).text).toBe(`${head}New`);
  expect((await edited(head, { title: "New" })).written.reason).toContain("cannot be edited");
});

test("broken TOML is named with its line, and the page is left alone", async () => {
  const head = '+++\ntitle = "Prices"\ndraft =\n+++\n';
  const { written, text } = await edited(head);
  expect(written.reason).toContain("not valid TOML, at line 3");
  expect(text).toBe(`${head}Old`);
});

// A mode would not stop root. A name that is not UTF-8 stops everyone, and only Linux allows one.
test.runIf(process.platform === "linux")(
  "a folder that cannot be read is named by lists, searches and reads",
  async () => {
    const { folder, ask, call, cli } = await site({ "site/a.md": "Apples" });
    mkdirSync(Buffer.concat([Buffer.from(`${folder}/site/caf`), Buffer.of(0xe9)]));
    const broken = [{ file: "caf\uFFFD/", problem: "the folder cannot be read" }];
    expect(await ask("list_pages")).toMatchObject({ total: 1, broken });
    expect(await ask("list_pages", { under: "caf\uFFFD/inner" })).toMatchObject({ total: 0, broken });
    expect(await ask("search_pages", { query: "pears" })).toEqual({ pages: [], broken });
    for (const name of ["read_page", "write_page"]) {
      const args = { page: "caf\uFFFD/inner/b", ...(name === "write_page" && { body: "B" }) };
      expect((await call(name, args)).reason).toContain("the folder cannot be read");
    }
    expect(await cli(["pages", "list"])).toMatchObject({
      code: 1,
      stdout: expect.stringContaining("is left out"),
    });
  },
);

test("a review holds only for the live version that it showed", async () => {
  const { call, write, read, ledger, policy } = await site({ "site/a.md": "Old\n" });
  await call("write_page", { page: "a", body: "New\n" });
  const review = () => reviewDraft(ledger, policy().project, "a");
  const accept = (shown) => acceptDraft(ledger, policy().project, { ...shown, by: "ann", now: 0 }, true);
  write("site/a.md", "New\n");
  const shown = await review();
  expect(shown).toMatchObject({ diff: [], stale: false });
  write("site/a.md", "Old\n");
  await expect(accept(shown)).rejects.toThrow("the live page /a has changed since the draft was shown");
  await accept(await review());
  expect(read("site/a.md")).toBe("New\n");
});
