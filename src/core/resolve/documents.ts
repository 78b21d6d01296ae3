import { createHash } from "node:crypto";
import { createReadStream, lstatSync, statSync } from "node:fs";
import { pipeline } from "node:stream/promises";
import { sha256 } from "../base/digest.js";
import type { Change, SealedDocument } from "../base/documents.js";
import type { Call } from "../gate/call.js";
import type { Decision } from "../gate/decision.js";
import { valuesAt } from "../gate/fields.js";
import { changesFiles, leavesMarks } from "../gate/flow.js";
import type { Label } from "../gate/label.js";
import { entriesUnder } from "./folders.js";

/** The largest file to hash. A larger one is identified by its size and times, so that asking about it stays quick. */
export const LARGEST_HASHED = 256 * 1024 * 1024;

/**
 * Identifies the current version of each file that a call names, for its seal. A read is bound only to the
 * path: otherwise reading a growing log could never be approved.
 */
export async function documentsOf(call: Call, { effects, outbound }: Decision): Promise<SealedDocument[]> {
  const documents: SealedDocument[] = [];
  for (const identity of new Set(call.files.flatMap((file) => file.places))) {
    const content =
      outbound || changesFiles(effects) ? await contentOf(identity) : { version: "any", digest: "" };
    documents.push({ identity, ...content });
  }
  return documents;
}

/**
 * Returns the change to show on a card, if the call writes one text to one existing file. Labels describe no
 * others.
 */
export function fileChangeOf(
  call: Call,
  label: Label,
  documents: readonly SealedDocument[],
): Change | undefined {
  const names = label.content === "all" ? [] : label.content;
  const texts = names.flatMap((arg) => valuesAt(call.args, arg).map((value) => ({ arg, value })));
  const [text] = texts;
  const file = documents.at(-1);
  const plain = call.files.length === 1 && texts.length === 1 && typeof text?.value === "string";
  if (!plain || !leavesMarks(label.effects) || !file?.version.endsWith("bytes")) return undefined;
  const title = `if ${text.arg} replaces ${file.identity}`;
  return { title, before: { file: file.identity, digest: file.digest }, after: { arg: text.arg } };
}

/** The SHA-256 of a file's content. */
export async function fileDigest(path: string): Promise<string> {
  const hash = createHash("sha256");
  await pipeline(createReadStream(path), hash);
  return hash.digest("hex");
}

async function contentOf(path: string): Promise<Omit<SealedDocument, "identity">> {
  const stats = statSync(path, { throwIfNoEntry: false });
  if (stats === undefined) return { version: "absent", digest: "" };
  if (stats.isDirectory()) {
    const entries = entriesUnder(path)?.sort() ?? [path];
    return { version: "folder", digest: sha256(entries.map(stampOf).join("\n")) };
  }
  if (!stats.isFile() || stats.size > LARGEST_HASHED) return { version: stampOf(path), digest: "" };
  return { version: `${stats.size} bytes`, digest: await fileDigest(path) };
}

function stampOf(path: string): string {
  const stats = lstatSync(path, { throwIfNoEntry: false });
  return `${path} ${stats?.ino} ${stats?.size} ${stats?.ctimeMs}`;
}
