// The MCP SDK, the AI SDK and the YAML library parse and write for themselves, and would round a long number. So it
// passes through them masked as a string, and is unmasked on the other side. The gate never sees a masked number.
import { randomUUID } from "node:crypto";
import { holdsExactNumber, withLeaves, withLongNumbers } from "../core/base/json-text.js";
import { ExactNumber } from "../core/gate/json.js";

/** Random, and taken out of all that leaves the process, so that nobody can send a string that becomes a number. */
const MASK = `number${randomUUID().replaceAll("-", "")}_`;

/** A masked number with its quotes, which are escaped where one JSON text stands inside another. */
const MASKED = new RegExp(String.raw`(\\?"|)${MASK}([\d.eE+-]+)\1`, "g");

/** The string that stands for a number. */
export function maskOf(number: string): string {
  return MASK + number;
}

/** A value with each `ExactNumber` masked. */
export function masked<Value>(value: Value): Value;
export function masked(value: unknown): unknown {
  if (!holdsExactNumber(value)) return value;
  return withLeaves(value, (leaf) => (leaf instanceof ExactNumber ? maskOf(leaf.text) : leaf));
}

/** A value with each masked number as an `ExactNumber`. */
export function unmasked<Value>(value: Value): Value;
export function unmasked(value: unknown): unknown {
  if (!holdsMask(value)) return value;
  return withLeaves(value, (leaf) => (isMask(leaf) ? new ExactNumber(leaf.slice(MASK.length)) : leaf));
}

/** JSON text with each long number masked. */
export function maskedText(text: string): string {
  return withLongNumbers(text, (number) => `"${maskOf(number)}"`);
}

/** A text with each masked number written as the number. */
export function unmaskedText(text: string): string {
  return text.includes(MASK) ? text.replace(MASKED, "$2").replaceAll(MASK, "") : text;
}

function isMask(value: unknown): value is string {
  return typeof value === "string" && value.startsWith(MASK);
}

function holdsMask(value: unknown): boolean {
  if (typeof value !== "object" || value === null) return isMask(value);
  return (Array.isArray(value) ? value : Object.values(value)).some(holdsMask);
}
