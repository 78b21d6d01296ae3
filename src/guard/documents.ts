import { createHash } from "node:crypto";
import { createReadStream, lstatSync, statSync } from "node:fs";
import { pipeline } from "node:stream/promises";
import { sha256 } from "../base/digest.js";
import type { Call } from "../gate/call.js";
import type { Decision } from "../gate/decision.js";
import { changesFiles } from "../gate/outbound.js";
import type { SealedDocument } from "../ledger/rows.js";
import { entriesUnder } from "./folders.js";

/** A larger file is known by its size and times, so that asking about it stays quick. */
const LARGEST_HASHED = 256 * 1024 * 1024;

/**
 * The files that a call names, as they are now. A read is bound only to where they are: a log that keeps
 * growing could otherwise never be approved.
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

async function contentOf(path: string): Promise<Omit<SealedDocument, "identity">> {
  const stats = statSync(path, { throwIfNoEntry: false });
  if (stats === undefined) return { version: "absent", digest: "" };
  if (stats.isDirectory()) {
    const entries = entriesUnder(path)?.sort() ?? [path];
    return { version: "folder", digest: sha256(entries.map(stampOf).join("\n")) };
  }
  if (!stats.isFile() || stats.size > LARGEST_HASHED) return { version: stampOf(path), digest: "" };
  const hash = createHash("sha256");
  await pipeline(createReadStream(path), hash);
  return { version: `${stats.size} bytes`, digest: hash.digest("hex") };
}

function stampOf(path: string): string {
  const stats = lstatSync(path, { throwIfNoEntry: false });
  return `${path} ${stats?.ino} ${stats?.size} ${stats?.ctimeMs}`;
}
