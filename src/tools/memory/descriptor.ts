import { z } from "zod";
import { builtIn, limit, query } from "../descriptor.js";

/** The tools that keep notes and find them again. */
export const MEMORY_TOOLS = {
  remember: builtIn(
    z
      .strictObject({ text: z.string().min(1).max(8000) })
      .describe("Keeps a short note for later conversations with this person."),
    async (args, context, { ledger }) =>
      (await import("./memory.js")).prepareRemember(ledger.memories, args, context),
  ),
  recall: builtIn(
    z
      .strictObject({ query: query.optional(), limit: limit(20, 100) })
      .describe("Finds notes that were kept earlier: those that match, or else the newest."),
    async (args, context, { ledger }) =>
      (await import("./memory.js")).prepareRecall(ledger.memories, args, context),
  ),
};
