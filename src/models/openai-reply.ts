// What an OpenAI-style reply says of its progress and its cost. Servers differ in where they put the counts.
import { z } from "zod";
import type { Usage } from "./spending/cost.js";
import { ifValid, type ReplyReader, reported, UNKNOWN_PART } from "./wire.js";

const count = ifValid(reported);
const inputDetails = ifValid(
  z.object({ cached_tokens: count, cache_write_tokens: count, cache_creation_input_tokens: count }),
);

const counts = ifValid(
  z.object({
    // No request has no input: a server that says so does not count.
    prompt_tokens: reported.min(1),
    completion_tokens: count,
    total_tokens: count,
    prompt_tokens_details: inputDetails,
    completion_tokens_details: ifValid(z.object({ reasoning_tokens: count })),
    // Cached input, as DeepSeek, Moonshot and Mistral name it, and as proxies for Anthropic's models do.
    prompt_cache_hit_tokens: count,
    cached_tokens: count,
    num_cached_tokens: count,
    cache_read_input_tokens: count,
    cache_creation_input_tokens: count,
  }),
);

const choice = z.looseObject({ index: count, finish_reason: ifValid(z.string()), usage: counts });
const part = z.object({
  choices: z.array(choice).nullish(),
  usage: counts,
  x_groq: ifValid(z.object({ usage: counts })),
  error: ifValid(z.object({ usage: counts })),
});

/** Reads the reply to a request for so many choices. */
export function openAiReader(choices: number, wantsUsage: boolean): ReplyReader {
  const stopped = new Set<number>();
  return (body) => {
    const said = part.safeParse(body).data;
    if (said === undefined) return UNKNOWN_PART;
    const given = said.choices ?? [];
    for (const [at, { index = at, finish_reason }] of given.entries())
      if (finish_reason && index < choices) stopped.add(index);
    // Moonshot counts in each choice, which is the whole only if there is just one.
    const inChoice = choices === 1 ? given[0]?.usage : undefined;
    const usage = said.usage ?? said.x_groq?.usage ?? said.error?.usage ?? inChoice;
    return {
      usage: usage && usageOf(usage),
      output: given.some(({ delta, message, text }) => [delta, message, text].some(holdsOutput)),
      finished: stopped.size === choices,
      // A caller that did not ask for usage expects every chunk to have a choice.
      withheld: !wantsUsage && said.usage !== undefined && given.length === 0,
    };
  };
}

/** Text, reasoning, a refusal or a tool call, under whatever name: anything but the role. */
function holdsOutput(value: unknown): boolean {
  if (typeof value !== "object" || value === null) return Boolean(value);
  return Object.entries(value).some(
    ([key, inner]) => key !== "role" && (Array.isArray(inner) ? inner.length > 0 : Boolean(inner)),
  );
}

function usageOf(usage: NonNullable<z.output<typeof counts>>): Usage | undefined {
  const { prompt_tokens: prompt, completion_tokens, total_tokens, prompt_tokens_details: details } = usage;
  if (completion_tokens === undefined && total_tokens === undefined) return undefined;
  const written =
    details?.cache_write_tokens || details?.cache_creation_input_tokens || usage.cache_creation_input_tokens;
  const read =
    details?.cached_tokens ||
    usage.prompt_cache_hit_tokens ||
    usage.cached_tokens ||
    usage.num_cached_tokens ||
    usage.cache_read_input_tokens;
  const cache_write = Math.min(prompt, written ?? 0);
  const cache_read = Math.min(prompt - cache_write, read ?? 0);
  // OpenAI counts reasoning in the completion. xAI counts it beside that, and Gemini in the total alone.
  const completion = completion_tokens ?? 0;
  const reasoning = usage.completion_tokens_details?.reasoning_tokens ?? 0;
  const output = Math.max(
    completion + (reasoning > completion ? reasoning : 0),
    (total_tokens ?? 0) - prompt,
  );
  return { input: prompt - cache_read - cache_write, output, cache_read, cache_write, cache_write_1h: 0 };
}
