// What an Anthropic-style reply says of its progress and its cost.
import { z } from "zod";
import { inputOf, type Usage } from "./spending/cost.js";
import { ifValid, type ReplyReader, reported, UNKNOWN_PART } from "./wire.js";

const count = ifValid(reported);
const counts = ifValid(
  z.object({
    input_tokens: count,
    // Thinking is counted in it.
    output_tokens: reported,
    cache_read_input_tokens: count,
    cache_creation_input_tokens: count,
    cache_creation: ifValid(z.object({ ephemeral_5m_input_tokens: count, ephemeral_1h_input_tokens: count })),
  }),
);

const content = z.array(z.unknown()).nullish();
const stop_reason = ifValid(z.string());
const part = z.object({
  type: z.string().optional(),
  usage: counts,
  content,
  stop_reason,
  message: ifValid(z.object({ usage: counts, content })),
  content_block: ifValid(z.looseObject({})),
  delta: ifValid(z.object({ stop_reason })),
  error: ifValid(z.object({ usage: counts })),
});

type Counts = NonNullable<z.output<typeof counts>>;

/** Reads one reply. */
export function anthropicReader(): ReplyReader {
  let first: Counts | undefined;
  return (body) => {
    const said = part.safeParse(body).data;
    if (said === undefined) return UNKNOWN_PART;
    const given = said.usage ?? said.error?.usage ?? said.message?.usage;
    first ??= given;
    return {
      usage: given && usageOf(given, first),
      provisional: said.type === "message_start",
      output: holdsOutput(said),
      finished: Boolean(said.stop_reason ?? said.delta?.stop_reason),
    };
  };
}

/** Whether an event holds output. A text or thinking block starts empty; a tool call starts with the tool's name. */
function holdsOutput({ type, content, message, content_block = {} }: z.output<typeof part>): boolean {
  return (
    type === "content_block_delta" ||
    Boolean((content ?? message?.content)?.length) ||
    Object.entries(content_block).some(([key, value]) => key !== "type" && Boolean(value))
  );
}

/** Extracts the usage. A stream's counts are running totals, and its last event may omit those that did not change. */
function usageOf(last: Counts, first = last): Usage | undefined {
  const most = (of: (counts: Counts) => number | undefined) => Math.max(of(last) ?? 0, of(first) ?? 0);
  const cache_write_1h = most(({ cache_creation }) => cache_creation?.ephemeral_1h_input_tokens);
  const usage = {
    input: most((counts) => counts.input_tokens),
    output: last.output_tokens,
    cache_read: most((counts) => counts.cache_read_input_tokens),
    cache_write: Math.max(
      most(({ cache_creation }) => cache_creation?.ephemeral_5m_input_tokens),
      most((counts) => counts.cache_creation_input_tokens) - cache_write_1h,
    ),
    cache_write_1h,
  };
  return inputOf(usage) > 0 ? usage : undefined;
}
