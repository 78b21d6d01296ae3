// One git command's stand-in for `.git`: how it is made, and how what the command did there is read and checked.
import * as fs from "node:fs";
import { dirname, join } from "node:path";
import { sha256 } from "../../core/base/digest.js";
import { codeOf } from "../../core/base/errors.js";
import { withFile } from "../../core/base/held.js";
import { bytesOf, type RawPath, rawEntries, rawOf, statsOf } from "../../core/base/raw-paths.js";
import { configText, type GitSetting, UNFETCHED } from "../../core/resolve/git-settings.js";
import type { Content } from "../workspace/approved.js";
import { stampOf } from "../workspace/protection.js";
import { type IndexChange, indexChange } from "./index-file.js";
import { plumbingOf, settingsIn } from "./plumbing.js";
import { NEEDS_OWN_SHELL, NotTakenBack } from "./protocol.js";
import {
  differsInTracking,
  filesOf,
  HAS_OWN,
  isCopied,
  isState,
  withCommands,
  withoutCommands,
} from "./state.js";

/** The files whose earlier content is needed in order to merge. */
const MERGED = ["index", "packed-refs", "config"];

/** What git needs of a config in order to read an index and compare it with the files. None of it names a program. */
const FORMAT =
  /^(?:core\.(?:repositoryformatversion|filemode|ignorecase|symlinks|autocrlf|eol|precomposeunicode|trustctime|checkstat)|extensions\.(?:objectformat|refstorage)|index\.version)$/;

/** Lists the refs that make git show one object for another. It fails where a list of refs is damaged. */
const REPLACEMENTS = ["for-each-ref", "--format=%(refname) %(objectname)", "refs/replace"];

/** A repository as a transaction found it. */
export interface Base {
  /** Its top folder. */
  readonly top: string;
  /** The person's own settings that the sandbox has. */
  readonly carried: readonly GitSetting[];
  /** For each file that was copied: the real one's digest and size, and the stamp of the copy. */
  readonly files: readonly (readonly [name: RawPath, digest: string, size: number, stamp: string])[];
}

/** What a command did to its stand-in, checked. The new contents lie in the transaction's `staged` folder. */
export interface Plan {
  readonly written: readonly RawPath[];
  readonly gone: readonly RawPath[];
  readonly index?: IndexChange;
}

/** Makes a stand-in at `git`. `own` is the transaction's folder, which no sandbox can reach. */
export function makeStandIn({ top, carried }: Omit<Base, "files">, own: string, git: RawPath): Base {
  const real = rawOf(join(top, ".git"));
  put(`${git}/objects/info/alternates`, bytesOf(`${real}/objects\n`));
  for (const entry of rawEntries(real).filter(
    ({ name }) => !HAS_OWN.includes(name) && !name.endsWith(".lock"),
  )) {
    const [from, to] = [bytesOf(`${real}/${entry.name}`), bytesOf(`${git}/${entry.name}`)];
    if (entry.isSymbolicLink() || !isCopied(entry.name)) fs.symlinkSync(from, to);
    else if (entry.isDirectory()) fs.mkdirSync(to);
  }
  const files = filesOf(real, isCopied).flatMap((name) => {
    const [stats, content] = [statsOf(`${real}/${name}`), contentOf(`${real}/${name}`)];
    if (stats === undefined || content === undefined) return [];
    put(`${git}/${name}`, withCommands(name, content));
    // Git judges by the index's time which files it must read again. And no later write can have this time.
    fs.utimesSync(bytesOf(`${git}/${name}`), stats.atime, Math.floor(stats.mtimeMs - 1) / 1000);
    if (MERGED.includes(name)) put(rawOf(join(own, "base", name)), content);
    return [[name, sha256(content), content.length, copyStamp(`${git}/${name}`)] as const];
  });
  return { top, carried, files };
}

