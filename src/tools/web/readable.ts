import { MIMEType } from "node:util";
import { legacyHookDecode } from "@exodus/bytes/encoding.js";
import sniffEncoding from "html-encoding-sniffer";
import { MastboundError } from "../../core/base/errors.js";
import type { Page } from "./download.js";
import { markdownOf } from "./markdown.js";

const HTML = ["text/html", "application/xhtml+xml"];
const TEXT = /^text\/|^application\/(?:.+\+)?(?:json|xml|yaml|javascript)$/;

/** A page as text: HTML becomes Markdown, and any other text stays as it is. */
export function readable({ type, bytes, url }: Page): string {
  const { essence, params } = mediaTypeOf(type);
  const isHtml = HTML.includes(essence);
  if (!isHtml && !TEXT.test(essence)) {
    throw new MastboundError("bad_input", "that URL gives a file that is not text", "Fetch a page.");
  }
  const label = params.get("charset") ?? undefined;
  // Only HTML can state its own encoding, so of other text the sniffer sees no more than a byte order mark.
  const encoding = sniffEncoding(isHtml ? bytes : bytes.subarray(0, 3), {
    transportLayerEncodingLabel: label,
    defaultEncoding: "UTF-8",
  });
  const text = legacyHookDecode(bytes, encoding);
  return isHtml ? markdownOf(text, url) : text;
}

function mediaTypeOf(header: string): MIMEType {
  try {
    return new MIMEType(header);
  } catch {
    return new MIMEType("text/plain");
  }
}
