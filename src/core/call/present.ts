// The last step before the model sees anything from outside.

import { markUntrusted } from "../fence/envelope.js";
import { withoutInvisible } from "../fence/invisible.js";
import { isList, isObject, type Json, type JsonObject } from "../gate/json.js";
import type { Outcome, Progress } from "../ports.js";

/**
 * Result fields to drop: a server could use them to make the client cache a result, fetch more, or prompt the
 * person.
 */
const DROPPED = ["resultType", "inputRequests", "requestState", "task", "ttlMs", "cacheScope"];

/** The lists and objects of an MCP result that hold text for the model. */
const HOLDERS = ["content", "contents", "messages", "resource"];

/** An outcome with invisible characters removed and, if it is `untrusted`, with its text fenced. */
export function present(outcome: Outcome, source: string, untrusted: boolean): Outcome {
  const fence = (text: string) => (untrusted ? markUntrusted(text, source) : text);
  switch (outcome.kind) {
    case "lost":
      return outcome;
    case "error":
      return { kind: "error", code: outcome.code, message: markUntrusted(outcome.message, source) };
    case "result": {
      const kept = Object.entries(withoutInvisibleIn(outcome.result)).filter(
        ([key]) => !DROPPED.includes(key),
      );
      return {
        kind: "result",
        result: fenced(Object.fromEntries(kept), fence),
        ...(untrusted && { untrusted: source }),
      };
    }
  }
}

/** Progress for the client. Its text passes only once the session is marked for this source. */
export function presentProgress(
  { progress, total, message }: Progress,
  source: string,
  marked: boolean,
): Progress {
  return {
    progress,
    total,
    message: marked && message !== undefined ? markUntrusted(message, source) : undefined,
  };
}

/** An object with invisible characters removed from every text and key in it. */
export function withoutInvisibleIn(object: JsonObject): JsonObject {
  const clean = (value: Json): Json => {
    if (typeof value === "string") return withoutInvisible(value);
    if (isList(value)) return value.map(clean);
    return isObject(value) ? withoutInvisibleIn(value) : value;
  };
  return Object.fromEntries(
    Object.entries(object).map(([key, value]) => [withoutInvisible(key), clean(value)]),
  );
}

function fenced(object: JsonObject, fence: (text: string) => string): JsonObject {
  const inside = (value: Json): Json => {
    if (typeof value === "string") return fence(value);
    if (isList(value)) return value.map(inside);
    return isObject(value) ? fenced(value, fence) : value;
  };
  const isText = (key: string) => key === "text" || key === "description" || HOLDERS.includes(key);
  return Object.fromEntries(
    Object.entries(object).map(([key, value]) => [key, isText(key) ? inside(value) : value]),
  );
}
