const INVISIBLE = String.raw`[\p{Default_Ignorable_Code_Point}\0-\x08\x0B\x0C\x0E-\x1F\x7F-\x9F\uFFF9-\uFFFB]`;

const JOINING_SCRIPTS = (
  "Arabic Syriac Nko Mongolian Devanagari Bengali Gurmukhi Gujarati Oriya Tamil Telugu Kannada " +
  "Malayalam Sinhala Myanmar Khmer Tibetan"
)
  .split(" ")
  .map((script) => String.raw`\p{Script_Extensions=${script}}`)
  .join("");

const tagged = (letters: string) =>
  Array.from(letters, (letter) => String.fromCodePoint(0xe0000 + letter.charCodeAt(0))).join("");

// Invisible characters that real text needs. Each is kept only alone and next to a visible character that
// needs it, so that a sequence of them cannot encode a message.
const NEEDED = [
  String.raw`(?<=[${JOINING_SCRIPTS}])(?<=[\p{L}\p{M}])(?<!${INVISIBLE})[\u200C\u200D]`,
  // Persian puts one between a number or a foreign word and its suffix.
  String.raw`(?<=[\p{L}\p{N}])(?<!${INVISIBLE})\u200C(?=\p{Script=Arabic})(?=\p{L})`,
  String.raw`(?<=\p{Extended_Pictographic}\uFE0F?|\p{Emoji_Modifier})\u200D(?=\p{Extended_Pictographic})`,
  String.raw`(?<=\p{Extended_Pictographic})[\uFE0E\uFE0F]`,
  String.raw`(?<=[0-9#*])\uFE0F(?=\u20E3)`,
  String.raw`(?<=\p{Ideographic})[\uFE00-\uFE02\u{E0100}-\u{E011F}]`,
  String.raw`(?<=\p{Script=Mongolian})(?<=\p{L})[\u180B-\u180F]`,
  String.raw`(?<=\u{1F3F4})(?:${["gbeng", "gbsct", "gbwls"].map(tagged).join("|")})\u{E007F}`,
].join("|");

/**
 * A fast first pass: whatever must be removed is in one of its matches. Each goes on a little, to the end of a
 * character, or a long text in another script would make millions of them.
 */
const BEYOND_LATIN = /[^\t\n\r -~\xA0-\xAC\xAE-\u02FF\u2010-\u2027].{0,31}[\uDC00-\uDFFF]?/gs;
const INVISIBLE_OR_HALF = new RegExp(String.raw`${INVISIBLE}|\p{Surrogate}`, "u");
const NEEDED_OR_INVISIBLE = new RegExp(`(?=${INVISIBLE})(?:(${NEEDED})|.)`, "gsu");
const UNSEEN = String.raw`${INVISIBLE}|[\t\n\r\u2028\u2029\u2800\p{Surrogate}]`;
const UNSEEN_ON_A_LINE = new RegExp(UNSEEN, "gu");

const RIGHT_TO_LEFT = String.raw`[\p{Script=Arabic}\p{Script=Hebrew}\p{Script=Syriac}\p{Script=Thaana}]`;
const UNSPACED = String.raw`[\p{Script=Thai}\p{Script=Lao}\p{Script=Khmer}\p{Script=Myanmar}]`;

// What lays text out for a reader: a soft hyphen, a break between words, and a direction mark beside such a script.
const LAYOUT = [
  String.raw`(?<=\p{L})(?<!${INVISIBLE})\xAD(?=\p{L})`,
  String.raw`(?<=${UNSPACED})\u200B(?=${UNSPACED})`,
  String.raw`(?<!${INVISIBLE})(?:(?<=${RIGHT_TO_LEFT}.{0,2})[\u200E\u200F]|[\u200E\u200F](?=.{0,2}${RIGHT_TO_LEFT}))`,
].join("|");

/** Kept as a string and compiled on demand, since few processes need it and it is slow to compile. */
const ORDINARY_OR_UNSEEN = `(?=${UNSEEN})(?:(${NEEDED}|${LAYOUT})|.)`;

/** Removes characters that a model reads and a person cannot see. Joiners and selectors in real text stay. */
export function withoutInvisible(text: string): string {
  if (!text.match(BEYOND_LATIN)?.some((run) => INVISIBLE_OR_HALF.test(run))) return text;
  // Lone surrogates go first: removing what stands between two could fuse them into an invisible character.
  return text.toWellFormed().replace(NEEDED_OR_INVISIBLE, "$1");
}

/** As `revealInvisible`, for reading: the joiners, selectors and marks that ordinary text needs stay as they are. */
export function revealHidden(text: string): string {
  if (revealInvisible(text) === text) return text;
  return text.replace(
    new RegExp(ORDINARY_OR_UNSEEN, "gsu"),
    (unseen, ordinary) => ordinary ?? revealInvisible(unseen),
  );
}

/** A text of several lines with its tabs and line ends, and with every control or hidden character made visible. */
export function visibleText(text: string): string {
  return text.replace(/(\t|\r?\n)|[^\t\n\r]+|\r/g, (part, kept) => kept ?? revealHidden(part));
}

/** One line that is safe to show a person: every control or invisible character is written as `\u{…}`. */
export function revealInvisible(text: string): string {
  return text.replace(UNSEEN_ON_A_LINE, (unseen) => `\\u{${unseen.codePointAt(0)?.toString(16)}}`);
}
