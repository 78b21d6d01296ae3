// Spells out look-alike names for cards, since a reader cannot tell a Cyrillic "а" from a Latin "a".

const BEYOND_ASCII = /[^\0-\x7F]/gu;
const SEPARATOR = /[\s,;<>"?#]+/;
const ALIKE = /[\p{Script=Cyrillic}\p{Script=Greek}\p{Script=Armenian}\p{Script=Cherokee}]/u;
const MOST_NAMES = 3;
const LONGEST_NAME = 320;

/**
 * The names in a destination that could pass for others, with each character outside ASCII as an escape: mail
 * addresses, the hosts of URLs, and words that mix Latin with a script like it. Undefined if there are none.
 */
export function lookAlikesIn(value: string): string | undefined {
  const names: string[] = [];
  for (const part of value.split(SEPARATOR)) {
    if (part.search(BEYOND_ASCII) === -1) continue;
    const pieces = part.split("/");
    const host = part.includes("//") ? pieces.slice(pieces.indexOf("", 1)).find(Boolean) : undefined;
    const name = pieces.find(
      (piece) =>
        piece.search(BEYOND_ASCII) !== -1 && (piece === host || piece.includes("@") || isMixed(piece)),
    );
    if (name !== undefined && names.push(spelledOut(name)) === MOST_NAMES) break;
  }
  return names.length > 0 ? names.join(", ") : undefined;
}

function isMixed(text: string): boolean {
  return text.split(/\P{L}+/u).some((word) => /[A-Za-z]/.test(word) && ALIKE.test(word));
}

function spelledOut(name: string): string {
  const escaped = (character: string) => `\\u{${character.codePointAt(0)?.toString(16)}}`;
  return (name.length > LONGEST_NAME ? "…" : "") + name.slice(-LONGEST_NAME).replace(BEYOND_ASCII, escaped);
}
