import { z } from "zod";
import { REFS } from "../../core/gate/grant.js";
import { builtIn, limit, query, type ToolParts } from "../descriptor.js";
import type { PageReader } from "./reading.js";

const page = z.string().max(500).describe("The page's path, such as /help/refunds.");
const ref = z
  .enum(REFS)
  .optional()
  .describe("live (the default) for published pages, or draft for unpublished ones.");
const frontMatter = (what: string) =>
  z
    .string()
    .max(300)
    .refine((text) => !/[\p{Cc}\u2028\u2029]/u.test(text), "must be one line")
    .optional()
    .describe(`${what} Leave it out to keep it.`);

/** The tools that read share one reader, which caches the pages and their index. */
const readers = new WeakMap<ToolParts, PageReader>();

async function readerFor(parts: ToolParts): Promise<PageReader> {
  const reading = await import("./reading.js");
  const reader = readers.get(parts) ?? new reading.PageReader(parts.ledger.drafts);
  readers.set(parts, reader);
  return reader;
}

/** The tools that read, draft and publish pages. */
export const PAGE_TOOLS = {
  list_pages: builtIn(
    z
      .strictObject({
        ref,
        under: page.optional(),
        offset: z.int().min(0).default(0),
        limit: limit(100, 500),
      })
      .describe("Lists pages by path, with their titles and how many there are."),
    async (args, context, parts) => (await readerFor(parts)).list(args, context),
  ),
  read_page: builtIn(
    z.strictObject({ page, ref }).describe("Reads one page: its front matter and its Markdown."),
    async (args, context, parts) => (await readerFor(parts)).read(args, context),
  ),
  search_pages: builtIn(
    z
      .strictObject({ query, ref, limit: limit(10, 50) })
      .describe("Searches the pages' full text. The best match comes first."),
    async (args, context, parts) => (await readerFor(parts)).search(args, context),
  ),
  similar_pages: builtIn(
    z
      .strictObject({ page, ref, limit: limit(5, 50) })
      .describe("Finds the pages that are most like one page."),
    async (args, context, parts) => (await readerFor(parts)).similar(args, context),
  ),
  write_page: builtIn(
    z
      .strictObject({
        page,
        body: z.string().describe("The whole Markdown of the page, without front matter."),
        title: frontMatter("The page's title."),
        type: frontMatter("The kind of page."),
        locale: frontMatter("Its language."),
      })
      .describe(
        "Writes a draft of a page, new or existing. The live page does not change until it is published.",
      ),
    async (args, context, { ledger }) =>
      (await import("./drafting.js")).prepareWrite(ledger.drafts, args, context),
  ),
  publish: builtIn(
    z.strictObject({ page }).describe("Makes a page's draft live."),
    async (args, context, { ledger }) =>
      (await import("./drafting.js")).preparePublish(ledger.drafts, args, context),
  ),
};
