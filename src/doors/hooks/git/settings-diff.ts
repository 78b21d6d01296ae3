// A checkout outside the sandbox cannot be tried first. So its ask shows how the settings files in the commits that it
// names differ from those in the work tree.
import { createHash } from "node:crypto";
import { readFileSync, readlinkSync } from "node:fs";
import { join } from "node:path";
import { rawOf, statsOf } from "../../../core/base/raw-paths.js";
import { classOf, folded } from "../../../core/gate/protected.js";
import { mayBeGuarded } from "../../../core/gate/settings-names.js";
import type { GitCommand } from "../../../core/gate/unconfined.js";
import { withObeyed } from "../../../core/resolve/obeyed.js";
import { agentsIn } from "../../../core/resolve/surroundings.js";
import { diffLines } from "../../../platform/diff.js";
import { checkoutName } from "./checkouts.js";
import type { Repository } from "./repositories.js";

const MOST_OPERANDS = 20;
const MOST_FILES = 100;
const MOST_LINES = 200;
const LARGEST_SHOWN = 2 ** 20;

/** Where a command takes files from: all of a commit or of the index, or only what it changed `since` another commit. */
interface Source {
  readonly name: string;
  /** Undefined for the index. */
  readonly commit?: string;
  readonly since?: string;
}

/** Returns the diff of each settings file that a line's checkouts may change, with a title for each. */
export function settingsDiff(
  repository: Repository,
  workspace: readonly string[],
): { titles: string[]; lines: string[] } {
  const { commands, settings, top, read } = repository;
  const surroundingsAt = withObeyed({ workspace, named: [], agentsIn });
  const isSettings = (path: string) =>
    classOf(join(top, path), surroundingsAt(join(top, path))) !== "ordinary";
  const diffs = new Map<string, string[]>();
  for (const command of commands) {
    const name = checkoutName(command.name, settings);
    for (const source of name === undefined ? [] : sourcesOf(read, { ...command, name })) {
      for (const [path, blob] of filesIn(read, source, isSettings)) {
        const title = `${path}, as in ${source.name}`;
        if (isSame(repository, path, blob)) continue;
        diffs.set(title, diffs.size < MOST_FILES ? diffOf(repository, path, blob) : []);
      }
    }
  }
  return {
    titles: [...diffs.keys()],
    lines: [...diffs].flatMap(([title, lines]) => [`${title}:`, ...lines]),
  };
}

function sourcesOf(read: Repository["read"], { name, args }: GitCommand): Source[] {
  const first = (words: readonly string[]) => {
    try {
      return read(words)[0];
    } catch {
      // There is no such commit.
      return undefined;
    }
  };
  const commitOf = (word: string) =>
    first(["rev-parse", "-q", "--verify", "--end-of-options", `${word}^{commit}`]);
  // Git takes a branch that only a remote has for one of its own.
  const named = (word: string): Source[] => {
    const commit =
      commitOf(word) ?? first(["for-each-ref", "--format=%(objectname)", `refs/remotes/*/${word}`]);
    return commit === undefined ? [] : [{ name: word, commit }];
  };
  const operands = args
    .slice(0, args.includes("--") ? args.indexOf("--") : undefined)
    .map((arg) => (arg === "-" ? "@{-1}" : arg.replace(/^--(?:source|onto)=/, "")))
    .filter((arg) => !arg.startsWith("-"))
    .slice(0, MOST_OPERANDS);
  const head = named("HEAD");

  if (name === "stash") {
    if (!operands.some((word) => /^(?:pop|apply|branch)$/.test(word))) return head;
    const given = operands.slice(operands[0] === "branch" ? 2 : 1)[0] ?? "0";
    const stash = /^\d+$/.test(given) ? `stash@{${given}}` : given;
    // Its third parent holds the untracked files.
    return [
      ...named(stash).map((source) => ({ ...source, since: `${source.commit}^` })),
      ...named(`${stash}^3`),
    ];
  }
  if (name === "cherry-pick" || name === "revert") {
    return operands.flatMap((word) => {
      const [from, to] = word.includes("..") ? word.split(/\.{2,}/) : [`${word}^`, word];
      const [before, after] = name === "revert" ? [to, from] : [from, to];
      return named(after || "HEAD").map((source) => ({ ...source, since: commitOf(before || "HEAD") }));
    });
  }
  if (name === "merge" || name === "rebase" || name === "pull") {
    const words = name === "pull" ? operands.slice(1).map((word) => `${operands[0]}/${word}`) : operands;
    const found = words.flatMap(named);
    return (found.length > 0 ? found : named("@{upstream}")).map((source) => ({
      ...source,
      since: first(["merge-base", "HEAD", source.commit ?? ""]),
    }));
  }
  if (name === "am" || name === "apply") return [];
  const found = operands.flatMap(named);
  return found.length > 0 ? found : [...head, { name: "the index" }];
}

/** Lists a source's settings files with their blobs. One that it would remove has none. */
function filesIn(
  read: Repository["read"],
  { commit, since }: Source,
  isSettings: (path: string) => boolean,
): [string, string | undefined][] {
  const listing =
    commit === undefined ? read(["ls-files", "-z", "--stage"]) : read(["ls-tree", "-z", "-r", commit]);
  const entries = listing.filter((line) => !line.startsWith("160000 "));
  const blobs = new Map(
    entries.map((line) => [line.slice(line.indexOf("\t") + 1), /\b[\da-f]{40,}/.exec(line)?.[0]]),
  );
  const [base] = since === undefined ? read(["rev-list", "--ignore-missing", "-1", "HEAD", "--"]) : [since];
  const names = ["-z", "-r", "--name-only", "--no-renames", "--ignore-submodules"];
  const changed =
    base === undefined
      ? []
      : read(
          commit === undefined
            ? ["diff-index", "--cached", ...names, base]
            : ["diff-tree", ...names, base, commit],
        );
  // An agent can commit a settings file that is not in the work tree.
  const guarded =
    since === undefined ? [...blobs.keys()].filter((path) => folded(path).split("/").some(mayBeGuarded)) : [];
  return [...new Set([...changed, ...guarded])].filter(isSettings).map((path) => [path, blobs.get(path)]);
}

function isSame({ top }: Repository, path: string, blob: string | undefined): boolean {
  const present = contentAt(join(top, path));
  if (present === undefined || blob === undefined) return present === blob;
  const hash = createHash(blob.length === 40 ? "sha1" : "sha256");
  return hash.update(`blob ${present.length}\0`).update(present).digest("hex") === blob;
}

function diffOf({ top, read }: Repository, path: string, blob: string | undefined): string[] {
  const before = contentAt(join(top, path)) ?? Buffer.alloc(0);
  const size = blob === undefined ? 0 : Number(read(["cat-file", "-s", blob])[0]);
  if (Math.max(size, before.length) > LARGEST_SHOWN) return ["(too large to show)"];
  const after = blob === undefined ? [] : read(["cat-file", "blob", blob]);
  const plain = (lines: readonly string[]) =>
    lines
      .filter((line) => line !== "")
      .map((line) => `${line}\n`)
      .join("");
  const lines = diffLines(plain(before.toString().split("\n")), plain(after));
  const more = lines.length - MOST_LINES;
  return more > 0 ? [...lines.slice(0, MOST_LINES), `(and ${more} more lines)`] : [...lines];
}

function contentAt(path: string): Buffer | undefined {
  const stats = statsOf(rawOf(path));
  if (stats?.isSymbolicLink()) return readlinkSync(path, "buffer");
  return stats?.isFile() ? readFileSync(path) : undefined;
}
