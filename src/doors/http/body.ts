// A request's body, from bytes to a value. What is past a limit is refused before any value is built.
import { isUtf8 } from "node:buffer";
import type { IncomingMessage } from "node:http";
import { MastboundError } from "../../base/errors.js";
import { parseJson } from "../../base/json-text.js";
import {
  MESSAGE_VALUES,
  NESTING_LEVELS,
  notUtf8,
  tooDeep,
  tooLarge,
  tooManyValues,
} from "../../base/limits.js";

/** Room for the objects that a request puts around a call's arguments or result. */
const OWN_LEVELS = 4;

const [QUOTE, BACKSLASH, COMMA, COLON, OPEN_LIST, OPEN_OBJECT, CLOSE_LIST, CLOSE_OBJECT] =
  Buffer.from('"\\,:[{]}');

/** The JSON in a request of at most `limit` bytes. They are counted as they arrive, since chunks state no length. */
export async function jsonBody(incoming: IncomingMessage, limit: number): Promise<unknown> {
  const chunks: Buffer[] = [];
  let size = 0;
  for await (const chunk of incoming.iterator({ destroyOnReturn: false })) {
    size += chunk.length;
    if (size > limit) throw tooLarge("the request", limit);
    chunks.push(chunk);
  }
  const bytes = Buffer.concat(chunks);
  if (!isUtf8(bytes)) throw notUtf8("the body");
  checkStructure(bytes);
  try {
    return parseJson(new TextDecoder().decode(bytes) || "{}");
  } catch (cause) {
    throw new MastboundError("bad_input", "the body is not JSON", "Send one JSON object.", { cause });
  }
}

/** Parsed, a list or an object takes some twenty times the memory of its text. */
function checkStructure(bytes: Uint8Array): void {
  let depth = 0;
  let values = 0;
  let inString = false;
  for (let at = 0; at < bytes.length; at += 1) {
    const byte = bytes[at];
    if (byte === BACKSLASH) at += 1;
    else if (byte === QUOTE) inString = !inString;
    if (inString) continue;
    const opens = byte === OPEN_LIST || byte === OPEN_OBJECT;
    if (opens) depth += 1;
    if (byte === CLOSE_LIST || byte === CLOSE_OBJECT) depth -= 1;
    if (opens || byte === COMMA || byte === COLON) values += 1;
    if (depth > NESTING_LEVELS + OWN_LEVELS) throw tooDeep("the request");
    if (values > MESSAGE_VALUES) throw tooManyValues("the request", MESSAGE_VALUES);
  }
}
