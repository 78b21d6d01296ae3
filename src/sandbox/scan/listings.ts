// Folders' lists of names. Reading one takes ten times as long as checking that it has not changed.
import { closeSync, constants, type Dirent, fstatSync, openSync, type Stats, statfsSync } from "node:fs";
import { bytesOf, type RawPath, rawEntries } from "../../core/base/raw-paths.js";
import { lstatOf } from "../undo/disk.js";
import { isSettled } from "../undo/files.js";
import { isPlainFile } from "../workspace/protection.js";

/** The type that `statfs` gives tmpfs. */
export const TMPFS = 0x01021994;

/**
 * The file systems that stamp a folder, with a time that no program can set, whenever its names change: ext4, XFS,
 * Btrfs, ZFS, F2FS, tmpfs and overlayfs. On any other, a folder is read each time.
 */
const KEEP_TIME = [0xef53, 0x58465342, 0x9123683e, 0x2fc12fc1, 0xf2f52010, TMPFS, 0x794c7630];

/** A folder's entries. */
export interface FolderListing {
  /** All their names, joined by slashes. */
  readonly names: string;
  /** All but the regular files that are ordinary by their names. */
  readonly notable: readonly Dirent[];
  /** The folder's own inode. */
  readonly ino: number | undefined;
}

type Kept = FolderListing & Pick<Stats, "dev" | "ctimeMs">;

/** Lists folders, and reads each again only once it has changed. */
export class Listings {
  readonly #kept = new Map<RawPath, Kept>();
  readonly #keepsTime = new Map<number, boolean>();

  /** Returns what a folder holds now. It throws as `readdir` does. */
  of(folder: RawPath): FolderListing {
    if (process.platform !== "linux") return listingOf(rawEntries(folder), lstatOf(folder)?.ino);
    const kept = this.#kept.get(folder);
    const now = kept && lstatOf(folder);
    const isSame = now && now.ctimeMs === kept.ctimeMs && now.ino === kept.ino && now.dev === kept.dev;
    return isSame ? kept : this.#read(folder);
  }

  /** The stamp and the names come through one descriptor, since a running command could swap the folder between them. */
  #read(folder: RawPath): FolderListing {
    const fd = openSync(bytesOf(folder), constants.O_RDONLY | constants.O_DIRECTORY);
    try {
      const [since, stats, open] = [Date.now(), fstatSync(fd), `/proc/self/fd/${fd}`];
      const { dev, ino, ctimeMs } = stats;
      const listing = listingOf(rawEntries(open), ino);
      if (!this.#keepsTime.has(dev)) this.#keepsTime.set(dev, KEEP_TIME.includes(statfsSync(open).type));
      if (this.#keepsTime.get(dev) && isSettled(stats, since))
        this.#kept.set(folder, { ...listing, dev, ctimeMs });
      return listing;
    } finally {
      closeSync(fd);
    }
  }
}

/** Lists a folder in which any name may be guarded, so that every entry is notable. */
export function wholeListing(folder: RawPath): FolderListing {
  const entries = rawEntries(folder);
  return { ...listingOf(entries, lstatOf(folder)?.ino), notable: entries };
}

function listingOf(entries: readonly Dirent[], ino: number | undefined): FolderListing {
  const names = entries.map(({ name }) => name).join("/");
  return { names, notable: entries.filter((entry) => !isPlainFile(entry)), ino };
}
