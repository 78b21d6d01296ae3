// An index can name a file in `.git` or above the workspace, and can tell git to overlook a change. So a command's
// index is only listed. Git then makes the same changes to the person's own, and checks each name as it does.
import { existsSync, readFileSync } from "node:fs";
import { isGenerated } from "../../core/gate/protected.js";
import type { Plumbing } from "./plumbing.js";
import { NEEDS_OWN_SHELL, NotTakenBack } from "./protocol.js";

const INTENT_TO_ADD = 0x20000000;

/** What an index says of one path. */
interface Entry {
  /** One line, or one for each side of a conflict, as `update-index --index-info` takes them. */
  readonly lines: string;
  readonly assumed: boolean;
  readonly skipped: boolean;
  readonly intended: boolean;
}

/** What a command made of an index. */
export interface IndexChange {
  readonly paths: readonly (readonly [path: string, before: Entry | null, after: Entry | null])[];
  /** The lines that make git remember the conflicts which are resolved, as `checkout -m` needs. */
  readonly resolved: string;
}

/** Compares two index files. `at` gives git with one of them as its index. `sparse`: whether git itself leaves files out. */
export function indexChange(
  before: string,
  after: string,
  at: (index: string) => Plumbing,
  sparse: boolean,
): IndexChange {
  const [had, has] = [entriesIn(before, at(before)), entriesIn(after, at(after))];
  const change: [string, Entry | null, Entry | null][] = [];
  for (const [path, old] of had) if (!has.has(path)) change.push([path, old, null]);
  for (const [path, now] of has) {
    const old = had.get(path) ?? null;
    const isSame = old?.lines === now.lines && old.assumed === now.assumed && old.skipped === now.skipped;
    if (isSame && old.intended === now.intended) continue;
    if ((now.assumed && !old?.assumed) || (now.skipped && !old?.skipped && !sparse))
      throw new NotTakenBack(`telling git to overlook a file ${NEEDS_OWN_SHELL}`);
    // Git would look for a repository there, and the sandbox does not watch such folders.
    if (
      /(?:^|\0)160000 /.test(now.lines) &&
      !old?.lines.startsWith("160000 ") &&
      path.split("/").some(isGenerated)
    )
      throw new NotTakenBack(`adding a submodule to a folder of dependencies ${NEEDS_OWN_SHELL}`);
    change.push([path, old, now]);
  }
  const conflicts = byPath(at(after)(["ls-files", "--resolve-undo", "-z"]));
  const resolved = [...conflicts].map(([path, sides]) => {
    const removal = removalOf(path, sides);
    return removal + sides + removal + (has.get(path)?.lines ?? "");
  });
  return { paths: change, resolved: resolved.join("") };
}

/** Makes the same change to the index that `git` has, and has git look at the files, as the command's own git did. */
export function changeIndex({ paths: change, resolved }: IndexChange, git: Plumbing): void {
  const removals = change.flatMap(([path, old]) => (old ? [removalOf(path, old.lines)] : []));
  const additions = change.flatMap(([, , now]) => (now && !now.intended ? [now.lines] : []));
  const pathsThat = (flag: Exclude<keyof Entry, "lines">) =>
    change.flatMap(([path, , now]) => (now?.[flag] ? [`${path}\0`] : [])).join("");
  const steps = [
    [["update-index", "-z", "--index-info"], [...removals, ...additions].join("")],
    [["update-index", "--clear-resolve-undo"], undefined],
    [["update-index", "-z", "--index-info"], resolved],
    [["update-index", "--assume-unchanged", "-z", "--stdin"], pathsThat("assumed")],
    [["update-index", "--skip-worktree", "-z", "--stdin"], pathsThat("skipped")],
  ] as const;
  for (const [words, input] of steps) if (input !== "") git(words, input);
  git(["update-index", "-q", "--unmerged", "--ignore-missing", "--ignore-submodules", "--refresh"]);
  try {
    const intended = pathsThat("intended");
    if (intended !== "") git(["add", "-Nf", "--pathspec-from-file=-", "--pathspec-file-nul"], intended);
  } catch {
    // One of those files is not there, so there is nothing to add later.
  }
}

function removalOf(path: string, lines: string): string {
  return `0 ${lines.split(" ")[1]}\t${path}\0`;
}

function byPath(listed: string): Map<string, string> {
  const lines = new Map<string, string>();
  for (const [line, path = ""] of listed.matchAll(/[^\t]*\t([^\0]*)\0/g))
    lines.set(path, (lines.get(path) ?? "") + line);
  return lines;
}

function entriesIn(file: string, git: Plumbing): Map<string, Entry> {
  const entries = new Map<string, Entry>();
  if (!existsSync(file)) return entries;
  // Only the longer listing shows `add -N`, and the format's second version cannot hold that.
  const detail = readFileSync(file)[7] === 2 ? [] : ["--debug"];
  const listed = git(["ls-files", "--stage", "-v", "-z", ...detail]);
  const pattern = /(\S) (\d+ \w+ \d\t([^\0]*)\0)(?:(?: {2}.*\n){4} {2}size: \d+\tflags: (\w+)\n)?/g;
  for (const [, tag = "", line = "", path = "", flags = "0"] of listed.matchAll(pattern)) {
    entries.set(path, {
      lines: (entries.get(path)?.lines ?? "") + line,
      assumed: tag === tag.toLowerCase(),
      skipped: tag.toUpperCase() === "S",
      intended: (Number.parseInt(flags, 16) & INTENT_TO_ADD) !== 0,
    });
  }
  return entries;
}
