// The live pages on disk. A name is matched against what a folder really lists, and no link is followed, so
// neither letter case nor a link can lead to a page under another name.
import { randomUUID } from "node:crypto";
import {
  accessSync,
  constants,
  type Dirent,
  linkSync,
  lstatSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  rmSync,
  statSync,
  writeFileSync,
} from "node:fs";
import { join } from "node:path";
import writeFile from "write-file-atomic";
import { isPageName, PAGE_ENDING } from "../../config/page-names.js";
import type { Project } from "../../config/project.js";
import { decodeText } from "../../core/base/decoding.js";
import { sha256 } from "../../core/base/digest.js";
import { codeOf, MastboundError } from "../../core/base/errors.js";
import { PAGE_BYTES, type Page, pageOf } from "./page.js";

const IN_ITS_PLACE = "something that is not a page stands in its place, so it was not published";

/** What is wrong with a folder that cannot be listed. */
export const UNREADABLE_FOLDER = "the folder cannot be read";

/** A page that is a file. */
export interface LivePage extends Page {
  readonly file: string;
  readonly digest: string;
}

/** What one folder holds, by the names that page paths use. */
export interface Folder {
  readonly folders: ReadonlyMap<string, string>;
  readonly pages: ReadonlyMap<string, string>;
  /** Whether it could not be listed, so that nobody knows what it holds. */
  readonly unreadable: boolean;
}

/** The folder of a project's live pages. */
export function pagesRoot({ pages }: Project): string {
  if (pages !== undefined && statSync(pages, { throwIfNoEntry: false })?.isDirectory()) return pages;
  throw new MastboundError(
    "bad_config",
    "this project has no folder of pages",
    pages === undefined
      ? "Set pages.root in mastbound.yaml."
      : "What pages.root names in mastbound.yaml is no folder: create it, or correct the name.",
  );
}

/** Lists one folder. Of two files that would be the same page, the first by name is. */
export function readFolder(folder: string): Folder {
  const [folders, pages] = [new Map<string, string>(), new Map<string, string>()];
  const entries = entriesOf(folder);
  for (const entry of (entries ?? []).sort((a, b) => (a.name < b.name ? 1 : -1))) {
    const name = entry.name.normalize("NFC");
    const stem = name.replace(PAGE_ENDING, "");
    if (!isPageName(name)) continue;
    if (entry.isDirectory()) folders.set(name, join(folder, entry.name));
    else if (entry.isFile() && stem !== name && !PAGE_ENDING.test(stem))
      pages.set(stem, join(folder, entry.name));
  }
  return { folders, pages, unreadable: entries === undefined };
}

/** As `livePage`, for many pages at once: each folder is listed only the first time. */
export function livePages(root: string): (path: string) => LivePage | undefined {
  const listed = new Map<string, Folder>();
  const list = (folder: string) => {
    const found = listed.get(folder) ?? readFolder(folder);
    listed.set(folder, found);
    return found;
  };
  return (path) => livePage(root, path, list);
}

/** The live page at a path, read from disk now. */
export function livePage(root: string, path: string, list = readFolder): LivePage | undefined {
  const { folder, missing, name } = descend(root, path, list);
  const { pages, unreadable } = list(folder);
  if (unreadable) return unusable(folder, path, UNREADABLE_FOLDER);
  const file = missing.length === 0 ? pages.get(name) : undefined;
  return file === undefined ? undefined : loadPage(file, path);
}

/** Reads a page's file. One that cannot be read as a page comes back `broken`, and spares the rest. */
export function loadPage(file: string, path: string): LivePage {
  try {
    if (statSync(file).size > PAGE_BYTES) return unusable(file, path, "it is over the size limit of 1 MiB");
    const bytes = readFileSync(file);
    return { ...pageOf(path, decodeText(bytes, file)), file, digest: sha256(bytes) };
  } catch (error) {
    return unusable(
      file,
      path,
      error instanceof MastboundError ? "it is not UTF-8 text" : "it cannot be read",
    );
  }
}

function unusable(file: string, path: string, broken: string): LivePage {
  return { ...pageOf(path, ""), file, digest: "", broken };
}

/** Puts a text live, whole or not at all, unless the live page is not the one with the digest `base`. */
export function putLive(root: string, path: string, text: string, base: string | null): void {
  const live = livePage(root, path);
  // Already so if an earlier try was cut off between the file and the ledger.
  if (live?.digest === sha256(text)) return;
  if ((live?.digest ?? null) !== base) throw changedUnderneath();
  if (live) writeFile.sync(live.file, text);
  else createPage(root, path, text);
}

/** Why a page could not be put live, if that can be seen beforehand, so that the call is refused and not begun. */
export function publishingFault(root: string, path: string, live: LivePage | undefined): string | undefined {
  const { folder, missing, name } = descend(root, path);
  try {
    const first = join(folder, missing[0] ?? `${name}.md`);
    if (!live && lstatSync(first, { throwIfNoEntry: false }))
      return `${IN_ITS_PLACE}. Give the page another path`;
    accessSync(folder, constants.W_OK);
    return undefined;
  } catch {
    return "its folder cannot be written, so it was not published";
  }
}

/** The error for a draft whose live page is not what it began from. */
export function changedUnderneath(): MastboundError {
  const message = "the live page has changed since this draft was begun, so it was not published";
  return new MastboundError(
    "bad_input",
    message,
    "A person can discard the draft with `mastbound drafts discard`.",
  );
}

// Every step fails if anything is already there, such as a link, or a name in another letter case.
function createPage(root: string, path: string, text: string): void {
  const { folder, missing, name } = descend(root, path);
  const parent = join(folder, ...missing);
  const draft = join(parent, `.${randomUUID()}.tmp`);
  try {
    for (const depth of missing.keys()) mkdirSync(join(folder, ...missing.slice(0, depth + 1)));
    writeFileSync(draft, text, { flag: "wx", flush: true });
    try {
      linkSync(draft, join(parent, `${name}.md`));
    } finally {
      rmSync(draft);
    }
  } catch (cause) {
    if (codeOf(cause) !== "EEXIST") throw cause;
    throw new MastboundError("bad_input", IN_ITS_PLACE, "Give the page another path.", { cause });
  }
}

/** The deepest real folder on the way to a page, and the folders below it that do not exist. */
function descend(
  root: string,
  path: string,
  list = readFolder,
): { folder: string; missing: string[]; name: string } {
  const missing = path.split("/").slice(1);
  const name = missing.pop() ?? "";
  let folder = root;
  while (missing.length > 0) {
    const next = list(folder).folders.get(missing[0] ?? "");
    if (next === undefined) break;
    folder = next;
    missing.shift();
  }
  return { folder, missing, name };
}

function entriesOf(folder: string): Dirent[] | undefined {
  try {
    // Through `.`, since a folder that can be listed but not entered gives up no page either.
    return readdirSync(`${folder}/.`, { withFileTypes: true });
  } catch {
    return undefined;
  }
}
