import { z } from "zod";
import { complaint } from "./explain.js";
import { exactName, keyed, listOf, money, scalarText, word } from "./values.js";

const tokens = z.int().min(1, complaint("is too small", "Write 1 or more."));

/** The name of a route. Outside agents give it as their `model`. */
export const routeName = exactName.regex(
  /^[A-Za-z0-9][\w.:-]{0,63}$/,
  complaint("is not a usable name", "Use at most 64 ASCII letters, digits and . : - _."),
);

/** One entry under `routes`. */
export const routeSchema = keyed({
  api: word(["openai", "anthropic"]).describe(
    "The API that the provider speaks. `openai` is Chat Completions, as Ollama and most servers have, and Responses.",
  ),
  url: z
    .string()
    .trim()
    .optional()
    .describe("The provider's base URL. A bare host gets `/v1`. By default, that of the API's maker."),
  model: exactName.describe("The provider's name for the model."),
  key: scalarText.optional().describe("The provider's key. Write it as `${NAME}`."),
  price: keyed({
    input: money.describe("For input."),
    output: money.describe("For output."),
    cache_read: money.optional().describe("For input from the cache. By default, as for input."),
    cache_write: money
      .optional()
      .describe("For a write to the cache. By default, as for input; on `anthropic`, 1.25 times that."),
    cache_write_1h: money
      .optional()
      .describe("For a write that lasts an hour. By default, on `anthropic`, twice the price of input."),
  })
    .optional()
    .describe(
      "What a million tokens cost; zero is allowed. By default, what the price table says, which is only in US dollars.",
    ),
  default_output: tokens.default(4096).describe("The longest reply, if a request names no length."),
  context: tokens
    .optional()
    .describe("The most input that the model takes. An inline image or file reserves it all."),
  pass: listOf(exactName)
    .optional()
    .describe(
      "Top-level fields that Mastbound does not know, and dearer betas, to send on. What they cost is not reserved.",
    ),
  output_field: word(["max_tokens", "max_completion_tokens"])
    .optional()
    .describe(
      "The field by which an `openai` provider limits a reply. By default, `max_completion_tokens` at OpenAI and Azure OpenAI, and `max_tokens` elsewhere.",
    ),
});

/** One entry under `routes`, with every `${NAME}` still in it. */
export type WrittenRoute = z.output<typeof routeSchema>;
