// OpenAI's Chat Completions API, which Ollama, vLLM and most other servers speak too.

import { z } from "zod";
import { untilFault } from "../config/values.js";
import { openAiReader } from "./openai-reply.js";
import type { Route } from "./route.js";
import { bounded, length, passed, type Wire } from "./wire.js";

const part = z.discriminatedUnion("type", [
  z.strictObject({ type: z.literal("text"), text: z.string() }),
  z.strictObject({ type: z.literal("refusal"), refusal: z.string() }),
  z.strictObject({
    type: z.literal("image_url"),
    image_url: z.strictObject({ url: z.string().startsWith("data:image/"), ...passed("detail") }),
  }),
]);

const message = z.strictObject({
  ...passed(
    "role name tool_calls tool_call_id function_call refusal annotations parsed reasoning reasoning_content",
  ),
  content: z.union([z.string(), untilFault(z.array(part))]).nullish(),
  audio: z.null().optional(),
});

const request = z.strictObject({
  ...passed(`model temperature top_p top_k min_p stop seed presence_penalty frequency_penalty logit_bias logprobs
    top_logprobs response_format tool_choice parallel_tool_calls reasoning_effort verbosity user metadata store
    safety_identifier prompt_cache_key`),
  messages: untilFault(z.array(message)),
  tools: untilFault(z.array(z.looseObject({ type: z.enum(["function", "custom"]) }))).nullish(),
  n: z.int().min(1).max(128).nullish(),
  max_tokens: length.nullish(),
  max_completion_tokens: length.nullish(),
  stream: z.boolean().nullish(),
  stream_options: z.looseObject({ include_usage: z.boolean().nullish() }).nullish(),
  modalities: untilFault(z.array(z.literal("text"))).nullish(),
  service_tier: z.enum(["auto", "default"]).nullish(),
});

/** How to meter an OpenAI-style provider. */
export const OPENAI: Wire = {
  path: "/chat/completions",
  headers: (key) => ({ ...(key && { authorization: `Bearer ${key}` }) }),
  lastEvent: { data: "[DONE]" },
  isLast: (data) => data.startsWith("[DONE]"),
  read(body) {
    const { max_tokens, max_completion_tokens, ...asked } = bounded(request, body);
    const { messages, stream, stream_options } = asked;
    return {
      replies: asked.n ?? 1,
      output: { least: 1, most: max_completion_tokens ?? max_tokens ?? undefined },
      tools: asked.tools ?? [],
      images: messages.some(
        ({ content }) => Array.isArray(content) && content.some(({ type }) => type === "image_url"),
      ),
      cachesUnasked: true,
      capped: (route, output) => ({
        ...asked,
        model: route.model,
        [outputField(route)]: output,
        ...(stream && { stream_options: { ...stream_options, include_usage: true } }),
      }),
      reader: () => openAiReader(asked.n ?? 1, stream_options?.include_usage === true),
    };
  },
};

/**
 * Chooses the field that caps a reply. OpenAI's reasoning models refuse the older one, and Ollama ignores the
 * newer.
 */
function outputField({ output_field, url }: Route): string {
  const isOpenAi = /(?:^|\.)(?:api\.openai\.com|openai\.azure\.com)$/.test(url.hostname);
  return output_field ?? (isOpenAi ? "max_completion_tokens" : "max_tokens");
}
