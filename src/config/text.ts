import { readFileSync, statSync } from "node:fs";
import { getBOMEncoding } from "@exodus/bytes/encoding-lite.js";
import { decodeText } from "../core/base/decoding.js";
import { codeOf, MastboundError, messageOf } from "../core/base/errors.js";
import { tooLarge } from "../core/base/limits.js";
import { dataFilesIn } from "../core/installation.js";

/** A file's text. A file past `limit` bytes is refused unread. */
export function readText(file: string, limit: number): string {
  return decodeText(readBytes(file, limit), file);
}

/** A file's bytes. A file past `limit` bytes is refused unread. */
export function readBytes(file: string, limit: number): Uint8Array {
  try {
    const stats = statSync(file);
    if (!stats.isFile())
      throw new MastboundError("bad_input", `${file} is not a file`, "Name a regular file.");
    if (stats.size > limit) throw tooLarge(file, limit);
    return readFileSync(file);
  } catch (cause) {
    if (cause instanceof MastboundError) throw cause;
    if (codeOf(cause) === "ENOENT") {
      throw new MastboundError("not_found", `${file} does not exist`, "Check the path.", { cause });
    }
    const message = `${file} cannot be read: ${messageOf(cause)}`;
    throw new MastboundError("bad_input", message, "Check its path and permissions.", { cause });
  }
}

/** A text in the encoding of the bytes that it replaces, with their byte order mark if they have one. */
export function encodedLike(original: Uint8Array, text: string): Buffer {
  const encoding = getBOMEncoding(original);
  if (encoding === null) return Buffer.from(text);
  const marked = Buffer.from(`\uFEFF${text}`, encoding === "utf-8" ? "utf8" : "utf16le");
  return encoding === "utf-16be" ? marked.swap16() : marked;
}

/** The files in a folder that are named for one thing. More than one is a mistake. */
export function dataFilesNamed(folder: string, name: string): string[] {
  return dataFilesIn(folder).flatMap((file) => (file.name === name ? file.path : []));
}

/** Whether a file's name says that it is JSON. */
export function isJsonFile(file: string): boolean {
  return /\.json$/i.test(file);
}
