import { LinkifyIt } from "linkify-it";
import tlds from "tlds" with { type: "json" };
import { withoutInvisible } from "../fence/invisible.js";
import { normalized } from "../fence/normalized.js";

/** Longer text is not searched, and is treated as if it held a link. */
const LONGEST_TEXT = 200_000;

const SPECIAL_USE = ["example", "test", "invalid", "localhost", "local", "internal", "onion", "lan", "corp"];

// Patterns that a mail client or browser turns into a link or a request, and encodings that could hide one.
const LINK_MARKUP = [
  /:[/\\]{2}|\\\\\w|(?<![^\s"'(<=])\/\/\w/,
  /\b(?:https?|ftp|file|mailto|data|javascript|tel|sms):\S|\w:\?\w|<[a-z][a-z\d+.-]{1,31}:[^\s<>]/,
  /\]\(|^[ \t>*+\d.)-]{0,40}\[[^[\]]{1,999}\]:/m,
  /<(?:a|img|image|link|iframe|form|meta|script|style|svg|video|audio|object|embed|base)[\s/>]/,
  /\b(?:href|src|srcset|action|formaction|background|poster)\s*=|url\(/,
  /&#|&(?:period|colon|sol|commat);|%2e/,
  /[\p{L}\p{N}]\.(?:\p{L}{2,63}\/|xn--)|\bwww\./u,
  /(?<![\d.])\d{1,3}(?:\.\d{1,3}){3}(?!\.?\d)/,
];

// A Latin ending stops where another script begins, since Chinese and Japanese put no space after it.
const ENDING = /(?<=[\p{L}\p{M}\p{N}*_\\-])\.(\p{Script=Latin}{2,63}|[\p{L}\p{M}]{2,63})/gu;

// Browsers take this full stop for a dot. Between Chinese or Japanese words, it only ends a sentence.
const WIDE_DOT = /(?<=[\w\p{Script=Cyrillic}\p{Script=Greek}\p{Script=Arabic}])。/gu;

const FORMATTING = /<[^<>]*>|[*_~`\\]/g;

const endings = new Set([...tlds, ...SPECIAL_USE]);
const linkify = new LinkifyIt({ fuzzyLink: true, fuzzyIP: true, urlAuth: true });

/** Whether a text holds, beyond doubt, no link, no bare domain and no mail address. */
export function isLinkless(text: string): boolean {
  // One program skips an invisible character and another ends a link at it, and some reverse what is shown.
  if (text.length > LONGEST_TEXT || withoutInvisible(text) !== text) return false;
  const asBrowsersRead = normalized(text, "NFKC").replace(WIDE_DOT, ".");
  const views = new Set([text, asBrowsersRead].flatMap((view) => [view, view.replace(FORMATTING, "")]));
  return ![...views].some((view) => showsLink(view.toLowerCase()));
}

function showsLink(text: string): boolean {
  if (LINK_MARKUP.some((markup) => markup.test(text))) return true;
  // The library wants a domain to stand apart from its neighbours. Not every reader's program does.
  return (
    Array.from(text.matchAll(ENDING)).some(([, ending = ""]) => endings.has(ending)) || linkify.test(text)
  );
}
