// The arguments of the built-in operations, and how each is described to a model.
import { z } from "zod";
import { MastboundError } from "../core/base/errors.js";
import type { Capability } from "../core/gate/capabilities.js";
import { REFS } from "../core/gate/grant.js";
import type { JsonObject } from "../core/gate/json.js";
import { LONGEST_URL } from "../core/resolve/web.js";
import { explain } from "./explain.js";
import { jsonObject } from "./values.js";

/** A key's name. A raw key code would tell a person nothing on a card. */
const KEY = /^(?:(?:[Cc]trl|[Aa]lt|[Ss]hift|[Ss]uper)\+){0,4}(?:[A-Za-z]\w{0,30}|\d)$/;

const page = z.string().max(500).describe("The page's path, such as /help/refunds.");
const ref = z
  .enum(REFS)
  .optional()
  .describe("live (the default) for published pages, or draft for unpublished ones.");
const query = z.string().max(1000).describe("Words to look for.");
const element = z.string().max(40).describe("A reference from the latest outline, such as 3fa9c1:12.");
const limit = (usual: number, most: number) => z.int().min(1).max(most).default(usual);
const frontMatter = (what: string) =>
  z
    .string()
    .max(300)
    .refine((text) => !/[\p{Cc}\u2028\u2029]/u.test(text), "must be one line")
    .optional()
    .describe(`${what} Leave it out to keep it.`);

/** Each operation's arguments. Its description is the schema's. */
export const BUILT_INS = {
  list_pages: z
    .strictObject({ ref, under: page.optional(), offset: z.int().min(0).default(0), limit: limit(100, 500) })
    .describe("Lists pages by path, with their titles and how many there are."),
  read_page: z.strictObject({ page, ref }).describe("Reads one page: its front matter and its Markdown."),
  search_pages: z
    .strictObject({ query, ref, limit: limit(10, 50) })
    .describe("Searches the pages' full text. The best match comes first."),
  similar_pages: z
    .strictObject({ page, ref, limit: limit(5, 50) })
    .describe("Finds the pages that are most like one page."),
  write_page: z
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
  publish: z.strictObject({ page }).describe("Makes a page's draft live."),
  remember: z
    .strictObject({ text: z.string().min(1).max(8000) })
    .describe("Keeps a short note for later conversations with this person."),
  recall: z
    .strictObject({ query: query.optional(), limit: limit(20, 100) })
    .describe("Finds notes that were kept earlier: those that match, or else the newest."),
  list_skills: z.strictObject({}).describe("Lists the skills that can be read, with what each is for."),
  read_skill: z
    .strictObject({
      skill: z.string(),
      file: z.string().max(500).optional().describe("A file in the skill's folder."),
    })
    .describe("Reads a skill's SKILL.md, or another of its files."),
  fetch_url: z
    .strictObject({
      url: z.string().max(LONGEST_URL).describe("An http or https URL."),
      offset: z.int().min(0).default(0).describe("Where to go on in a long page, in characters."),
    })
    .describe("Fetches a web page, and gives it as Markdown."),
  desktop_read: z
    .strictObject({})
    .describe("Gives what the desktop app shows, as an outline with a reference for each element."),
  desktop_press: z
    .strictObject({ ref: element })
    .describe("Presses a button, menu, tab or other element, and gives the new outline."),
  desktop_type: z
    .strictObject({
      ref: element,
      text: z
        .string()
        .min(1)
        .max(8000)
        .refine((text) => !text.includes("\0"), "must hold no NUL"),
    })
    .describe("Inserts text at a text field's caret, and gives the new outline."),
  desktop_key: z
    .strictObject({
      ref: element,
      key: z
        .string()
        .regex(KEY, "must be one key, such as Tab, Return or ctrl+a")
        .describe(
          "One key by its X11 name, after any of ctrl+, alt+, shift+ and super+: Escape, Return, ctrl+a.",
        ),
    })
    .describe("Strikes one key on an element, and gives the new outline."),
  shell: z
    .strictObject({
      command: z.string().min(1).max(100_000).describe("A command line for bash."),
      cwd: z.string().optional().describe("The folder of the workspace to run it in."),
      network: z
        .literal(true)
        .optional()
        .describe("Lets it reach the declared hosts, which needs a person. Else leave it out."),
    })
    .describe(
      "Runs a command in a sandbox that has the workspace, and no network. It gives the output and exit status.",
    ),
} satisfies Record<Capability, z.ZodType>;

/** The checked arguments of one operation. */
export type ArgumentsOf<Name extends Capability> = z.output<(typeof BUILT_INS)[Name]>;

/** An operation as an MCP tool. */
export function builtInDefinition(name: Capability): JsonObject {
  const { description = "", $schema: _, ...inputSchema } = z.toJSONSchema(BUILT_INS[name], { io: "input" });
  return { name, description, inputSchema: jsonObject.parse(inputSchema) };
}

/** Checks an operation's arguments. The error goes to the model, and so names only arguments of our own. */
export function checkedArguments<Schema extends z.ZodObject>(
  schema: Schema,
  args: JsonObject,
): z.output<Schema> {
  const parsed = schema.safeParse(args, { reportInput: true });
  if (parsed.success) return parsed.data;
  const names = Object.keys(schema.shape);
  const { path, cause } = explain(parsed.error.issues);
  const name = names.find((known) => known === path[0]);
  const message = name === undefined ? "the call has an unknown argument" : `the argument ${name}: ${cause}`;
  throw new MastboundError("bad_input", message, `Its arguments are ${names.join(", ") || "none"}.`);
}
