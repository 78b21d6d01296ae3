const GRAPHEME_JOINER = "\u034F";

// The two halfwidth sound marks are letters, which NFKC turns into accents.
const ACCENT = String.raw`(?:(?!${GRAPHEME_JOINER})[\p{M}\uFF9E\uFF9F])`;
const PILE = new RegExp(`${ACCENT}{30}(?=${ACCENT})`, "gu");
const BEYOND_ASCII = /[\x80-\uFFFF]/;

/**
 * Normalizes untrusted text in linear time. Sorting one letter's accents takes quadratic time, so a sequence
 * of more than 30, which no language has, is first split as in the stream-safe format of UAX #15.
 */
export function normalized(text: string, form: "NFC" | "NFKC"): string {
  if (!BEYOND_ASCII.test(text)) return text;
  return text.replace(PILE, `$&${GRAPHEME_JOINER}`).normalize(form);
}
