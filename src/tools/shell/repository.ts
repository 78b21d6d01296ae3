// Git writes its locks at the top of `.git`, and a new file there, such as `commondir`, can bring in other hooks. So
// the real folder stays read-only. A command gets a stand-in, and only plain files of known names are taken back.
import {
  chmodSync,
  constants,
  copyFileSync,
  existsSync,
  lstatSync,
  mkdirSync,
  readdirSync,
  renameSync,
  rmSync,
  statSync,
  symlinkSync,
  utimesSync,
  writeFileSync,
} from "node:fs";
import { dirname, join } from "node:path";
import type { StandIn } from "../program/confinement.js";

/** What says where a repository stands. None of it makes git run anything. */
const STATE =
  /^(?:HEAD|index|packed-refs|sharedindex\.\w+|(?:ORIG|MERGE|CHERRY_PICK|REVERT)_HEAD|AUTO_MERGE|(?:MERGE|SQUASH)_MSG|MERGE_MODE|(?:refs|logs|reftable)\/.*(?<!\.lock))$/s;
const STATE_FOLDERS = ["refs", "logs", "reftable"];
const OBJECT = /^objects\/(?:[\da-f]{2}\/[\da-f]{38,62}|pack\/pack-[\da-f]+\.(?:pack|idx|rev))$/;

/** The lists of steps that git has yet to take. One of them could be any command. */
const UNFINISHED = ["rebase-merge", "rebase-apply", "sequencer"];

/** A repository's `.git`, as one confined command has it. */
export class Repository {
  /** What to mount. */
  readonly standIns: readonly StandIn[];
  readonly #real: string;
  readonly #copy: string;
  /** For each file of its state, what the real one and the copy were at the start. */
  readonly #before = new Map<string, { readonly real?: string; readonly copy?: string }>();

  /** Makes the stand-in at `copy`. The sandbox sees the real folder, read-only, at `seenAt`. */
  constructor(real: string, copy: string, seenAt: string) {
    this.#real = real;
    this.#copy = copy;
    this.standIns = [
      { from: real, at: seenAt, writable: false },
      { from: copy, at: real, writable: true },
    ];
    for (const folder of ["objects/info", "refs"]) mkdirSync(join(copy, folder), { recursive: true });
    writeFileSync(join(copy, "objects/info/alternates"), `${seenAt}/objects\n`);
    for (const name of readdirSync(real)) {
      const own =
        STATE.test(name) || [...STATE_FOLDERS, "objects", "COMMIT_EDITMSG", "FETCH_HEAD"].includes(name);
      if (!own && !name.endsWith(".lock")) symlinkSync(`${seenAt}/${name}`, join(copy, name));
    }
    for (const name of stateIn(real)) {
      const stamp = stampOf(join(real, name));
      place(join(real, name), join(copy, name));
      this.#before.set(name, { real: stamp, copy: stampOf(join(copy, name)) });
    }
  }

  /** Takes back what the command did, now that it has ended. It gives a sentence for each thing that it left out. */
  takeBack(): string[] {
    const [real, copy] = [this.#real, this.#copy];
    const after = stateIn(copy);
    const kept = new Set(after);
    if (!kept.has("HEAD")) return [`it damaged ${real}, which is left as it was`];
    const changed = after.filter((name) => stampOf(join(copy, name)) !== this.#before.get(name)?.copy);
    const gone = [...this.#before.keys()].filter((name) => !kept.has(name) && name !== "logs/HEAD");
    // A pack's index goes last, since git takes that for the sign of a whole pack.
    const objects = filesIn(copy, "objects").filter(
      (name) => OBJECT.test(name) && !existsSync(join(real, name)),
    );
    for (const name of objects.sort((a, b) => Number(a.endsWith(".idx")) - Number(b.endsWith(".idx")))) {
      place(join(copy, name), join(real, `${name}.${process.pid}`));
      renameSync(join(real, `${name}.${process.pid}`), join(real, name));
    }
    // Even `git status` rewrites the index, so by itself that is not worth a word.
    const quiet = gone.length === 0 && objects.length === 0 && changed.every((name) => name === "index");
    const clashed = !this.#replace(changed, gone) && !quiet;
    const unfinished = UNFINISHED.some((name) =>
      lstatSync(join(copy, name), { throwIfNoEntry: false })?.isDirectory(),
    );
    return [
      ...(clashed
        ? [`something else changed ${real} meanwhile, so its branches and index are left as they were`]
        : []),
      ...(unfinished
        ? ["an unfinished rebase or series of picks cannot be continued: check the branch out again"]
        : []),
    ];
  }

  /** All or nothing, under git's own locks, and only if nobody else has touched any of these files. */
  #replace(changed: readonly string[], gone: readonly string[]): boolean {
    const locks = new Set<string>();
    const lockOf = (name: string) => join(this.#real, `${name}.lock`);
    try {
      for (const name of [...changed, ...gone]) {
        place(join(this.#copy, changed.includes(name) ? name : "HEAD"), lockOf(name));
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

function stateIn(git: string): string[] {
  const top = readdirSync(git, { withFileTypes: true }).flatMap((entry) =>
    entry.isFile() ? [entry.name] : [],
  );
  return [...top, ...STATE_FOLDERS.flatMap((folder) => filesIn(git, folder))].filter((name) =>
    STATE.test(name),
  );
}

/** The plain files under a folder. No link is followed. */
function filesIn(git: string, folder: string): string[] {
  if (!lstatSync(join(git, folder), { throwIfNoEntry: false })?.isDirectory()) return [];
  return readdirSync(join(git, folder), { withFileTypes: true }).flatMap((entry) =>
    entry.isFile() ? [`${folder}/${entry.name}`] : filesIn(git, `${folder}/${entry.name}`),
  );
}

/** Copies a file to where there is none, with its time: git judges by the index's which files it must read again. */
function place(from: string, to: string): void {
  mkdirSync(dirname(to), { recursive: true });
  copyFileSync(from, to, constants.COPYFILE_EXCL);
  const { atimeMs, mtimeMs, mode } = statSync(from);
  chmodSync(to, (mode & 0o666) | 0o400);
  utimesSync(to, atimeMs / 1000, mtimeMs / 1000);
}

function stampOf(path: string): string | undefined {
  const stats = lstatSync(path, { bigint: true, throwIfNoEntry: false });
  return stats && `${stats.ino}:${stats.size}:${stats.ctimeNs}`;
}
