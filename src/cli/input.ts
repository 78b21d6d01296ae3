import { slipIn } from "../config/slips.js";
import { readText } from "../config/text.js";
import { decodeText } from "../core/base/decoding.js";
import { MastboundError, messageOf } from "../core/base/errors.js";
import { parseJson } from "../core/base/json-text.js";
import { NESTING_LEVELS, nestsDeeperThan, tooDeep, tooLarge } from "../core/base/limits.js";
import type { Json } from "../core/gate/json.js";

/** Extra nesting levels, for the lists and objects that a document puts around a call's arguments. */
const OWN_LEVELS = 4;

/** What was piped in. */
export type Chunks = AsyncIterable<Buffer> | Iterable<Buffer>;

/** The JSON in a file or, with no file or `-`, on standard input. */
export async function readJsonInput(file: string | undefined, limit: number, piped?: Chunks): Promise<Json> {
  const name = file === undefined || file === "-" ? undefined : file;
  const text = name === undefined ? await readStandardInput(limit, piped) : readText(name, limit);
  let data: Json;
  try {
    data = parseJson(text);
  } catch (cause) {
    const slip = slipIn(text);
    // The engine's message quotes the text, line breaks and all.
    const fault = slip ? `at line ${slip.line}, ${slip.cause}` : messageOf(cause).replace(/\s+/g, " ");
    const hint = slip?.fix ?? "Give one JSON document, with no comments or trailing commas.";
    throw new MastboundError("bad_input", `${name ?? "standard input"} is not JSON: ${fault}`, hint, {
      cause,
    });
  }
  if (nestsDeeperThan(data, NESTING_LEVELS + OWN_LEVELS)) throw tooDeep(name ?? "standard input");
  return data;
}

/** All that is piped in. */
export async function readStandardInput(limit: number, piped: Chunks = process.stdin): Promise<string> {
  if ("isTTY" in piped && piped.isTTY)
    throw new MastboundError("bad_input", "this command reads JSON", "Name a file, or pipe it in.");
  const chunks: Buffer[] = [];
  let size = 0;
  for await (const chunk of piped) {
    size += chunk.length;
    if (size > limit) throw tooLarge("standard input", limit);
    chunks.push(chunk);
  }
  return decodeText(Buffer.concat(chunks), "standard input");
}
