// Anthropic's Messages API.
import { z } from "zod";
import type { Usage } from "./cost.js";
import { bounded, jsonIn, length, passed, type ReplyReader, reported, type Wire } from "./wire.js";

const text = z.looseObject({ type: z.literal("text") });
const image = z.looseObject({
  type: z.literal("image"),
  source: z.looseObject({ type: z.literal("base64") }),
});
const result = z.looseObject({
  type: z.literal("tool_result"),
  content: z.union([z.string(), z.array(z.discriminatedUnion("type", [text, image]))]).optional(),
});
const own = z.looseObject({ type: z.enum(["tool_use", "thinking", "redacted_thinking"]) });
const block = z.discriminatedUnion("type", [text, image, result, own]);

const request = z.strictObject({
  ...passed("model temperature top_p top_k stop_sequences tool_choice metadata output_config cache_control"),
  system: z.union([z.string(), z.array(text)]).optional(),
  messages: z.array(z.strictObject({ role: z.string(), content: z.union([z.string(), z.array(block)]) })),
  tools: z.array(z.looseObject({ type: z.literal("custom").nullish() })).optional(),
  max_tokens: length.optional(),
  thinking: z.looseObject({ budget_tokens: length.optional() }).optional(),
  stream: z.boolean().optional(),
  service_tier: z.enum(["auto", "standard_only"]).optional(),
});

const counts = z.object({
  input_tokens: reported.nullish(),
  output_tokens: reported,
  cache_read_input_tokens: reported.nullish(),
  cache_creation_input_tokens: reported.nullish(),
  cache_creation: z.object({ ephemeral_1h_input_tokens: reported.nullish() }).nullish(),
});
const withUsage = z.object({ usage: counts });
const event = z.discriminatedUnion("type", [
  z.object({ type: z.literal("message_start"), message: withUsage }),
  z.object({ type: z.literal("message_delta"), usage: counts }),
  z.object({ type: z.literal("message_stop") }),
]);

type Counts = z.output<typeof counts>;

/** How to meter an Anthropic-style provider. No beta is ever switched on, since several change the price. */
export const ANTHROPIC: Wire = {
  path: "/messages",
  headers: (key) => ({ "anthropic-version": "2023-06-01", ...(key && { "x-api-key": key }) }),
  read(body) {
    const asked = bounded(request, body);
    return {
      replies: 1,
      // Thinking counts as output, and the API wants room for an answer after it.
      output: { least: (asked.thinking?.budget_tokens ?? 0) + 1, most: asked.max_tokens },
      tools: asked.tools ?? [],
      images: asked.messages.some(({ content }) => holdsImage(content)),
      cachesUnasked: false,
      capped: ({ model }, max_tokens) => ({ ...asked, model, max_tokens }),
      reply: replyReader(),
    };
  },
};

function holdsImage(content: string | readonly z.output<typeof block>[] | undefined): boolean {
  if (typeof content !== "object") return false;
  return content.some(
    (inner) => inner.type === "image" || (inner.type === "tool_result" && holdsImage(inner.content)),
  );
}

function replyReader(): ReplyReader {
  let first: Counts | undefined;
  let last: Counts | undefined;
  let ended = false;
  return {
    whole(body) {
      const parsed = withUsage.safeParse(body);
      return parsed.success ? usageOf(parsed.data.usage) : undefined;
    },
    event(data) {
      const said = data.includes('"message_') ? event.safeParse(jsonIn(data)).data : undefined;
      if (said?.type === "message_start") first = said.message.usage;
      if (said?.type === "message_delta") last = said.usage;
      ended ||= said?.type === "message_stop";
      return true;
    },
    ended: () => ended,
    usage: () => last && usageOf(last, first),
  };
}

/** A stream's counts are running totals, and its last event may leave out those that have not changed. */
function usageOf(last: Counts, first?: Counts): Usage | undefined {
  const most = (of: (counts: Counts) => number | null | undefined) =>
    Math.max(of(last) ?? 0, (first && of(first)) ?? 0);
  const input = most((counts) => counts.input_tokens);
  const cache_read = most((counts) => counts.cache_read_input_tokens);
  const written = most((counts) => counts.cache_creation_input_tokens);
  const cache_write_1h = most((counts) => counts.cache_creation?.ephemeral_1h_input_tokens);
  const cache_write = Math.max(0, written - cache_write_1h);
  if (input + cache_read + written === 0) return undefined;
  return { input, output: last.output_tokens, cache_read, cache_write, cache_write_1h };
}
