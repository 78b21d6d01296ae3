import { hash } from "node:crypto";
import { configure } from "safe-stable-stringify";
import { MastboundError, messageOf } from "./errors.js";
import { writtenExactly } from "./json-text.js";

/** Writes JSON as the engine does, with sorted keys. That is RFC 8785, but for its ban on lone surrogates. */
const sortedJson = configure({ strict: true });
const ESCAPED_SURROGATE = /(?<!\\)(?:\\\\)*\\ud[89a-f]/;

/**
 * RFC 8785 JSON, except that an `ExactNumber` keeps its digits. It throws on what that form cannot hold: lone
 * surrogates, NaN and infinities.
 */
export function canonical(value: unknown): string {
  try {
    const text = writtenExactly(value, (plain) => sortedJson(plain) ?? "null");
    if (text.includes("\\ud") && ESCAPED_SURROGATE.test(text))
      throw new Error("it holds half of a character");
    return text;
  } catch (cause) {
    const hint = "Send only whole characters and finite numbers.";
    throw new MastboundError("bad_input", `a value is not plain JSON: ${messageOf(cause)}`, hint, { cause });
  }
}

/** SHA-256, in hex. */
export function sha256(data: string | Uint8Array): string {
  return hash("sha256", data, "hex");
}

/** SHA-256 over a value's RFC 8785 JSON. */
export function digestOf(value: unknown): string {
  return sha256(canonical(value));
}
