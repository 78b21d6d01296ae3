import { join } from "node:path";
import { expect, test } from "vitest";
import { receiptOf } from "../../src/audit/receipts.js";
import { receiptLines } from "../../src/cli/audit/receipt-text.js";
import { guarded, SETTINGS, text } from "../support/guarded.js";

async function receipt(world) {
  const signed = await receiptOf(world.ledger, await world.lastRun());
  const names = Object.fromEntries(signed.receipt.read.map(({ source, names }) => [source, names]));
  return { ...signed.receipt, names, printed: receiptLines(signed).join("\n") };
}

const everyone = Array.from({ length: 26 }, (_, at) => `recipient-number-${at}@partner.example`);

test("it names each page, file and URL that was read, once, and none that was refused", async () => {
  const page = (title) => `---\ntitle: ${title}\n---\nAbout ${title}.\n`;
  const world = await guarded({
    settings: { pages: { root: "site" } },
    declaration: {
      capabilities: ["read_page", "search_pages"],
      permits: [{ tools: ["web.news"], args: "any", may_carry: "any" }],
    },
    files: {
      "site/refunds.md": page("refunds"),
      "site/shipping.md": page("shipping"),
      "site/unread.md": page("tax"),
      "a.txt": "a",
    },
  });
  const url = `https://news.example/${"long/".repeat(200)}`;
  await world.call("files.read", { path: "a.txt" });
  await world.call("files.read", { path: "/etc/passwd" });
  await world.call("web.news", { sources: [{ url }], query: "not a URL" });
  for (const _ of [1, 2]) await world.call("read_page", { page: "refunds" });
  await world.call("search_pages", { query: "shipping" });
  const { names, printed } = await receipt(world);
  expect(names).toEqual({
    "files.read": [join(world.folder, "a.txt")],
    "web.news": [url],
    pages: ["/refunds", "/shipping"],
  });
  for (const name of Object.values(names).flat()) expect(printed).toContain(name);
});

test("a read with no path or URL is named by its destinations, and one that failed says so", async () => {
  const labels = { ...SETTINGS.labels, "mail.read": { effects: ["read_private"] } };
  const world = await guarded({
    settings: { labels },
    declaration: {
      permits: [
        { tools: ["mail.read"], args: { box: { one_of: ["inbox"] }, id: { max: 9 } }, may_carry: ["mail"] },
      ],
    },
  });
  world.results["mail.read"] = ({ id }) => text("mail", { isError: id === 2 });
  for (const id of [1, 2]) await world.call("mail.read", { box: "inbox", id });
  expect((await receipt(world)).names["mail.read"]).toEqual([
    'box="inbox" id=1',
    'box="inbox" id=2 (failed)',
  ]);
});

test("a secret in what was read is named, and not shown", async () => {
  const world = await guarded({ env: { MAIL_TOKEN: "s3cr3t-t0ken-0123456789" } });
  await world.call("web.news", { url: "https://news.example/?key=s3cr3t-t0ken-0123456789" });
  const { names, printed } = await receipt(world);
  expect(names["web.news"]).toEqual([expect.stringContaining("MAIL_TOKEN")]);
  expect(printed).not.toContain("s3cr3t");
});

test("it gives every destination in full, of a call that ran and of one that was held", async () => {
  const world = await guarded();
  const headers = Object.fromEntries(everyone.map((address, at) => [`cc${at}`, address]));
  await world.call("mail.send", { to: everyone, ...headers, body: "Hello" });
  await world.call("mail.read");
  await world.call("mail.send", { to: everyone, body: "Again" });
  const { did, stopped, printed } = await receipt(world);
  expect(Object.fromEntries(did[0].destinations.map(({ name, value }) => [name, JSON.parse(value)]))).toEqual(
    { to: everyone, ...headers },
  );
  expect(stopped[0].destinations).toEqual([{ name: "to", value: JSON.stringify(everyone) }]);
  expect(printed).not.toContain("…");
});

test("only a stopped call's destinations have a limit, and what is left out is counted", async () => {
  const world = await guarded();
  const args = { to: "x".repeat(70_000), cc: "a", bcc: "b" };
  await world.call("mail.send", args);
  await world.call("mail.read");
  await world.call("mail.send", args);
  const { did, stopped } = await receipt(world);
  expect(did[0].destinations.map(({ value }) => JSON.parse(value))).toEqual(Object.values(args));
  expect(stopped[0].destinations.map(({ value }) => value.replace(/^"x+/, ""))).toEqual([
    "… (4468 more characters)",
    "2 more",
  ]);
});
