// The files that a person gives a run: attachments, and a script of calls.
import { basename } from "node:path";
import { z } from "zod";
import { operationOf } from "../analysis/question.js";
import { parseWith, readSource } from "../config/source.js";
import { readText } from "../config/text.js";
import { jsonObject, keyed } from "../config/values.js";
import { MESSAGE_BYTES } from "../core/base/limits.js";
import type { CallRequest } from "../core/call/request.js";
import { marksOfFiles } from "../core/files/file-marks.js";
import { placesOf } from "../core/resolve/places.js";
import type { Ledger } from "../store/ledger.js";
import type { Attachment } from "./model/opening.js";

const call = keyed({
  op: z.string(),
  args: jsonObject.optional(),
  page: z.string().optional(),
  ref: z.string().optional(),
});
const calls = z.array(call).min(1);

/** A text file as an attachment, with the marks that it keeps from whoever wrote it. */
export async function attachmentFrom(ledger: Ledger, file: string): Promise<Attachment> {
  const text = readText(file, MESSAGE_BYTES);
  const marks = await marksOfFiles(ledger.fileMarks, [{ places: placesOf(file, process.cwd()) }]);
  return { name: basename(file), text, marks };
}

/** The calls in a YAML or JSON file: a list of them, alone or under `calls`, each written as for `agent probe`. */
export function scriptFrom(file: string): CallRequest[] {
  const source = readSource(file);
  const steps = Array.isArray(source.data)
    ? parseWith(calls, source)
    : parseWith(keyed({ calls }), source).calls;
  return steps.map(({ op, args, page, ref }) => ({
    ...operationOf(op),
    args: { ...(page !== undefined && { page }), ...(ref !== undefined && { ref }), ...args },
  }));
}
