import type { PageFacts } from "../../core/gate/call.js";
import { type Markdown, parseMarkdown } from "./front-matter.js";

/** The most that a page may hold. */
export const PAGE_BYTES = 1024 * 1024;

/** A page, live or draft. */
export interface Page extends Markdown {
  readonly facts: PageFacts;
  readonly title: string;
  readonly text: string;
}

/** A page from its text. With broken front matter it has no type or locale, and so is outside any scope that names one. */
export function pageOf(path: string, text: string): Page {
  const markdown = parseMarkdown(text);
  const { fields, body } = markdown;
  const [type, locale] = ["type", "locale"].map((key) => fields.get(key)?.toLowerCase());
  const title =
    fields.get("title") || /^# +(\S.*)/m.exec(body)?.[1]?.trim() || path.slice(path.lastIndexOf("/") + 1);
  return { ...markdown, facts: { path, type, locale }, title: title.slice(0, 300), text };
}
