// A repository's refs, index and unfinished operation, read from its files. Git is not started, and nothing is written.
import type { RawPath } from "../../core/base/raw-paths.js";
import { lstatOf, namesIn, readPlain } from "./disk.js";
import type { Entry, Listing } from "./entries.js";
import { entryOf } from "./files.js";
import type { Store } from "./store.js";

/** The largest index, or other file of git's, that is kept. */
export const LARGEST_GIT_FILE = 128 * 1024 * 1024;

const FILES =
  /^(?:index|sharedindex\.\w+|config|(?!FETCH_)[A-Z_]+_HEAD|MERGE_[A-Z]+|SQUASH_MSG|AUTO_MERGE|BISECT_[A-Z_]+)$/;
const FOLDERS = ["rebase-merge", "rebase-apply", "sequencer", "reftable"];

/** The list of stashes. */
export const STASH_LOG = "logs/refs/stash";

/** A git directory, and those of its submodules. */
export function gitDirectoriesIn(folder: RawPath): RawPath[] {
  if (!lstatOf(folder)?.isDirectory()) return [];
  if (lstatOf(`${folder}/HEAD`)) return [folder, ...gitDirectoriesIn(`${folder}/modules`)];
  return (namesIn(folder) ?? []).flatMap((name) => gitDirectoriesIn(`${folder}/${name}`));
}

/** Keeps the state of a git directory, and returns the id of its listing. */
export function keepGitState(store: Store, git: RawPath, since: number): string {
  const [known] = store.all<{ listing: string }>("select listing from folders where path = ?", `${git}/`);
  const listing = store.keepListing(gitStateOf(store, git, since, store.listing(known?.listing)));
  store.write("insert or replace into folders values (?, '', '', x'', 0, ?)", `${git}/`, listing);
  return listing;
}

/** The state of a git directory, by the paths within it. */
export function gitStateOf(store: Store, git: RawPath, since: number, last: Listing = new Map()): Listing {
  const state = new Map<RawPath, Entry>();
  // Loose refs first: git packs a ref before it removes the loose one.
  for (const name of ["HEAD", ...filesUnder(git, "refs")]) {
    const value = textAt(`${git}/${name}`)?.trim();
    if (value) state.set(name, { kind: "ref", value });
  }
  for (const [, value = "", name = ""] of textAt(`${git}/packed-refs`)?.matchAll(
    /^(\w+) (refs\/[^\n]+)$/gm,
  ) ?? []) {
    if (!state.has(name) && !name.includes("..")) state.set(name, { kind: "ref", value });
  }
  const names = (namesIn(git) ?? []).filter((name) => FILES.test(name));
  for (const name of [...names, STASH_LOG, ...FOLDERS.flatMap((folder) => filesUnder(git, folder))]) {
    const stats = lstatOf(`${git}/${name}`);
    const reading = { since, fileBytes: LARGEST_GIT_FILE, last: last.get(name) };
    if (stats?.isFile()) state.set(name, entryOf(store, `${git}/${name}`, stats, reading));
  }
  return state;
}

/** The text of one of git's files, with a character for each byte. */
export function textAt(path: RawPath): string | undefined {
  return readPlain(path, LARGEST_GIT_FILE)?.bytes.toString("latin1");
}

function filesUnder(git: RawPath, path: RawPath): RawPath[] {
  const stats = path.endsWith(".lock") ? undefined : lstatOf(`${git}/${path}`);
  if (!stats?.isDirectory()) return stats?.isFile() ? [path] : [];
  return (namesIn(`${git}/${path}`) ?? []).flatMap((name) => filesUnder(git, `${path}/${name}`));
}
