// Limits on the HTML, which is untrusted, so that it cannot multiply the time or the memory that it takes.
import { convert, type FormatCallback, type SelectorDefinition } from "html-to-text";
import { Parser } from "htmlparser2";
import { MastboundError } from "../../core/base/errors.js";

const DEEPEST = 256;
const MOST_ELEMENTS = 100_000;
const MOST_LINES = 200_000;

/** Each level of a list or a quotation lengthens every line in it. */
const DEEPEST_INDENT = 6;

/** A short link can stand for a long URL. Past this many characters of them, only their texts are given. */
const LINK_CHARACTERS = 1_000_000;

const UNREAD = "script, style, template, svg, iframe, meta, link, nav, select, [hidden]";
const BLOCKS = "figure, figcaption, details, summary, dl, dt, dd, caption";

/** The readable part of an HTML page, as Markdown. Links are resolved against `base`. */
export function markdownOf(html: string, base: URL): string {
  checkShape(html);
  const each = (selectors: string, format: string): SelectorDefinition[] =>
    selectors.split(", ").map((selector) => ({ selector, format }));
  return convert(html, {
    wordwrap: false,
    baseElements: { selectors: [] },
    formatters: {
      heading,
      code,
      row,
      cell,
      ...linksFrom(base),
      indented: indenting(),
      bold: around("**"),
      italic: around("*"),
      tt: around("`"),
    },
    selectors: [
      ...each(UNREAD, "skip"),
      ...each(BLOCKS, "block"),
      ...each("title, h1, h2, h3, h4, h5, h6", "heading"),
      ...each("ul, ol, blockquote", "indented"),
      ...each("b, strong", "bold"),
      ...each("i, em", "italic"),
      ...each("code", "tt"),
      ...each("pre", "code"),
      ...each("a", "link"),
      ...each("img", "picture"),
      ...each("tr", "row"),
      ...each("td, th", "cell"),
    ],
  });
}

/** The parser's work for each tag grows with the depth, so this stops it at the limit. */
function checkShape(html: string): void {
  let [depth, elements, lines] = [0, 0, 0];
  const past = (limit: string) => new MastboundError("over_limit", `the page has ${limit}`, "Try another.");
  const parser = new Parser({
    onopentagname() {
      if (++depth > DEEPEST) throw past(`elements nested more than ${DEEPEST} deep`);
      if (++elements > MOST_ELEMENTS) throw past(`more than ${MOST_ELEMENTS} elements`);
    },
    ontext(text) {
      lines += text.split("\n", MOST_LINES + 2).length - 1;
      if (lines > MOST_LINES) throw past(`more than ${MOST_LINES} lines`);
    },
    onclosetag() {
      depth -= 1;
    },
  });
  parser.end(html);
}

function around(mark: string): FormatCallback {
  return (element, walk, builder) => {
    if (element.children.length === 0 || element.parent?.name === "pre")
      return walk(element.children, builder);
    builder.addInline(mark);
    walk(element.children, builder);
    builder.addInline(mark);
  };
}

const heading: FormatCallback = (element, walk, builder) => {
  builder.openBlock({ leadingLineBreaks: 2 });
  builder.addInline(`${"#".repeat(Number(element.name?.slice(1)) || 1)} `);
  walk(element.children, builder);
  builder.closeBlock({ trailingLineBreaks: 2 });
};

const code: FormatCallback = (element, walk, builder) => {
  builder.openBlock({ isPre: true, leadingLineBreaks: 2 });
  builder.addInline("```\n");
  walk(element.children, builder);
  builder.addInline("\n```");
  builder.closeBlock({ trailingLineBreaks: 2 });
};

const row: FormatCallback = (element, walk, builder) => {
  const cells = element.children.filter(({ name }) => name === "td" || name === "th");
  builder.openBlock({ leadingLineBreaks: 1 });
  walk(element.children, builder);
  builder.addInline(" |");
  if (cells.length > 0 && cells.every(({ name }) => name === "th")) {
    builder.addLineBreak();
    builder.addInline(`|${" --- |".repeat(cells.length)}`);
  }
  builder.closeBlock({ trailingLineBreaks: 1 });
};

const cell: FormatCallback = (element, walk, builder) => {
  builder.addInline(" | ");
  walk(element.children, builder);
};

function indenting(): FormatCallback {
  let depth = 0;
  return (element, walk, builder) => {
    const format = { ul: "unorderedList", ol: "orderedList" }[element.name ?? ""] ?? "blockquote";
    // An ordered list's own `start` and `type` could make each item's number very long.
    const plain = { ...element, attribs: {} };
    depth += 1;
    const options = { itemPrefix: "- ", trimEmptyLines: true };
    builder.options.formatters?.[depth > DEEPEST_INDENT ? "block" : format]?.(plain, walk, builder, options);
    depth -= 1;
  };
}

function linksFrom(base: URL): Record<"link" | "picture", FormatCallback> {
  let room = LINK_CHARACTERS;
  const targetOf = (written: string | undefined) => {
    if (written === undefined || written.startsWith("#") || room <= 0) return undefined;
    room -= base.href.length + written.length;
    const url = URL.parse(written, base.href);
    return url && /^(?:https?|mailto):$/.test(url.protocol) ? url.href : undefined;
  };
  return {
    link(element, walk, builder) {
      const target = targetOf(element.attribs?.href);
      if (target) builder.addInline("[");
      walk(element.children, builder);
      if (target) builder.addInline(`](${target})`);
    },
    // Never Markdown's own form, which a client may load by itself.
    picture({ attribs }, _, builder) {
      if (attribs?.alt) builder.addInline(`(image: ${attribs.alt})`);
    },
  };
}
