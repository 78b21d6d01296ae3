// How text becomes terms. Each word is stored with the rest of its address, path or name, so `archive@deals.example`
// gives `archive@deals.example`, `deals.example` and `example`, and a query is a prefix of one of them.
import { withoutInvisible } from "../../core/fence/invisible.js";

/** How a call can end. `allowed` includes a call that went ahead after a yes. */
export const CALL_OUTCOMES = ["allowed", "asked", "denied", "refused", "failed"] as const;

/** One of `CALL_OUTCOMES`. */
export type CallOutcome = (typeof CALL_OUTCOMES)[number];

/** Where in a run a term was found. `text` is anywhere else, such as the goal. */
export type Field =
  "destination" | "source" | "tool" | "agent" | "person" | "credential" | "outcome" | "text";

/** One entry of the index. A call's tool and destinations have its `outcome`, and other terms have an empty one. */
export interface Term {
  readonly term: string;
  readonly field: Field;
  readonly outcome: CallOutcome | "";
}

const LONGEST_TERM = 64;
const TOKEN = /[^\s\p{Cc}\p{Cs}"\\,[\]{}]+/gu;
/** Scripts that put no space between words, in which each character starts one. */
const UNSPACED = String.raw`[\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}\p{sc=Thai}]`;
const WORD_START = new RegExp(
  String.raw`(?<![\p{L}\p{M}\p{N}])[\p{L}\p{N}]|(?<=\p{Ll})\p{Lu}|${UNSPACED}|(?<=${UNSPACED})[\p{L}\p{N}]`,
  "gu",
);

/** Yields the terms of a text, in order. */
export function* termsIn(text: string): Generator<string> {
  for (const [token] of plain(text).matchAll(TOKEN))
    for (const { index } of token.matchAll(WORD_START)) yield termAt(token, index);
}

/** Returns the prefixes that a run's terms must have to match a query. A long address takes several. */
export function prefixesIn(query: string): string[] {
  const prefixes = new Set<string>();
  for (const [whole] of plain(query).matchAll(TOKEN)) {
    const token = whole.replace(/[^\p{L}\p{M}\p{N}@/]+$/u, "");
    let covered = 0;
    for (const { index } of token.matchAll(WORD_START)) {
      if (index < covered) continue;
      prefixes.add(termAt(token, index));
      covered = index + LONGEST_TERM;
    }
  }
  return [...prefixes];
}

/** Returns a name as one term, for a filter that matches whole names. */
export function nameTerm(name: string): string {
  return termAt(
    plain(name)
      .replace(/\p{Cc}/gu, "")
      .trim(),
    0,
  );
}

function plain(text: string): string {
  return withoutInvisible(text).normalize("NFKC");
}

function termAt(token: string, start: number): string {
  return token
    .slice(start, start + LONGEST_TERM)
    .toLowerCase()
    .toWellFormed();
}
