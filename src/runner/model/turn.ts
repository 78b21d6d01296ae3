import { type FinishReason, jsonSchema, type LanguageModel, type ModelMessage, streamText } from "ai";
import { z } from "zod";
import { jsonObject } from "../../config/values.js";
import { NESTING_LEVELS, nestsDeeperThan } from "../../core/base/limits.js";
import type { JsonObject } from "../../core/gate/json.js";
import type { BusyWait } from "../../models/failure.js";
import { masked, unmasked } from "../../platform/number-mask.js";
import type { Offered } from "./offer.js";
import type { ChosenCall, Reasoning } from "./transcript.js";

/** One request to a model. */
export interface ModelPrompt {
  readonly system: string;
  readonly messages: ModelMessage[];
  readonly tools: readonly Offered[];
  readonly signal: AbortSignal;
  readonly onText: (text: string) => void;
  readonly onBusy: (wait: BusyWait) => void;
}

/** What a model said. */
export interface ModelTurn {
  readonly text: string;
  readonly calls: readonly ChosenCall[];
  readonly reasoning?: Reasoning;
  /** Why it is not whole: it ran into its limit on output, was refused or filtered, or the provider gave up. */
  readonly flaw?: "cut" | "refused" | "abandoned";
}

/** The reasons for stopping, beyond the SDK's own, with which a provider says that it gave up. */
const ABANDONED = /error|abort|timeout|insufficient|pause|failed/i;

/** What the SDK drops from a chunk of Chat Completions, or does not tell apart. */
const rawChunk = z.object({
  choices: z.tuple([
    z.object({
      delta: z.object({
        refusal: z.string().nullish(),
        reasoning: z.string().nullish(),
        reasoning_content: z.string().nullish(),
        reasoning_details: z.array(jsonObject).nullish(),
      }),
    }),
  ]),
});

/** Streams one turn of a model. No tool has an `execute`, so the SDK runs nothing. */
export async function turnOf(model: LanguageModel, asking: ModelPrompt): Promise<ModelTurn> {
  const { system, messages, signal, onText } = asking;
  const tools = asking.tools.map(({ name, description, inputSchema }) => {
    return [name, { description, inputSchema: jsonSchema(masked(inputSchema)) }] as const;
  });
  const { fullStream } = streamText({
    model,
    system,
    messages: masked(messages),
    tools: Object.fromEntries(tools),
    abortSignal: signal,
    includeRawChunks: true,
    // A top-level marker has Anthropic cache all that came before. OpenAI's APIs cache unasked.
    providerOptions: { anthropic: { cacheControl: { type: "ephemeral" } } },
    // Errors come in the stream too. Without this the SDK would print a provider's words as they are.
    onError: () => {},
  });
  let [text, refused] = ["", false];
  const calls: ChosenCall[] = [];
  const thoughts = new Thoughts();
  for await (const part of fullStream) {
    if (part.type === "error") throw part.error;
    if (part.type === "finish") {
      const flaw = refused ? "refused" : flawOf(part.finishReason, part.rawFinishReason);
      return { text, calls, reasoning: thoughts.all(), flaw };
    }
    if (part.type === "text-delta") {
      text += part.text;
      onText(part.text);
    } else if (part.type === "reasoning-start" || part.type === "reasoning-delta")
      thoughts.addToBlock(part.id, "text" in part ? part.text : "", objectIn(part.providerMetadata));
    else if (part.type === "tool-call")
      calls.push({
        kind: "call",
        name: part.toolName,
        args: objectIn(part.input),
        meta: objectIn(part.providerMetadata),
      });
    else if (part.type === "raw") {
      const { refusal, ...fields } = rawChunk.safeParse(part.rawValue).data?.choices[0].delta ?? {};
      thoughts.addToFields(fields);
      refused ||= Boolean(refusal);
    }
  }
  throw new Error("the model's reply broke off");
}

function flawOf(reason: FinishReason, raw = ""): ModelTurn["flaw"] {
  if (reason === "length") return "cut";
  if (reason === "content-filter") return "refused";
  return reason === "error" || ABANDONED.test(raw) ? "abandoned" : undefined;
}

/** Collects one turn's reasoning as it streams. */
class Thoughts {
  readonly #blocks = new Map<string, { text: string; meta?: JsonObject }>();
  readonly #fields: Record<string, string | JsonObject[]> = {};

  addToBlock(id: string, text: string, meta: JsonObject | undefined): void {
    const known = this.#blocks.get(id);
    this.#blocks.set(id, { text: (known?.text ?? "") + text, meta: meta ?? known?.meta });
  }

  addToFields(fields: Record<string, string | JsonObject[] | null | undefined>): void {
    for (const [name, more] of Object.entries(fields)) {
      const known = this.#fields[name];
      if (typeof more === "string") this.#fields[name] = `${known ?? ""}${more}`;
      else if (more && Array.isArray(known)) known.push(...more);
      else if (more) this.#fields[name] = more;
    }
  }

  all(): Reasoning | undefined {
    if (Object.keys(this.#fields).length > 0) return { fields: this.#fields };
    const signed = [...this.#blocks.values()].flatMap(({ text, meta }) => (meta ? { text, meta } : []));
    return signed.length > 0 ? { blocks: signed } : undefined;
  }
}

function objectIn(value: unknown) {
  return nestsDeeperThan(value, NESTING_LEVELS) ? undefined : jsonObject.safeParse(unmasked(value)).data;
}
