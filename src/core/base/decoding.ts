// Text decoding. It uses no file system, so the console can import it too.
import { getBOMEncoding } from "@exodus/bytes/encoding-lite.js";
import { MastboundError } from "./errors.js";

/** Bytes as text: UTF-8, or whatever a byte order mark says. The mark is dropped. */
export function decodeText(bytes: Uint8Array, name: string): string {
  try {
    return new TextDecoder(getBOMEncoding(bytes) ?? "utf-8", { fatal: true }).decode(bytes);
  } catch (cause) {
    throw new MastboundError("bad_input", `${name} is not UTF-8 text`, "Save it as UTF-8.", { cause });
  }
}

/** Replaces each lone CR with LF, keeping offsets. Editors and YAML treat it as a line end; our parsers do not. */
export function withoutLoneReturns(text: string): string {
  return text.replace(/\r(?!\n)/g, "\n");
}

/** The line ending that a text uses. */
export function lineEnding(text: string): string {
  return /\r\n?|\n/.exec(text)?.[0] ?? "\n";
}