/** Reads a stand-in that the command may still be changing. It returns the plan, and the settings that were changed. */
export function stage(base: Base, own: string, git: RawPath): { plan: Plan; settings: [RawPath, Content][] } {
  const [real, staged] = [join(base.top, ".git"), join(own, "staged")];
  const before = new Map(base.files.map(([name, digest, , stamp]) => [name, { digest, stamp }]));
  const names = new Set(filesOf(git, () => true));
  if (!names.has("HEAD") || !statsOf(`${git}/refs`))
    throw new NotTakenBack("what it left in .git is damaged");
  fs.rmSync(staged, { recursive: true, force: true });
  const [written, settings]: [RawPath[], [RawPath, Content][]] = [[], []];
  for (const name of names) {
    const isListOfRefs = /^(?:HEAD$|packed-refs$|reftable\/|refs\/replace\/)/i.test(name);
    const isTouched = before.get(name)?.stamp !== copyStamp(`${git}/${name}`);
    if (!isTouched && !isListOfRefs) continue;
    const read = withFile(`${git}/${name}`, (fd) => fs.readFileSync(fd));
    const content = sha256(read) === before.get(name)?.digest ? read : withoutCommands(name, read);
    const isNew = sha256(content) !== before.get(name)?.digest;
    const at = name === "config" ? "new-config" : `staged/${name}`;
    if (isState(name) || name === "config") put(`${rawOf(own)}/${at}`, content);
    if (!isNew) continue;
    if (isState(name) || (name === "config" && isOnlyTracking(real, own))) written.push(name);
    else settings.push([`${rawOf(real)}/${name}`, { kind: "file", bytes: content, executable: false }]);
  }
  const gone = [...before.keys()].filter((name) => !names.has(name) && name !== "logs/HEAD");
  for (const name of gone.filter((name) => !isState(name)))
    settings.push([`${rawOf(real)}/${name}`, { kind: "absent" }]);
  const sparse = makeInert(base, staged);
  const changed = [...written, ...gone];
  if (changed.some((name) => /^(?:packed-refs$|reftable\/|refs\/replace\/)/i.test(name))) {
    const isSame = plumbingOf(staged)(REPLACEMENTS) === plumbingOf(real)(REPLACEMENTS);
    if (
      !isSame ||
      changed.some((name) => /^refs\/replace\//i.test(name) && !name.startsWith("refs/replace/"))
    )
      throw new NotTakenBack(`replacing an object ${NEEDS_OWN_SHELL}`);
  }
  if (written.some((name) => /^(?:packed-refs$|reftable\/|refs\/remotes\/)/i.test(name)))
    noteUnfetched(real, staged);
  const at = (index: string) => plumbingOf(staged, staged, index);
  const isFile = (name: RawPath) => name !== "index" && (isState(name) || written.includes(name));
  const index = changed.includes("index")
    ? indexChange(join(own, "base/index"), join(staged, "index"), at, sparse)
    : undefined;
  return { plan: { written: written.filter(isFile), gone: gone.filter(isFile), index }, settings };
}

/** Makes the staged files a repository that git can be asked about. Tells whether the real one is a sparse checkout. */
function makeInert({ top, carried }: Base, staged: string): boolean {
  const real = join(top, ".git");
  fs.mkdirSync(join(staged, "refs"), { recursive: true });
  for (const name of fs.readdirSync(real).filter((each) => /^(?:objects|sharedindex\.\w+)$/.test(each)))
    fs.symlinkSync(join(real, name), join(staged, name));
  const settings = [...carried, ...settingsIn(join(real, "config"), plumbingOf(real))];
  fs.writeFileSync(join(staged, "config"), configText(settings.filter(({ key }) => FORMAT.test(key))));
  return fs.existsSync(join(real, "info/sparse-checkout"));
}

/**
 * Records the remote branches that a command moved, so that the ask for a push does not treat those commits
 * as pushed.
 */
function noteUnfetched(real: string, staged: string): void {
  const commitsIn = (git: string) =>
    plumbingOf(git)(["for-each-ref", "--ignore-case", "--format=%(objectname)", "refs/remotes/**"]).split(
      "\n",
    );
  const known = new Set(commitsIn(real));
  const added = commitsIn(staged).filter((commit) => !known.has(commit));
  if (added.length === 0) return;
  fs.mkdirSync(dirname(join(real, UNFETCHED)), { recursive: true });
  fs.appendFileSync(join(real, UNFETCHED), `${added.join("\n")}\n`);
}

function isOnlyTracking(real: string, own: string): boolean {
  const [before = [], after = []] = ["base/config", "new-config"].map((name) =>
    settingsIn(join(own, name), plumbingOf(real)),
  );
  return differsInTracking(before, after);
}

function copyStamp(path: RawPath): string {
  const stats = statsOf(path);
  return stats ? `${stampOf(stats, false)}:${stats.mtimeMs}` : "";
}

/** What a file holds that no sandbox can reach, if it is there. */
export function contentOf(path: RawPath): Buffer | undefined {
  try {
    return fs.readFileSync(bytesOf(path));
  } catch (error) {
    if (["ENOENT", "ENOTDIR", "EISDIR"].includes(String(codeOf(error)))) return undefined;
    throw error;
  }
}

function put(path: RawPath, content: Buffer): void {
  fs.mkdirSync(bytesOf(dirname(path)), { recursive: true });
  fs.writeFileSync(bytesOf(path), content);
}
