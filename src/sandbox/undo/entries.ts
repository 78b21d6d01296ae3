// What a checkpoint knows of one path.
import type { RawPath } from "../../core/base/raw-paths.js";

/** Why something is in no checkpoint. */
export type Omission = "generated" | "too_large" | "over_limit" | "unreadable" | "special" | "repository";

/** A file whose content is in the store. */
export interface FileEntry {
  readonly kind: "file";
  readonly mode: number;
  readonly size: number;
  readonly digest: string;
  /** Its device, inode and time of birth, which marks follow. */
  readonly identity: readonly [string, string, string];
  readonly ctimeMs: number;
  /** While the file has this stamp, it need not be read again. */
  readonly stamp?: string;
}

/** What a checkpoint recorded at a path. */
export type Entry =
  | FileEntry
  | { readonly kind: "folder"; readonly mode: number; readonly version: string }
  | { readonly kind: "link"; readonly target: RawPath }
  /** One of git's refs, whether it is loose or packed: an object's id, or `ref: NAME`. */
  | { readonly kind: "ref"; readonly value: string }
  /** `version` stays the same through a rename and, for a file, only until it is written. */
  | { readonly kind: "omitted"; readonly why: Omission; readonly version: string };

/** A folder's entries by name. For a git directory, the names are paths within it. */
export type Listing = ReadonlyMap<RawPath, Entry>;

/** Some paths, and all that is below them, at one moment. */
export interface Checkpoint {
  readonly tops: readonly (readonly [RawPath, Entry | null])[];
  /** The id of each folder's listing. */
  readonly folders: readonly (readonly [RawPath, string])[];
  readonly repositories: readonly (readonly [RawPath, string])[];
  /** The folders that were not looked into. */
  readonly omitted: readonly (readonly [RawPath, Omission])[];
}

/** How one path differs between two moments. A missing `before` or `after` means that the path did not exist. */
export interface Difference {
  readonly path: RawPath;
  /** The git directory that the path is in. */
  readonly repository?: RawPath;
  readonly before?: Entry;
  readonly after?: Entry;
}

/** Whether two entries have the same content and mode. */
export function isSame(a: Entry | undefined, b: Entry | undefined): boolean {
  return essenceOf(a) === essenceOf(b);
}

/** A text that captures an entry's kind, mode and content, for comparing entries. */
export function essenceOf(entry: Entry | undefined): string {
  switch (entry?.kind) {
    case undefined:
      return "";
    case "file":
      return `file ${entry.mode} ${entry.digest}`;
    case "folder":
      return `folder ${entry.mode}`;
    case "link":
      return `link ${entry.target}`;
    case "ref":
      return `ref ${entry.value}`;
    case "omitted":
      return `omitted ${entry.version}`;
  }
}

/** A listing from the bytes that the store holds. */
export function listingFrom(bytes: Buffer | undefined): Listing {
  return new Map(bytes === undefined ? [] : JSON.parse(bytes.toString()));
}
