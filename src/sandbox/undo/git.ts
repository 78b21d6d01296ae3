// Git's low-level commands, each in an empty git directory of our own. So git reads no config, hook or attribute
// from the workspace, and writes nothing there.
import { spawnSync } from "node:child_process";
import { mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { sha256 } from "../../core/base/digest.js";
import { type RawPath, textOf } from "../../core/base/raw-paths.js";
import { SYSTEM_PATH } from "../../core/installation.js";
import { LARGEST_GIT_FILE, textAt } from "./git-state.js";

const PATH = SYSTEM_PATH.join(":");
const PATIENCE = 20_000;
const SHA256_DIGITS = 64;

/** A path's lines in an index, as `update-index --index-info` takes them. A conflict has several. */
export type IndexEntries = Map<RawPath, string>;

/** Runs one command. It returns undefined if git fails, or is not installed. */
type Git = (words: readonly string[], input?: string | Buffer) => Buffer | undefined;

/** The entries of an index, if git can read it. */
export function indexEntries(home: string, index: Buffer): IndexEntries | undefined {
  const listed = withIndex(home, index, (git) => git(["ls-files", "--stage", "-z"]));
  if (listed === undefined) return undefined;
  const entries: IndexEntries = new Map();
  for (const line of listed.toString("latin1").split("\0").slice(0, -1)) {
    const path = line.slice(line.indexOf("\t") + 1);
    entries.set(path, `${entries.get(path) ?? ""}${line}\0`);
  }
  return entries;
}

/** An index with the entries of some paths replaced. An empty one removes its path. */
export function indexWith(home: string, index: Buffer, entries: IndexEntries): Buffer | undefined {
  const none = "0".repeat(digitsOf(index));
  const lines =
    [...entries.keys()].map((path) => `0 ${none}\t${path}\0`).join("") + [...entries.values()].join("");
  return withIndex(home, index, (git, folder) =>
    git(["update-index", "-z", "--index-info"], lines) ? readFileSync(join(folder, "index")) : undefined,
  );
}

/** Builds a pack of the objects reachable from `lost` and not from `kept`. Undefined if there are none. */
export function packOf(home: string, repository: RawPath, lost: readonly string[], kept: readonly string[]) {
  const pack = withObjects(home, repository, lost, (git) => {
    const [wanted, held] = [existing(git, lost), existing(git, kept)];
    return git(["pack-objects", "--revs", "--stdout", "-q", "--window=0"], linesOf(wanted, held));
  });
  return pack && pack.readUInt32BE(8) > 0 ? pack : undefined;
}

/** Whether a repository has all that `tips` lead to, if `packs` were added. Undefined if there is no git to ask. */
export function isConnected(
  home: string,
  repository: RawPath,
  { tips, kept, packs }: { tips: readonly string[]; kept: readonly string[]; packs: readonly Buffer[] },
): boolean | undefined {
  return withObjects(home, repository, tips, (git) => {
    if (git(["version"]) === undefined) return undefined;
    for (const pack of packs) git(["index-pack", "--stdin"], pack);
    return (
      git(["rev-list", "--objects", "--quiet", "--stdin"], linesOf(tips, existing(git, kept))) !== undefined
    );
  });
}

/** A pack's name, and the index that git needs beside it. `id` is that of any object in its repository. */
export function indexOfPack(
  home: string,
  pack: Buffer,
  id: string,
): { name: string; index: Buffer } | undefined {
  return withGit(home, id.length, (git, folder) => {
    const sum = git(["index-pack", "--stdin"], pack)?.toString().trim().split("\t")[1];
    const name = `objects/pack/pack-${sum}`;
    return sum === undefined ? undefined : { name, index: readFileSync(join(folder, `${name}.idx`)) };
  });
}

function linesOf(tips: readonly string[], without: readonly string[]): string {
  return [...tips, ...without.map((id) => `^${id}`)].map((line) => `${line}\n`).join("");
}

function existing(git: Git, ids: readonly string[]): string[] {
  const checked = git(["cat-file", "--batch-check=%(objectname)"], linesOf(ids, []))?.toString() ?? "";
  return checked.match(/^[0-9a-f]+$/gm) ?? [];
}

/**
 * Returns the length of an index's object ids. An index does not name its hash, but ends with that hash of
 * the rest.
 */
function digitsOf(index: Buffer): number {
  return sha256(index.subarray(0, -32)) === index.subarray(-32).toString("hex") ? SHA256_DIGITS : 40;
}

function withIndex<T>(home: string, index: Buffer, work: (git: Git, folder: string) => T): T {
  return withGit(home, digitsOf(index), (git, folder) => {
    writeFileSync(join(folder, "index"), index);
    return work(git, folder);
  });
}

function withObjects<T>(
  home: string,
  repository: RawPath,
  [id = ""]: readonly string[],
  work: (git: Git) => T,
): T {
  return withGit(home, id.length, (git, folder) => {
    writeFileSync(join(folder, "objects/info/alternates"), `${textOf(repository)}/objects\n`);
    const shallow = textAt(`${repository}/shallow`);
    if (shallow) writeFileSync(join(folder, "shallow"), shallow);
    return work(git);
  });
}

function withGit<T>(home: string, digits: number, work: (git: Git, folder: string) => T): T {
  const folder = mkdtempSync(join(home, "undo-git-"));
  try {
    for (const inner of ["objects/info", "objects/pack", "refs"])
      mkdirSync(join(folder, inner), { recursive: true });
    writeFileSync(join(folder, "HEAD"), "ref: refs/heads/none\n");
    const format = "[core]\nrepositoryformatversion = 1\n[extensions]\nobjectformat = sha256\n";
    writeFileSync(join(folder, "config"), digits === SHA256_DIGITS ? format : "");
    const env = { PATH, GIT_DIR: folder, GIT_CONFIG_NOSYSTEM: "1", GIT_ALLOW_PROTOCOL: "none" };
    return work((words, given = "") => {
      const input = typeof given === "string" ? Buffer.from(given, "latin1") : given;
      const options = { cwd: folder, env, input, maxBuffer: LARGEST_GIT_FILE, timeout: PATIENCE };
      const { status, stdout } = spawnSync("git", words, options);
      return status === 0 ? stdout : undefined;
    }, folder);
  } finally {
    rmSync(folder, { recursive: true, force: true });
  }
}
