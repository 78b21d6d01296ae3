// An index can name a file in `.git` or above the workspace, and can tell git to overlook a change. So a command's
// index is only listed. Git then makes the same changes to the person's own, and checks each name as it does.
import { existsSync, rmSync, statSync, utimesSync } from "node:fs";
import { place } from "./git-files.js";
import type { Plumbing } from "./plumbing.js";

/** Replaces the index that `git` reads, at `file`, with one made from `real`. Tells whether that lists anything else. */
export function rebuildIndex(file: string, real: string, git: Plumbing): boolean {
  const wanted = entriesBy(git);
  rmSync(file);
  if (existsSync(real)) place(real, file);
  const times = statSync(file, { throwIfNoEntry: false });
  const had = entriesBy(git);
  const notIn = (entries: typeof had) => (entry: [string, string]) => entries.get(entry[0]) !== entry[1];
  const removals = [...had]
    .filter(notIn(wanted))
    .map(([path, lines]) => `0 ${lines.split(" ")[1]}\t${path}\0`);
  const additions = [...wanted].filter(notIn(had)).map(([, lines]) => lines);
  if (removals.length + additions.length === 0) return false;
  git(["update-index", "-z", "--index-info"], [...removals, ...additions].join(""));
  // Git reads again each file that is as new as the index, and it has not looked at them now.
  if (times) utimesSync(file, times.atimeMs / 1000, times.mtimeMs / 1000);
  return true;
}

/** For each path, its lines: one, or one for each side of a conflict. */
function entriesBy(git: Plumbing): Map<string, string> {
  const entries = new Map<string, string>();
  for (const [line, path = ""] of git(["ls-files", "--stage", "-z"]).matchAll(/[^\t]*\t([^\0]*)\0/g))
    entries.set(path, (entries.get(path) ?? "") + line);
  return entries;
}
