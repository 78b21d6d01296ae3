import { hash } from "node:crypto";
import canonicalize from "canonicalize";

/** RFC 8785 JSON. It throws on what that form cannot hold: lone surrogates, NaN and infinities. */
export function canonical(value: unknown): string {
  return canonicalize(value) ?? "null";
}

/** SHA-256, in hex. */
export function sha256(data: string | Uint8Array): string {
  return hash("sha256", data, "hex");
}

/** SHA-256 over a value's RFC 8785 JSON. */
export function digestOf(value: unknown): string {
  return sha256(canonical(value));
}
