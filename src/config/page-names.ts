import { withoutInvisible } from "../core/fence/invisible.js";
import { normalized } from "../core/fence/normalized.js";
import type { Ref, Retrieval } from "../core/gate/grant.js";

/** The endings of the files that are pages. */
export const PAGE_ENDING = /\.(?:md|markdown)$/i;

/** The path of the page that a name means, such as `/help/refunds`; undefined if no page could have that name. */
export function pagePath(name: string): string | undefined {
  const parts = normalized(name, "NFC")
    .replace(PAGE_ENDING, "")
    .split("/")
    .filter((part) => part !== "" && part !== ".");
  const path = `/${parts.join("/")}`;
  return parts.length > 0 && parts.every(isPageName) && !PAGE_ENDING.test(path) ? path : undefined;
}

/** Whether a file or folder with this name is looked at. Hidden ones, which include `..`, are not. */
export function isPageName(name: string): boolean {
  return (
    !/^\.|[\\\p{Cc}]/u.test(name) && name.toLowerCase() !== "node_modules" && withoutInvisible(name) === name
  );
}

/** The ref that a read means when it names none: live, unless the agent reads only drafts. */
export function usualRef({ refs }: Retrieval): Ref {
  return refs.includes("draft") && !refs.includes("live") ? "draft" : "live";
}
