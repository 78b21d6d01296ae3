import { z } from "zod";
import { complaint } from "./explain.js";
import { exactName, keyed, money, scalarText, word } from "./values.js";

const tokens = z.int().min(1, complaint("is too small", "Write 1 or more."));

/** The name of a route. Outside agents give it as their `model`. */
export const routeName = exactName.regex(
  /^[A-Za-z0-9][\w.:-]{0,63}$/,
  complaint("is not a usable name", "Use at most 64 letters, digits and . : - _."),
);

/** One entry under `routes`. */
export const routeSchema = keyed({
  api: word(["openai", "anthropic"]).describe("The wire format that the provider speaks."),
  url: z.string().trim().optional().describe("The provider's base URL. By default, the API's maker's."),
  model: exactName.describe("The provider's name for the model."),
  key: scalarText.optional().describe("The provider's key. Write it as ${NAME}."),
  price: keyed({
    input: money,
    output: money,
    cache_read: money.optional(),
    cache_write: money.optional(),
    cache_write_1h: money.optional(),
  })
    .optional()
    .describe("What a million tokens cost. By default, what the price table says."),
  default_output: tokens.default(4096).describe("The longest reply, if a request names no length."),
  context: tokens
    .optional()
    .describe("The most input that the model takes. An inline image reserves it all."),
  output_field: word(["max_tokens", "max_completion_tokens"])
    .optional()
    .describe("The field by which an OpenAI-style provider limits a reply."),
});

/** One entry under `routes`, with every `${NAME}` still in it. */
export type WrittenRoute = z.output<typeof routeSchema>;
