// What Mastbound itself writes under a guarded name, after a yes, is announced to every sandbox that is running.
import { appendFileSync, fstatSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { sha256 } from "../../core/base/digest.js";
import { withFile } from "../../core/base/held.js";
import { MESSAGE_BYTES } from "../../core/base/limits.js";
import { type RawPath, statsOf } from "../../core/base/raw-paths.js";
import { targetOf } from "./placeholders.js";

const FILE = "approved";

/** What is at a path: a file, a link, a folder, something else, or nothing. */
export type Content =
  | { readonly kind: "absent" | "folder" | "other" }
  | { readonly kind: "link"; readonly target: RawPath }
  | { readonly kind: "file"; readonly bytes: Buffer; readonly executable: boolean };

/** Reads what is at a real path, without following links. A pipe, or a file over the message size limit, is `other`. */
export function contentAt(path: RawPath): Content {
  const stats = statsOf(path);
  if (stats === undefined) return { kind: "absent" };
  if (stats.isDirectory()) return { kind: "folder" };
  if (stats.isSymbolicLink()) return { kind: "link", target: targetOf(path) ?? "" };
  if (!stats.isFile()) return { kind: "other" };
  return withFile(path, (fd) => {
    const { size, mode } = fstatSync(fd);
    return size > MESSAGE_BYTES
      ? { kind: "other" }
      : { kind: "file", bytes: readFileSync(fd), executable: (mode & 0o100) !== 0 };
  });
}

/** A short text that differs whenever the content does. */
export function versionOf(content: Content): string {
  if (content.kind === "link") return `link ${sha256(content.target)}`;
  return content.kind === "file"
    ? `${content.executable ? "program" : "file"} ${sha256(content.bytes)}`
    : content.kind;
}

/** Tells the sandboxes in a folder that these paths are about to hold these contents. */
export function announce(sandboxes: string, changes: readonly (readonly [RawPath, Content])[]): void {
  const lines = changes.map(([path, content]) => `${lineOf(path, content)}\n`).join("");
  for (const name of readdirSync(sandboxes)) {
    try {
      appendFileSync(join(sandboxes, name, FILE), lines);
    } catch {
      // It has just ended.
    }
  }
}

/** Whether what stands at a path was announced to a sandbox. `folder` is the sandbox's own. */
export function isAnnounced(folder: string, path: RawPath): boolean {
  try {
    const lines = readFileSync(join(folder, FILE), "utf8").split("\n");
    const content = contentAt(path);
    // A file is empty for a moment, as it is written.
    const isBegun = content.kind === "file" && content.bytes.length === 0;
    return lines.some((line) => (isBegun ? line.startsWith(sha256(path)) : line === lineOf(path, content)));
  } catch {
    return false;
  }
}

function lineOf(path: RawPath, content: Content): string {
  return `${sha256(path)} ${versionOf(content)}`;
}
