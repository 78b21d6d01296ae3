// Settings files are read-only in the sandbox, and git goes on when it cannot write a file. So a command that may
// change the work tree is first tried on a copy, to see whether it would touch one.
import * as fs from "node:fs";
import { join, relative, resolve } from "node:path";
import { bytesOf, type RawPath, rawOf, statsOf, textOf } from "../../../core/base/raw-paths.js";
import { classOf, isWithin } from "../../../core/gate/protected.js";
import { mayBeGuarded } from "../../../core/gate/settings-names.js";
import { surroundingsOf } from "../../workspace/protection.js";
import { COPY, type Setup } from "../protocol.js";
import type { GitCommand } from "./command.js";
import { type Original, WorkTreeCopy } from "./copy.js";
import { askGit, type Place } from "./run.js";

/** A command, with the repository that it is for. `real` has git use the stand-in with the real work tree. */
export interface Job {
  readonly command: GitCommand;
  readonly setup: Setup;
  readonly top: string;
  /** The transaction's folder, and the stand-in in it. */
  readonly folder: string;
  readonly standIn: string;
  readonly real: Place;
}

/** The result of a command on a copy. */
export interface Tried {
  readonly status: number;
  readonly stdout: Buffer;
  readonly stderr: Buffer;
  readonly copy: WorkTreeCopy;
  /** What it changed: the paths that are guarded, and the others. */
  readonly settings: readonly RawPath[];
  readonly files: readonly RawPath[];
  /** Whether it touched a guarded path at any step, even if it put that back. */
  readonly touches: boolean;
}

/** Runs a command for real on a copy, unless a rehearsal shows that it can run on the real work tree. */
export function triedOnCopy(job: Job, rehearses: boolean): Tried | undefined {
  const original = originalOf(job);
  if (rehearses) {
    const quick = tryOut(job, original, "quick");
    // The quick one lacks most files, and may have failed for that.
    const touches = quick.touches || (quick.status !== 0 && tryOut(job, original, "whole").touches);
    if (!touches) return undefined;
  }
  return tryOut(job, original, "for_good");
}

function originalOf({ setup, top, real, command }: Job): Original {
  const surroundings = surroundingsOf(setup);
  const named = setup.named.map(([place]) => place.slice(top.length + 1).split("/")[0]);
  const isGuarded = (path: RawPath) => {
    const names = path.toLowerCase().split("/");
    const isPlain = /^[\w/.@+-]*\w$/.test(path) && !names.some(mayBeGuarded) && !named.includes(names[0]);
    return !isPlain && classOf(join(top, textOf(path)), surroundings) !== "ordinary";
  };
  // This one stores what git ignores, so no link can stand for that.
  const storesAll = command.verb === "stash" && command.args.some((arg) => /^-(?:\w*a\w*|-all)$/.test(arg));
  const listing = ["ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory"];
  const ignored = storesAll ? [] : askGit(listing, { ...real, cwd: top }, "").stdout.split("\0");
  return { top: rawOf(top), ignored: new Set(ignored), isGuarded };
}

function tryOut(job: Job, original: Original, how: "quick" | "whole" | "for_good"): Tried {
  const { command, top, folder, standIn, real } = job;
  const at = join(folder, COPY);
  const env = { ...real.env, GIT_DIR: undefined, GIT_WORK_TREE: undefined };
  const inCopy = { cwd: join(at, relative(top, real.cwd)), env };
  const plumbing = (words: readonly string[], input = "") => askGit(words, { cwd: at, env }, input).stdout;
  fs.rmSync(at, { recursive: true, force: true });
  fs.cpSync(standIn, join(at, ".git"), { recursive: true, verbatimSymlinks: true, preserveTimestamps: true });
  const tracked = how === "quick" ? plumbing(["ls-files", "-z"]).split("\0").slice(0, -1) : [];
  const named = namedBy(job, tracked);
  const isNeeded = (path: RawPath) => named.has(path) || original.isGuarded(path);
  const copy = new WorkTreeCopy(original, rawOf(at), how === "quick" ? isNeeded : undefined);
  fs.mkdirSync(inCopy.cwd, { recursive: true });
  const absent = tracked.filter((path) => !isNeeded(path)).map((path) => `${path}\0`);
  if (absent.length > 0) plumbing(["update-index", "--skip-worktree", "-z", "--stdin"], absent.join(""));
  plumbing(["update-index", "-q", "--unmerged", "--refresh"]);

  const log = join(at, ".git/logs/HEAD");
  const logged = statsOf(rawOf(log))?.size ?? 0;
  const quiet =
    how === "for_good" ? [] : ["-c", "core.hooksPath=/dev/null", "-c", "core.logAllRefUpdates=true"];
  const args = command.args.map((arg) => (isWithin(top, arg) ? at + arg.slice(top.length) : arg));
  const ran = askGit(
    [...command.options, ...quiet, command.verb, ...args],
    inCopy,
    how === "for_good" ? undefined : "",
  );
  const changed = copy.changed();
  const settings = changed.filter(original.isGuarded);
  // Each move of HEAD, as a rebase makes them, may have brought a settings file that the next took away again.
  const steps = (fs.existsSync(log) ? fs.readFileSync(log).subarray(logged) : "")
    .toString()
    .matchAll(/^(\w*[^0\s]\w*) (\w+) /gm);
  const moves = Array.from(steps, ([, from, to]) => `${to} ${from}\n`);
  const passed =
    moves.length > 1
      ? plumbing(["diff-tree", "--stdin", "-rz", "--name-only", "--no-commit-id"], moves.join(""))
      : "";
  const shown = (text: string) => bytesOf(text.replaceAll(rawOf(at), rawOf(top)));
  return {
    status: ran.status,
    stdout: shown(ran.stdout),
    stderr: shown(ran.stderr),
    copy,
    settings,
    files: changed.filter((path) => !original.isGuarded(path)),
    touches: settings.length > 0 || passed.split("\0").slice(0, -1).some(original.isGuarded),
  };
}

/** The files without which git would reject the command's paths: one under each, or all that are to be moved. */
function namedBy({ command, top, real }: Job, tracked: readonly RawPath[]): Set<RawPath> {
  const under = (arg: string) => {
    const path = rawOf(relative(top, resolve(real.cwd, arg)));
    return tracked.filter((each) => path === "" || isWithin(path, each));
  };
  return new Set(command.args.flatMap((arg) => under(arg).slice(0, command.verb === "mv" ? undefined : 1)));
}
