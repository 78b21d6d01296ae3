// Changes to files as lines that a person can read, within bounds on time and length.

import { decodeText } from "../../../core/base/decoding.js";
import { bytesOf, type RawPath, rawOf, textOf } from "../../../core/base/raw-paths.js";
import { isWithin } from "../../../core/gate/protected.js";
import { diffLines } from "../../../platform/diff.js";
import type { Entry } from "../entries.js";
import type { Store } from "../store.js";
import { OMISSIONS } from "./omissions.js";

const LARGEST_SHOWN = 1024 * 1024;
const LINES_OF_ONE = 1000;
const CHARACTERS_OF_ALL = 2_000_000;
const TIME_FOR_ALL = 5000;

/** What differs in one file. It is `whole` if nothing that differs is left out. */
export interface FileDiff {
  readonly lines: readonly string[];
  readonly whole: boolean;
}

/** Draws diffs until the time or the room for them is used up. */
export class FileDiffs {
  readonly #store: Store;
  readonly #until = Date.now() + TIME_FOR_ALL;
  #room = CHARACTERS_OF_ALL;

  constructor(store: Store) {
    this.#store = store;
  }

  /** Whether there is no more time or room. */
  get isFull(): boolean {
    return this.#room <= 0 || Date.now() > this.#until;
  }

  between(from: Entry | undefined, to: Entry | undefined): FileDiff {
    const [was, is] = [modeOf(from), modeOf(to)];
    const mode = was && is && was !== is ? [`@@ mode ${was} becomes ${is} @@`] : [];
    if (from?.kind === "file" && to?.kind === "file" && from.digest === to.digest)
      return { lines: mode, whole: true };
    if (this.isFull)
      return { lines: [...mode, "(not shown: the diff is long enough already)"], whole: false };
    const omitted = [to, from].find((entry) => entry?.kind === "omitted");
    if (omitted) return { lines: [`(not shown: ${OMISSIONS[omitted.why]})`], whole: false };
    const [old, now] = [this.#textOf(from), this.#textOf(to)];
    if (old === undefined || now === undefined)
      return { lines: [...mode, "(not shown: it is large, or not text)"], whole: false };
    const all = diffLines(old, now);
    const lines = all.slice(0, LINES_OF_ONE);
    this.#room -= lines.join().length;
    const rest = all.length > lines.length ? [`(and ${all.length - lines.length} more lines)`] : [];
    return { lines: [...mode, ...lines, ...rest], whole: rest.length === 0 };
  }

  #textOf(entry: Entry | undefined): string | undefined {
    switch (entry?.kind) {
      case undefined:
      case "folder":
        return "";
      case "link":
        return `a link to ${shownName(entry.target)}\n`;
      case "ref":
        return `${shownName(entry.value)}\n`;
      case "omitted":
        return undefined;
      case "file":
        return entry.size > LARGEST_SHOWN ? undefined : textIn(this.#store.content(entry.digest));
    }
  }
}

/** A path for a person: from the workspace down, if that is one folder. */
export function shownPath(path: RawPath, workspace: readonly string[]): string {
  const [only = "", ...others] = workspace.map(rawOf);
  const isBelow = others.length === 0 && path !== only && isWithin(only, path);
  return shownName(isBelow ? path.slice(only.length).replace(/^\//, "") : path);
}

/** Formats a name. One that is not UTF-8 is escaped, so that two such names never look alike. */
function shownName(name: RawPath): string {
  if (Buffer.from(textOf(name)).equals(bytesOf(name))) return textOf(name);
  return name.replace(/[\x80-\xff]/g, (byte) => `\\x${byte.charCodeAt(0).toString(16)}`);
}

function modeOf(entry: Entry | undefined): string | undefined {
  return entry?.kind === "file" || entry?.kind === "folder" ? entry.mode.toString(8) : undefined;
}

function textIn(bytes: Buffer): string | undefined {
  try {
    const text = decodeText(bytes, "");
    return text.includes("\0") ? undefined : text;
  } catch {
    return undefined;
  }
}
