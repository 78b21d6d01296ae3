// Anthropic's Messages API.

import { z } from "zod";
import { untilFault } from "../config/values.js";
import { anthropicReader } from "./anthropic-reply.js";
import { bounded, length, passed, type Wire } from "./wire.js";

const text = z.looseObject({ type: z.literal("text") });
const image = z.looseObject({
  type: z.literal("image"),
  source: z.looseObject({ type: z.literal("base64") }),
});
const result = z.looseObject({
  type: z.literal("tool_result"),
  content: z.union([z.string(), untilFault(z.array(z.discriminatedUnion("type", [text, image])))]).optional(),
});
const own = z.looseObject({ type: z.enum(["tool_use", "thinking", "redacted_thinking"]) });
const block = z.discriminatedUnion("type", [text, image, result, own]);

const request = z.strictObject({
  ...passed("model temperature top_p top_k stop_sequences tool_choice metadata output_config cache_control"),
  system: z.union([z.string(), untilFault(z.array(text))]).optional(),
  messages: untilFault(
    z.array(z.strictObject({ role: z.string(), content: z.union([z.string(), untilFault(z.array(block))]) })),
  ),
  tools: untilFault(z.array(z.looseObject({ type: z.literal("custom").nullish() }))).optional(),
  max_tokens: length.optional(),
  thinking: z.looseObject({ budget_tokens: length.optional() }).optional(),
  stream: z.boolean().optional(),
  service_tier: z.enum(["auto", "standard_only"]).optional(),
});

const stop = z.object({ type: z.literal("message_stop") });

/** How to meter an Anthropic-style provider. No beta is ever switched on, since several change the price. */
export const ANTHROPIC: Wire = {
  path: "/messages",
  headers: (key) => ({ "anthropic-version": "2023-06-01", ...(key && { "x-api-key": key }) }),
  lastEvent: { event: "message_stop", data: '{"type":"message_stop"}' },
  isLast: (_, body) => stop.safeParse(body).success,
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
      reader: anthropicReader,
    };
  },
};

function holdsImage(content: string | readonly z.output<typeof block>[] | undefined): boolean {
  if (typeof content !== "object") return false;
  return content.some(
    (inner) => inner.type === "image" || (inner.type === "tool_result" && holdsImage(inner.content)),
  );
}
