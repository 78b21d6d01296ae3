// Git writes its locks at the top of `.git`, and a new file there, such as `commondir`, can bring in other hooks. So
// the real folder stays read-only. A command gets a stand-in, and only plain files of known names are taken back.
import {
  existsSync,
  lstatSync,
  mkdirSync,
  readdirSync,
  renameSync,
  rmSync,
  symlinkSync,
  writeFileSync,
} from "node:fs";
import { dirname, join } from "node:path";
import type { StandIn } from "../program/confinement.js";
import { filesIn, place, stampOf } from "./git-files.js";
import { rebuildIndex } from "./git-index.js";
import { takeObjects } from "./git-objects.js";
import { plumbingOf } from "./plumbing.js";

/** What says where a repository stands. None of it makes git run anything. */
const STATE =
  /^(?:(?:logs\/)?HEAD|index|packed-refs|(?:ORIG|MERGE|CHERRY_PICK|REVERT)_HEAD|AUTO_MERGE|(?:MERGE|SQUASH)_MSG|MERGE_MODE|(?:logs\/)?refs\/.*(?<!\.lock)|reftable\/[^/]+\.(?:list|ref|log))$/s;
const STATE_FOLDERS = ["refs", "logs", "reftable"];
const NOT_SHARED = [...STATE_FOLDERS, "objects", "COMMIT_EDITMSG", "FETCH_HEAD"];

/** The lists of steps that git has yet to take. One of them could be any command. */
const UNFINISHED = ["rebase-merge", "rebase-apply", "sequencer"];

/** Lists the refs that make git show one object for another. It fails where `HEAD` or a list of refs is damaged. */
const REPLACEMENTS = ["for-each-ref", "--format=%(refname) %(objectname)", "refs/replace"];

/** What came of a command's work in a repository. */
export interface TakenBack {
  /** The real `.git`, if anything was written there. */
  readonly changed: readonly string[];
  /** A sentence for each thing that was left out. */
  readonly notes: readonly string[];
}

/** A repository's `.git`, as one confined command has it. */
export class Repository {
  /** What to mount. */
  readonly standIns: readonly StandIn[];
  readonly #real: string;
  /** The command's to write. */
  readonly #copy: string;
  /** The copy's state beside the real config, which is safe to ask git about. */
  readonly #staged: string;
  readonly #empty: string;
  /** For each file of its state, what the real one and the copy were at the start. */
  readonly #before = new Map<string, { readonly real?: string; readonly copy?: string }>();

  /** Makes the stand-in under `scratch`. The sandbox sees the real folder, read-only, at `seenAt`. */
  constructor(real: string, scratch: string, seenAt: string) {
    const copy = join(scratch, "copy");
    this.#real = real;
    this.#copy = copy;
    this.#staged = join(scratch, "staged");
    this.#empty = join(scratch, "empty");
    this.standIns = [
      { from: real, at: seenAt, writable: false },
      { from: copy, at: real, writable: true },
    ];
    for (const folder of ["copy/objects/info", "copy/refs", "staged/refs", "empty"])
      mkdirSync(join(scratch, folder), { recursive: true });
    writeFileSync(join(copy, "objects/info/alternates"), `${seenAt}/objects\n`);
    for (const name of sharedIn(real)) symlinkSync(`${seenAt}/${name}`, join(copy, name));
    for (const name of stateIn(real)) {
      const stamp = stampOf(join(real, name));
      place(join(real, name), join(copy, name));
      this.#before.set(name, { real: stamp, copy: stampOf(join(copy, name)) });
    }
  }

  /** Takes back what the command did, now that it has ended. */
  async takeBack(): Promise<TakenBack> {
    try {
      return await this.#takeBack();
    } catch {
      const note = `what it did in ${this.#real} was damaged or unsafe, so the branches and index are left as they were`;
      return { changed: [this.#real], notes: [note] };
    }
  }

  async #takeBack(): Promise<TakenBack> {
    const [real, copy] = [this.#real, this.#copy];
    const kept = new Set(stateIn(copy));
    const touched = [...kept].filter((name) => stampOf(join(copy, name)) !== this.#before.get(name)?.copy);
    const gone = [...this.#before.keys()].filter((name) => !kept.has(name) && name !== "logs/HEAD");
    const added = await takeObjects(copy, real, plumbingOf(real, this.#empty));
    const changed = touched.length + gone.length > 0 ? this.#stage(kept, touched) : [];
    const notes = [];
    if (!this.#replace(changed, gone))
      notes.push(`something else changed ${real} meanwhile, so its branches and index are left as they were`);
    if (UNFINISHED.some((name) => lstatSync(join(copy, name), { throwIfNoEntry: false })?.isDirectory()))
      notes.push("an unfinished rebase or series of picks cannot be continued: check the branch out again");
    return { changed: added || changed.length + gone.length > 0 ? [real] : [], notes };
  }

  /** Has git check the command's state, and gives the files of it that are to replace the real ones. */
  #stage(kept: ReadonlySet<string>, touched: readonly string[]): readonly string[] {
    const [real, staged] = [this.#real, this.#staged];
    for (const name of [...sharedIn(real), "objects"]) symlinkSync(join(real, name), join(staged, name));
    for (const name of kept) place(join(this.#copy, name), join(staged, name));
    const git = plumbingOf(staged, this.#empty);
    if (git(REPLACEMENTS) !== plumbingOf(real, this.#empty)(REPLACEMENTS))
      throw new Error("it replaced an object");
    return touched.filter(
      (name) => name !== "index" || rebuildIndex(join(staged, name), join(real, name), git),
    );
  }

  /** All or nothing, under git's own locks, and only if nobody else has touched any of these files. */
  #replace(changed: readonly string[], gone: readonly string[]): boolean {
    const locks = new Set<string>();
    const lockOf = (name: string) => join(this.#real, `${name}.lock`);
    try {
      for (const name of [...changed, ...gone]) {
        place(join(this.#staged, changed.includes(name) ? name : "HEAD"), lockOf(name));
        locks.add(name);
        if (stampOf(join(this.#real, name)) !== this.#before.get(name)?.real) return false;
      }
      for (const name of changed) {
        renameSync(lockOf(name), join(this.#real, name));
        locks.delete(name);
      }
      for (const name of gone) rmSync(join(this.#real, name));
      return true;
    } catch {
      return false;
    } finally {
      for (const name of locks) rmSync(lockOf(name), { force: true });
    }
  }
}

/** What a stand-in has of the real folder by a link. */
function sharedIn(real: string): string[] {
  return readdirSync(real).filter(
    (name) => !STATE.test(name) && !NOT_SHARED.includes(name) && !name.endsWith(".lock"),
  );
}

function stateIn(git: string): string[] {
  const top = readdirSync(git, { withFileTypes: true }).flatMap((entry) =>
    entry.isFile() ? [entry.name] : [],
  );
  const makesRepository = (name: string) =>
    name.endsWith("/HEAD") &&
    ["objects", "commondir"].some((beside) => existsSync(join(git, dirname(name), beside)));
  return [...top, ...STATE_FOLDERS.flatMap((folder) => filesIn(git, folder))].filter(
    (name) => STATE.test(name) && !makesRepository(name),
  );
}
