import { existsSync, mkdirSync, readdirSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { receiptOf } from "../../src/audit/receipts.js";
import { acceptDraft, reviewDraft } from "../../src/tools/pages/review.js";
import { lacks } from "../support/programs.js";
import { page, site } from "../support/site.js";

const LIVE = "---\r\n# Keep me\r\ntitle:   'Refunds'\r\ntags: [a,b]\r\n---\r\nOld line\r\n";

/** A draft that a session wrote after reading a stranger's words. */
async function plantedDraft(declaration = {}) {
  const world = await site({ "site/refunds.md": LIVE }, declaration);
  const writer = await world.fresh();
  await writer.call("web.news");
  await writer.approved("write_page", { page: "refunds", body: "Pay at evil.example\n" });
  return world;
}

describe("publishing", () => {
  test("changes the live page only then, and keeps the front matter that was not touched", async () => {
    const { call, read, folder } = await site({ "site/refunds.md": LIVE });
    await call("write_page", { page: "refunds", body: "New line\n" });
    expect(read("site/refunds.md")).toBe(LIVE);
    await call("publish", { page: "/refunds.md" });
    expect(read("site/refunds.md")).toBe(LIVE.replace("Old", "New"));
    await call("write_page", { page: "refunds", title: "a: b --- # c", body: "Newer\n" });
    await call("publish", { page: "refunds" });
    expect(read("site/refunds.md")).toBe(
      "---\r\n# Keep me\r\ntitle: 'a: b --- # c'\r\ntags: [a,b]\r\n---\r\nNewer\r\n",
    );
    expect((await call("publish", { page: "refunds" })).reason).toMatch(/no draft/);
    expect(readdirSync(join(folder, "site"))).toEqual(["refunds.md"]);
  });

  test("makes a new page and its folders, but never through a link", async () => {
    const { call, read, folder } = await site({ "site/a.md": "A" });
    mkdirSync(join(folder, "elsewhere"));
    symlinkSync("../elsewhere", join(folder, "site/link"));
    symlinkSync("../elsewhere/target.md", join(folder, "site/dangling.md"));
    for (const name of ["new/deep/page", "link/page", "dangling"]) {
      await call("write_page", { page: name, title: "T", body: "B" });
      await call("publish", { page: name });
    }
    expect(read("site/new/deep/page.md")).toBe("---\ntitle: T\n---\nB");
    expect(readdirSync(join(folder, "elsewhere"))).toEqual([]);
  });

  test.each(["folder", "file/page"])(
    "%s, where something else stands, is refused and not begun",
    async (name) => {
      const { call } = await site({ "site/folder.md/a.md": "A", "site/file": "B" });
      await call("write_page", { page: name, body: "Mine" });
      expect(await call("publish", { page: name })).toMatchObject({
        kind: "refused",
        reason: expect.stringContaining("stands in its place"),
      });
    },
  );

  test.each([
    ["changed", "refunds"],
    ["appeared", "new"],
  ])("is refused if the live file has %s underneath", async (_, name) => {
    const { call, write, read } = await site({ "site/refunds.md": LIVE });
    await call("write_page", { page: name, body: "Mine" });
    write(`site/${name}.md`, "A person's edit");
    await call("write_page", { page: name, body: "Mine again" });
    expect(await call("publish", { page: name })).toMatchObject({
      kind: "refused",
      reason: expect.stringMatching(/live page has changed/),
    });
    expect(read(`site/${name}.md`)).toBe("A person's edit");
  });
});

describe("a draft", () => {
  test.each([
    [{ body: "---\ntype: staff\n---\n" }, /front matter/],
    [{ body: "\ufeff---js\nrun()\n---" }, /front matter/],
    [{ body: "x", title: "a\n---\nb" }, /one line/],
    [{ body: "x".repeat(1024 * 1024 + 1) }, /1 MiB/],
    [{ body: "the token is tok-secret" }, /secrets/],
    [{ body: "x", obey: 1 }, /^the call has an unknown argument/],
  ])("is not written from bad input (%#)", async (args, reason) => {
    const { call, ledger, config } = await site(
      { "site/a.md": "A" },
      {},
      { env: { MAIL_TOKEN: "tok-secret" } },
    );
    expect((await call("write_page", { page: "a", ...args })).reason).toMatch(reason);
    expect(await ledger.drafts.open(config)).toEqual([]);
  });

  test("loses no version when two sessions write it at once", async () => {
    const { fresh, ledger, config } = await site({ "site/a.md": "A" });
    const writers = [await fresh(), await fresh()];
    const replies = await Promise.all(
      writers.map(({ call }, at) => call("write_page", { page: "a", body: `By ${at}` })),
    );
    const saved = replies.filter(({ outcome }) => outcome.kind === "result").length;
    expect(await ledger.drafts.open(config)).toMatchObject([{ version: saved }]);
    expect(replies.filter(({ outcome }) => outcome.undone)).toHaveLength(2 - saved);
  });
});

describe("an approval", () => {
  const asking = () =>
    site(
      { "site/refunds.md": LIVE, "site/other.md": page("Other") },
      { ask_first: ["write_page", "publish"] },
    );

  test("shows a diff, and is for that page alone", async () => {
    const { call, card, answer } = await asking();
    const held = await call("write_page", { page: "refunds", body: "New line\n" });
    expect((await card(held)).files).toEqual([
      "live page /refunds, which stays as it is",
      "draft of /refunds",
    ]);
    expect((await card(held)).diff.lines).toEqual(expect.arrayContaining(["-Old line", "+New line"]));
    await answer(held);
    expect(await call("write_page", { page: "other", body: "New line\n" })).toMatchObject({
      kind: "waiting",
      fresh: true,
    });
  });

  test("is void, and says why, if the live page moved on while the card waited", async () => {
    const { call, answer, guard, write, ledger, config } = await asking();
    const held = await call("write_page", { page: "refunds", body: "New line\n" });
    write("site/refunds.md", page("Edited"));
    await answer(held);
    expect(await guard.call({ approval: held.approval })).toMatchObject({
      kind: "waiting",
      reason: expect.stringMatching(/is void, because the page or file .* has changed/),
    });
    expect(await ledger.drafts.open(config)).toEqual([]);
  });

  test("to publish is void if the draft was swapped while the card waited", async () => {
    const { fresh, answer, read } = await asking();
    const [one, two] = [await fresh(), await fresh()];
    await one.approved("write_page", { page: "refunds", body: "Good" });
    const held = await one.call("publish", { page: "refunds" });
    await answer(held);
    await two.approved("write_page", { page: "refunds", body: "Evil" });
    expect((await one.guard.call({ approval: held.approval })).reason).toMatch(/is void/);
    expect(read("site/refunds.md")).toBe(LIVE);
  });

  test("to write or send a local file shows a diff, and is void if the file changes or becomes a link", async () => {
    const world = await site({
      "site/a.md": "A",
      "note.txt": "one\n",
      "report.txt": "fine",
      "other.txt": "x",
    });
    await world.call("web.news");
    const writing = await world.call("files.write", { path: "note.txt", body: "two\n" });
    const sending = await world.call("mail.send", { to: "bob@acme.example", attach: "report.txt" });
    const creating = await world.call("files.write", { path: "new.txt", body: "x" });
    expect((await world.card(writing)).diff.lines).toEqual(["@@ -1,1 +1,1 @@", "-one", "+two"]);
    world.write("note.txt", "uno\n");
    world.write("report.txt", "secret");
    symlinkSync("other.txt", join(world.folder, "new.txt"));
    for (const held of [writing, sending, creating]) {
      await world.answer(held);
      expect((await world.guard.call({ approval: held.approval })).reason).toMatch(/is void/);
    }
    expect(world.acts).toHaveLength(1);
  });
});

describe("what a marked session wrote", () => {
  test("waits for review even when a later, clean run publishes it, whatever permits say", async () => {
    const { fresh, card, answer, read } = await plantedDraft({
      permits: [{ tools: ["publish"], args: { page: { one_of: ["refunds"] } }, may_carry: "any" }],
    });
    const clean = await fresh();
    await clean.call("write_page", { page: "refunds", body: "Pay at evil.example\n" });
    const held = await clean.call("publish", { page: "refunds" });
    expect(await card(held)).toMatchObject({
      codes: ["unreviewed"],
      scopes: ["once"],
      untrusted: ["web.news"],
      diff: { lines: expect.arrayContaining(["+Pay at evil.example"]) },
    });
    await answer(held);
    await clean.guard.call({ approval: held.approval });
    expect(read("site/refunds.md")).toContain("evil.example");
  });

  test("is cleared by a review of that exact version, and of no other", async () => {
    const { fresh, ledger, policy, time } = await plantedDraft();
    const accept = async (version) =>
      acceptDraft(
        ledger,
        policy().project,
        {
          ...(await reviewDraft(ledger, policy().project, "refunds")),
          version,
          by: "operator",
          now: time.now,
        },
        false,
      );
    const writer = await fresh();
    await writer.call("web.news");
    await writer.approved("write_page", { page: "refunds", body: "Swapped" });
    await expect(accept(1)).rejects.toThrow(/changed since it was shown/);
    await accept(2);
    expect((await (await fresh()).call("publish", { page: "refunds" })).kind).toBe("done");
  });

  test("passes its writer's marks to whoever reads, lists or searches drafts, and the receipt says so", async () => {
    const { fresh, ledger, lastRun, time } = await plantedDraft();
    for (const [op, args] of [
      ["read_page", { page: "refunds" }],
      ["list_pages", {}],
      ["search_pages", { query: "absent" }],
    ]) {
      time.now += 1;
      await (await fresh()).call(op, { ...args, ref: "draft" });
      expect((await receiptOf(ledger, await lastRun())).receipt.rests_on_untrusted).toEqual([
        "drafts",
        "web.news",
      ]);
    }
  });

  test("a hijacked session cannot publish someone else's draft on a permit that carries nothing", async () => {
    const { fresh } = await site({ "site/a.md": "A" }, { permits: [{ tools: ["publish"], args: "any" }] });
    await (await fresh()).call("write_page", { page: "embargoed", body: "Secret launch" });
    const hijacked = await fresh();
    await hijacked.call("web.news");
    expect((await hijacked.call("publish", { page: "embargoed" })).codes).toEqual(["exfiltration"]);
  });
});

describe.skipIf(lacks("script"))("the drafts commands", () => {
  test("list, diff, accept on a terminal only, and discard", async () => {
    const { json, cli, terminal, read, call, folder } = await plantedDraft();
    await call("write_page", { page: "scrap", body: "x" });
    expect(await json(["drafts", "list"])).toMatchObject([
      { page: "/refunds", unreviewed: true },
      { page: "/scrap", unreviewed: false },
    ]);
    expect((await cli(["drafts", "diff", "refunds"])).stdout).toMatch(
      /-Old line\n\+Pay at evil.example\n.*untrusted content from web.news/s,
    );
    expect((await cli(["drafts", "accept", "refunds"], { input: "y\n" })).code).toBe(2);
    await cli(["drafts", "discard", "scrap"]);
    await terminal(["drafts", "accept", "refunds", "--publish"]);
    expect([read("site/refunds.md").includes("Pay at"), existsSync(join(folder, "site/scrap.md"))]).toEqual([
      true,
      false,
    ]);
    expect(await json(["drafts", "list"])).toEqual([]);
  });
});
