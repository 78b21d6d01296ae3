import { renameSync, rmSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { isMarkedUntrusted } from "../../src/index.js";
import { page, site, textOf } from "../support/site.js";

const names = ({ pages }) => pages.map((found) => found.page);

describe("a scope", () => {
  const FILES = {
    "site/help/refunds.md": page("Refunds take a week."),
    "site/help/deep/cards.md": page("Refunds go to your card."),
    "site/help/staff.md": page("Refunds secret", "type: staff\nlocale: en"),
    "site/help/de.md": page("Refunds secret", "type: help\nlocale: de"),
    "site/help/plain.md": "Refunds secret",
    "site/help/broken.md": "---\ntype: [help\n---\nRefunds secret",
    "site/help/.hidden.md": page("Refunds secret"),
    "site/helpdesk/x.md": page("Refunds secret"),
    "site/Help/x.md": page("Refunds secret"),
    "outside.md": page("Refunds secret"),
  };
  const scoped = async () => {
    const world = await site(FILES, { retrieval: { types: ["help"], locales: ["en"], path: "/help" } });
    symlinkSync("../helpdesk/x.md", join(world.folder, "site/help/link.md"));
    symlinkSync("../helpdesk", join(world.folder, "site/help/through"));
    return world;
  };

  test("binds listings, counts, search results and similar pages", async () => {
    const { ask } = await scoped();
    expect(await ask("list_pages")).toEqual({ total: 2, pages: [expect.anything(), expect.anything()] });
    expect(await ask("list_pages", { under: "/helpdesk" })).toEqual({ total: 0, pages: [] });
    expect(names(await ask("search_pages", { query: "refund" })).sort()).toEqual([
      "/help/deep/cards",
      "/help/refunds",
    ]);
    expect(await ask("search_pages", { query: "secret" })).toEqual({ pages: [] });
    expect(names(await ask("similar_pages", { page: "help/refunds" }))).toEqual(["/help/deep/cards"]);
  });

  test("makes a page outside it answer exactly as a missing one does", async () => {
    const { call } = await scoped();
    const outside = [
      "staff",
      "de",
      "plain",
      "broken",
      ".hidden",
      "link",
      "through/x",
      "../helpdesk/x",
      "../../outside",
      "..\\helpdesk\\x",
      "STAFF",
      "staff.md",
      "\0",
    ];
    for (const op of ["read_page", "similar_pages"]) {
      const missing = await call(op, { page: "/help/nothing" });
      expect(missing).toMatchObject({ kind: "refused", codes: ["out_of_scope"] });
      for (const name of [...outside.map((rest) => `/help/${rest}`), "/helpdesk/x", "/Help/x"]) {
        expect(await call(op, { page: name }), name).toEqual(missing);
      }
    }
  });

  test("binds the ref, and writes too", async () => {
    const { call } = await scoped();
    const write = async (args) => (await call("write_page", { body: "x", ...args })).codes;
    for (const op of ["list_pages", "search_pages"]) {
      expect((await call(op, { ref: "draft", ...(op === "search_pages" && { query: "x" }) })).codes).toEqual([
        "out_of_scope",
      ]);
    }
    expect(await write({ page: "/helpdesk/new" })).toEqual(["out_of_scope"]);
    expect(await write({ page: "/help/new", type: "staff" })).toEqual(["out_of_scope"]);
    expect(await write({ page: "/help/refunds", locale: "de" })).toEqual(["out_of_scope"]);
    expect(await write({ page: "/help/staff", type: "help" })).toEqual(["out_of_scope"]);
    expect(await write({ page: "/help/new" })).toBeUndefined();
    expect((await call("read_page", { page: "/help/new", ref: "draft" })).codes).toEqual(["out_of_scope"]);
  });

  test("that is widened in flight stays as it was for that run", async () => {
    const { ask, declare } = await scoped();
    await ask("list_pages");
    declare({ retrieval: {} });
    expect((await ask("list_pages")).total).toBe(2);
  });
});

describe("the files", () => {
  test.each([
    [
      "CRLF and a BOM",
      "a.md",
      `\ufeff${page("Parcels", "title: T\ntype: help").replaceAll("\n", "\r\n")}`,
      { title: "T", type: "help" },
    ],
    ["UTF-16", "a.md", Buffer.from(`\ufeff${page("Parcels", "title: T")}`, "utf16le"), { title: "T" }],
    [
      "odd case and spacing",
      "a.MD",
      "---  \nTitle:   T\nTYPE: Help # note\n--- \nParcels",
      { title: "T", type: "help" },
    ],
    ["no front matter", "a.markdown", "# T\n\nParcels", { title: "T" }],
    ["empty front matter", "a.md", "---\n---\nParcels", { title: "a" }],
    [
      "spaces and another script in the name",
      "мои заметки/返金 2.md",
      "Parcels",
      { page: "/мои заметки/返金 2" },
    ],
    ["accents spelled the Mac way", "cafe\u0301.md", "Parcels", { page: "/café" }],
  ])("with %s work", async (_, name, content, listed) => {
    const { ask, call } = await site({ [`site/${name}`]: content });
    expect((await ask("search_pages", { query: "parcel" })).pages).toMatchObject([listed]);
    expect(textOf(await call("read_page", { page: name }))).toContain("Parcels");
  });

  test("whose lines end in CR alone are named, and not read as having no front matter", async () => {
    const { ask } = await site({ "site/old.md": page("Parcels").replaceAll("\n", "\r") });
    expect(await ask("list_pages")).toMatchObject({ total: 0, broken: [{ file: "old.md" }] });
  });

  test("with broken front matter are named, and spare the rest", async () => {
    const { ask, call, cli } = await site({
      "site/bad.md": "---\ntitle: a\nobey me: [\n---\n",
      "site/open.md": "---\ntitle: a",
      "site/good.md": "Fine",
    });
    expect(await ask("list_pages")).toMatchObject({
      total: 1,
      broken: [{ file: "open.md" }, { file: "bad.md" }],
    });
    expect((await call("read_page", { page: "bad" })).reason).toMatch(
      /^bad.md cannot be used: its front matter is not valid YAML, at line \d$/,
    );
    expect(await cli(["pages", "list"])).toMatchObject({
      code: 1,
      stdout: expect.stringMatching(/\/good.*bad.md is left out/s),
    });
  });

  test("are seen as they change, with no restart", async () => {
    const { ask, write, folder } = await site({ "site/a.md": "apples", "site/b.md": "bananas" });
    const found = async (query) => names(await ask("search_pages", { query }));
    expect(await found("apples")).toEqual(["/a"]);
    write("site/a.md", "cherry");
    write("site/new/c.md", "apples");
    await expect.poll(() => found("apples")).toEqual(["/new/c"]);
    renameSync(join(folder, "site/new"), join(folder, "site/old"));
    rmSync(join(folder, "site/b.md"));
    await expect.poll(async () => names(await ask("list_pages"))).toEqual(["/a", "/old/c"]);
  });
});

describe("a search", () => {
  test("ranks a title first, finds words in unspaced scripts, and takes syntax as text", async () => {
    const { ask } = await site({
      "site/body.md": "Long text that mentions shipping once, among other things.",
      "site/title.md": page("How it works.", "title: Shipping"),
      "site/ja.md": "商品の返金について",
      "site/hi.md": "धनवापसी नीति",
    });
    const found = async (query) => names(await ask("search_pages", { query }));
    expect(await found("SHIPPING")).toEqual(["/title", "/body"]);
    expect(await found("返金")).toEqual(["/ja"]);
    expect(await found("नीति")).toEqual(["/hi"]);
    expect(await found('title:"* NEAR(shipping')).toEqual(["/title", "/body"]);
    expect(await found('"*()')).toEqual([]);
  });
});

test("live pages are fenced, untrusted and public; drafts are private too", async () => {
  const { fresh } = await site({ "site/a.md": "Live" });
  await (await fresh()).call("write_page", { page: "a", body: "Draft" });
  const reader = await fresh();
  const live = await reader.call("read_page", { page: "a" });
  expect(isMarkedUntrusted(live.outcome.result.content[0].text)).toBe(true);
  expect([textOf(live), await reader.marks()]).toEqual(["Live", { untrusted: ["pages"], private: [] }]);
  expect(textOf(await reader.call("read_page", { page: "a", ref: "draft" }))).toBe("Draft");
  expect(await reader.marks()).toEqual({ untrusted: ["pages", "drafts"], private: ["drafts"] });
});

test("no tool may change a live page", async () => {
  const { call } = await site({ "site/a.md": "Live" });
  for (const path of ["site/a.md", "site/new.md", "site", "."]) {
    expect((await call("files.write", { path })).codes, path).toEqual(["out_of_scope"]);
  }
});
