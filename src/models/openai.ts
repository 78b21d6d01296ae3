// OpenAI's Chat Completions API, which Ollama, vLLM and most other servers speak too.
import { z } from "zod";
import type { Usage } from "./cost.js";
import type { Route } from "./route.js";
import { bounded, jsonIn, length, passed, type ReplyReader, reported, type Wire } from "./wire.js";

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
  content: z.union([z.string(), z.array(part)]).nullish(),
  audio: z.null().optional(),
});

const request = z.strictObject({
  ...passed(`model temperature top_p top_k min_p stop seed presence_penalty frequency_penalty logit_bias logprobs
    top_logprobs response_format tool_choice parallel_tool_calls reasoning_effort verbosity user metadata store
    safety_identifier prompt_cache_key`),
  messages: z.array(message),
  tools: z.array(z.looseObject({ type: z.enum(["function", "custom"]) })).nullish(),
  n: z.int().min(1).max(128).nullish(),
  max_tokens: length.nullish(),
  max_completion_tokens: length.nullish(),
  stream: z.boolean().nullish(),
  stream_options: z.looseObject({ include_usage: z.boolean().nullish() }).nullish(),
  modalities: z.array(z.literal("text")).nullish(),
  service_tier: z.enum(["auto", "default"]).nullish(),
});

const withUsage = z.object({
  choices: z.array(z.unknown()).nullish(),
  usage: z.object({
    // No request has no input: a server that says so does not count.
    prompt_tokens: reported.min(1),
    completion_tokens: reported,
    total_tokens: reported.nullish(),
    prompt_tokens_details: z
      .object({ cached_tokens: reported.nullish(), cache_write_tokens: reported.nullish() })
      .nullish(),
  }),
});

/** How to meter an OpenAI-style provider. */
export const OPENAI: Wire = {
  path: "/chat/completions",
  headers: (key) => ({ ...(key && { authorization: `Bearer ${key}` }) }),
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
      reply: replyReader(stream_options?.include_usage === true),
    };
  },
};

/** OpenAI's reasoning models refuse the older field, and Ollama ignores the newer one. */
function outputField({ output_field, url }: Route): string {
  const isOpenAi = /(?:^|\.)(?:api\.openai\.com|openai\.azure\.com)$/.test(url.hostname);
  return output_field ?? (isOpenAi ? "max_completion_tokens" : "max_tokens");
}

function replyReader(wantsUsage: boolean): ReplyReader {
  let usage: Usage | undefined;
  let ended = false;
  return {
    whole(body) {
      const parsed = withUsage.safeParse(body);
      return parsed.success ? usageOf(parsed.data) : undefined;
    },
    event(data) {
      ended ||= data === "[DONE]";
      const chunk = data.includes('"prompt_tokens"') ? withUsage.safeParse(jsonIn(data)).data : undefined;
      if (chunk === undefined) return true;
      usage = usageOf(chunk);
      // A caller that did not ask for usage expects every chunk to have a choice.
      return wantsUsage || Boolean(chunk.choices?.length);
    },
    ended: () => ended,
    usage: () => usage,
  };
}

function usageOf({ usage }: z.output<typeof withUsage>): Usage {
  const { prompt_tokens: prompt, completion_tokens, total_tokens, prompt_tokens_details: details } = usage;
  const cache_write = Math.min(prompt, details?.cache_write_tokens ?? 0);
  const cache_read = Math.min(prompt - cache_write, details?.cached_tokens ?? 0);
  // Some providers count reasoning in the total alone.
  const output = Math.max(completion_tokens, (total_tokens ?? 0) - prompt);
  return { input: prompt - cache_read - cache_write, output, cache_read, cache_write, cache_write_1h: 0 };
}
