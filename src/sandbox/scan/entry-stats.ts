// What `lstat` says of a folder's entries, packed into numbers, which are cheap to keep and to send between threads.
import { constants } from "node:fs";
import type { RawPath } from "../../core/base/raw-paths.js";
import { childOf } from "../../core/base/raw-paths.js";
import { lstatOf } from "../undo/disk.js";

const FIELDS = 7;

/** Reads the stats of a folder's entries. `names` are joined by slashes. An entry that is gone gets zeros. */
export function readStats(folder: RawPath, names: string): Float64Array {
  const each = namesFrom(names);
  const packed = new Float64Array(FIELDS * each.length);
  for (const [at, name] of each.entries()) {
    const stats = lstatOf(childOf(folder, name));
    if (stats === undefined) continue;
    const { mode, ino, nlink, size, mtimeMs, ctimeMs, birthtimeMs } = stats;
    packed.set([mode, ino, nlink, size, mtimeMs, ctimeMs, birthtimeMs], FIELDS * at);
  }
  return packed;
}

/** Unpacks what `readStats` returned, without the entries that are gone. */
export function unpacked(names: string, packed: Float64Array): EntryStats[] {
  // Most entries are passed over by their stats alone, so the names are split only if one is needed.
  let each: RawPath[] | undefined;
  const folder = { packed, names: () => (each ??= namesFrom(names)) };
  const entries: EntryStats[] = [];
  for (let at = 0; at < packed.length; at += FIELDS)
    if (packed[at] !== 0) entries.push(new EntryStats(folder, at));
  return entries;
}

function namesFrom(names: string): RawPath[] {
  return names === "" ? [] : names.split("/");
}

interface PackedFolder {
  readonly packed: Float64Array;
  readonly names: () => readonly RawPath[];
}

/** One entry's name and stats. */
export class EntryStats {
  readonly #folder: PackedFolder;
  readonly #at: number;

  constructor(folder: PackedFolder, at: number) {
    this.#folder = folder;
    this.#at = at;
  }

  get name(): RawPath {
    return this.#folder.names()[this.#at / FIELDS] ?? "";
  }

  get mode(): number {
    return this.#field(0);
  }

  get ino(): number {
    return this.#field(1);
  }

  get nlink(): number {
    return this.#field(2);
  }

  get size(): number {
    return this.#field(3);
  }

  get mtimeMs(): number {
    return this.#field(4);
  }

  get ctimeMs(): number {
    return this.#field(5);
  }

  get birthtimeMs(): number {
    return this.#field(6);
  }

  isDirectory(): boolean {
    return (this.mode & constants.S_IFMT) === constants.S_IFDIR;
  }

  isFile(): boolean {
    return (this.mode & constants.S_IFMT) === constants.S_IFREG;
  }

  isSymbolicLink(): boolean {
    return (this.mode & constants.S_IFMT) === constants.S_IFLNK;
  }

  #field(offset: number): number {
    return this.#folder.packed[this.#at + offset] ?? 0;
  }
}
