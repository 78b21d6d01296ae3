import { LinkifyIt } from "linkify-it";
import tlds from "tlds" with { type: "json" };
import { withoutInvisible } from "../fence/invisible.js";

/** Longer text is not searched, and so is in doubt. */
const LONGEST_TEXT = 200_000;

const SPECIAL_USE = ["example", "test", "invalid", "localhost", "local", "internal", "onion", "lan", "corp"];

// What a reader's program turns into a link or a request, whatever stands in it, and what may hide such a thing.
const LINK_MARKUP = [
  /:[/\\]{2}|\\\\\w/,
  /\b(?:https?|ftp|file|mailto|data|javascript|tel|sms):\S/i,
  /\]\(|^ {0,3}\[[^\]\n]{1,200}\]:/m,
  /<(?:a|img|image|link|iframe|form|meta|script|style|svg|video|audio|object|embed|base)[\s/>]/i,
  /\b(?:href|src|srcset|action|background)\s?=|url\(/i,
  /&#|&(?:period|colon|sol|commat);|%2e/i,
  /[\p{L}\p{N}]\.(?:\p{L}{2,63}\/|xn--)|\bwww\./iu,
];

const ENDING = /(?<=[\p{L}\p{M}\p{N}*_\\])\.([\p{L}\p{M}]{2,63})/gu;

const endings = new Set([...tlds, ...SPECIAL_USE]);
const linkify = new LinkifyIt({ fuzzyLink: true, fuzzyIP: true, urlAuth: true });

/** Whether a text holds, beyond doubt, no link, no bare domain and no mail address. */
export function isLinkless(text: string): boolean {
  if (text.length > LONGEST_TEXT) return false;
  // A browser reads look-alike letters as the real ones, and skips invisible characters.
  const plain = withoutInvisible(text)
    .normalize("NFKC")
    .toLowerCase()
    .replace(/(?<=\w)。(?=\w)/g, ".");
  if (LINK_MARKUP.some((markup) => markup.test(plain))) return false;
  // The library wants a domain to stand apart from its neighbours. Not every reader's program does.
  if (Array.from(plain.matchAll(ENDING)).some(([, ending = ""]) => endings.has(ending))) return false;
  return !linkify.test(plain);
}
