import { hash } from "node:crypto";
import canonicalize from "canonicalize";
import { MastboundError, messageOf } from "./errors.js";
import { writtenExactly } from "./json-text.js";

/**
 * RFC 8785 JSON, except that an `ExactNumber` keeps its digits. It throws on what that form cannot hold: lone
 * surrogates, NaN and infinities.
 */
export function canonical(value: unknown): string {
  try {
    return writtenExactly(value, (plain) => canonicalize(plain) ?? "null");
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
