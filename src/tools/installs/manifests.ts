// Finds what a workspace's manifests and lock files name, and whether a hijacked agent could have written it.
import { fstatSync, readdirSync, readFileSync } from "node:fs";
import { decodeText } from "../../core/base/decoding.js";
import { sha256 } from "../../core/base/digest.js";
import { withFile } from "../../core/base/held.js";
import { rawOf } from "../../core/base/raw-paths.js";
import type { FileVersion } from "../../core/files/undo-log.js";
import { isGenerated } from "../../core/gate/protected.js";
import type { Ecosystem, Manifest, Requirement } from "./ecosystems/ecosystem.js";

const MOST_FOLDERS = 20_000;
const LARGEST_MANIFEST = 64 * 1024 * 1024;

/** A manifest, and whether it is free of untrusted marks. */
export interface FoundManifest extends Manifest {
  readonly isReviewed: boolean;
}

/** Reads the manifests of one ecosystem, outside dependencies and hidden folders. One that cannot be read names nothing. */
export async function manifestsIn(
  workspace: readonly string[],
  ecosystem: Ecosystem,
  isReviewed: (version: FileVersion) => Promise<boolean>,
): Promise<FoundManifest[]> {
  const found: FoundManifest[] = [];
  for (const place of filesIn(workspace).filter((path) => ecosystem.manifests.test(path))) {
    const read = unlessBroken(() => {
      const { bytes, ...version } = versionAt(place);
      return { version, manifest: ecosystem.read(place, decodeText(bytes, place)) };
    });
    if (read === undefined) continue;
    found.push({ ...read.manifest, isReviewed: await isReviewed(read.version) });
  }
  return found;
}

/** What the reviewed ones among these manifests name. */
export function reviewedIn(manifests: readonly FoundManifest[]): Requirement[] {
  return manifests.flatMap(({ isReviewed, requirements }) => (isReviewed ? requirements : []));
}

/** The command is running, so the marks must be those of the very bytes that were read: it looks at the file after them. */
export function versionAt(place: string) {
  return withFile(rawOf(place), (fd) => {
    if (fstatSync(fd).size > LARGEST_MANIFEST) throw new Error("too large");
    const bytes = readFileSync(fd);
    const identity = fstatSync(fd, { bigint: true });
    return {
      bytes,
      place,
      size: bytes.length,
      digest: sha256(bytes),
      ctimeMs: Number(identity.ctimeMs),
      identity,
    };
  });
}

/** Lists files, those nearest the top first. */
function filesIn(workspace: readonly string[]): string[] {
  const [folders, files]: [string[], string[]] = [[...workspace], []];
  for (const folder of folders) {
    for (const entry of unlessBroken(() => readdirSync(folder, { withFileTypes: true })) ?? []) {
      const path = `${folder}/${entry.name}`;
      if (entry.isFile()) files.push(path);
      const isOwn = entry.isDirectory() && !entry.name.startsWith(".") && !isGenerated(entry.name);
      if (isOwn && folders.length < MOST_FOLDERS) folders.push(path);
    }
  }
  return files;
}

/** Returns undefined if `read` throws. */
export function unlessBroken<T>(read: () => T): T | undefined {
  try {
    return read();
  } catch {
    return undefined;
  }
}
