// It needs no disk, so the console uses it too.
import { getBOMEncoding } from "@exodus/bytes/encoding-lite.js";
import { MastboundError } from "../base/errors.js";

/** Bytes as text: UTF-8, or whatever a byte order mark says. The mark is dropped. */
export function decodeText(bytes: Uint8Array, name: string): string {
  try {
    return new TextDecoder(getBOMEncoding(bytes) ?? "utf-8", { fatal: true }).decode(bytes);
  } catch (cause) {
    throw new MastboundError("bad_input", `${name} is not UTF-8 text`, "Save it as UTF-8.", { cause });
  }
}
