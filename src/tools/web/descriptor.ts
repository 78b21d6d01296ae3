import { z } from "zod";
import { LONGEST_URL } from "../../core/resolve/web.js";
import { builtIn } from "../descriptor.js";

/** The tool that fetches a web page. */
export const WEB_TOOLS = {
  fetch_url: builtIn(
    z
      .strictObject({
        url: z.string().max(LONGEST_URL).describe("An http or https URL."),
        offset: z.int().min(0).default(0).describe("Where to go on in a long page, in characters."),
      })
      .describe("Fetches a web page, and gives it as Markdown."),
    async (args, context, { resolve }) => (await import("./fetch.js")).prepareFetch(args, context, resolve),
  ),
};
