import { readFileSync, statSync } from "node:fs";
import { codeOf, MastboundError, messageOf } from "../base/errors.js";
import { tooLarge } from "../base/limits.js";
import { decodeText } from "./decoding.js";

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
