import { jsonSchema, type LanguageModel, type ModelMessage, streamText } from "ai";
import { jsonObject } from "../../config/values.js";
import { NESTING_LEVELS, nestsDeeperThan } from "../../core/base/limits.js";
import { masked, unmasked } from "../../platform/number-mask.js";
import type { Offered } from "./offer.js";
import type { ChosenCall } from "./transcript.js";

/** One request to a model. */
export interface ModelPrompt {
  readonly system: string;
  readonly messages: ModelMessage[];
  readonly tools: readonly Offered[];
  readonly signal: AbortSignal;
  readonly onText: (text: string) => void;
}

/** What a model said. It is `cut` if it ran into its limit on output. */
export interface ModelTurn {
  readonly text: string;
  readonly calls: readonly ChosenCall[];
  readonly cut: boolean;
}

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
    // Errors come in the stream too. Without this the SDK would print a provider's words as they are.
    onError: () => {},
  });
  let text = "";
  const calls: ChosenCall[] = [];
  for await (const part of fullStream) {
    if (part.type === "error") throw part.error;
    if (part.type === "finish") return { text, calls, cut: part.finishReason === "length" };
    if (part.type === "text-delta") {
      text += part.text;
      onText(part.text);
    } else if (part.type === "tool-call") {
      const meta = objectIn(part.providerMetadata);
      calls.push({ kind: "call", name: part.toolName, args: objectIn(part.input), meta });
    }
  }
  throw new Error("the model's reply broke off");
}

function objectIn(value: unknown) {
  return nestsDeeperThan(value, NESTING_LEVELS) ? undefined : jsonObject.safeParse(unmasked(value)).data;
}
