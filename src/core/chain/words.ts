// Digests of the words in a result, by which a card can tell where a destination came from without keeping
// any content. They are a hint for the person, and never an input to `decide`.

import { hash } from "node:crypto";
import { withoutUntrustedEnvelope } from "../fence/envelope.js";
import { withoutInvisible } from "../fence/invisible.js";
import type { Json } from "../gate/json.js";
import { isNumber } from "../gate/json.js";
import { textsIn } from "../gate/permits/conditions.js";
import type { Kept } from "./records.js";

const MOST_CHARACTERS = 256 * 1024;
const MOST_WORDS = 2000;
const DIGEST_LENGTH = 7;

// An address, a URL or a path is one word; so is a number with its decimals.
const WORD = /[\p{L}\p{N}](?:[\p{L}\p{M}\p{N}@./:_+=?&%#~-]{0,300}[\p{L}\p{M}\p{N}])?/gu;
const JOINED = /[:=]/;
const TELLING = /[\d@./]/;

/**
 * The distinct words of a text, alike in a result and in the copy that the model was shown: without the fence and
 * without invisible characters. A URL counts the same with and without its scheme.
 */
export function wordsIn(text: string): string[] {
  // Text that is itself JSON would otherwise glue the `n` of a line break to the next word.
  const plain = withoutInvisible(withoutUntrustedEnvelope(text)).replace(/\\[nrt]/g, " ");
  const words = [...new Set(plain.toLowerCase().match(WORD))];
  return words.map((word) => (word.includes(":") ? word.replace(/^(?:https?:\/\/|mailto:)/, "") : word));
}

/**
 * Returns salted digests of a result's words. If there are too many, words that look like destinations are
 * preferred.
 */
export function keptWords(result: Json, salt: string): Kept {
  const text = [...textsIn(result), ...numbersIn(result)].join("\n");
  const found = wordsIn(text.slice(0, MOST_CHARACTERS));
  const distinct = new Set<string>();
  for (const word of found) {
    distinct.add(word);
    if (JOINED.test(word)) for (const part of word.split(JOINED)) distinct.add(part);
  }
  const words = [...distinct];
  const ranked = words.length > MOST_WORDS ? tellingFirst(words) : words;
  const digests = ranked.slice(0, MOST_WORDS).map((word) => digestFor(word, salt));
  const partial = words.length > MOST_WORDS || text.length > MOST_CHARACTERS;
  // Sorted, so that the order of the words is lost.
  return { words: digests.sort().join(" "), ...(partial && { partial }) };
}

/** A test of whether a kept result held every word of a value. */
export function finderOf(value: string, salt: string): (kept: Kept) => boolean {
  const digests = [...new Set(wordsIn(value))].slice(0, 50).map((word) => digestFor(word, salt));
  return ({ words = "" }) => digests.length > 0 && digests.every((digest) => words.includes(digest));
}

function tellingFirst(words: readonly string[]): string[] {
  const [telling, others]: [string[], string[]] = [[], []];
  for (const word of words) (TELLING.test(word) ? telling : others).push(word);
  return [...telling, ...others];
}

function digestFor(word: string, salt: string): string {
  return hash("sha256", salt + word, "base64url").slice(0, DIGEST_LENGTH);
}

function numbersIn(value: Json): string[] {
  if (isNumber(value)) return [String(value)];
  return typeof value === "object" && value !== null ? Object.values(value).flatMap(numbersIn) : [];
}
