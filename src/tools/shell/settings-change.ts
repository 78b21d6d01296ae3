// A change to settings files that a command wants, and that only Mastbound makes, after a yes.
import * as fs from "node:fs";
import { basename, dirname, join, relative } from "node:path";
import { sha256 } from "../../core/base/digest.js";
import type { Change, SealedDocument, TextSource } from "../../core/base/documents.js";
import { MastboundError } from "../../core/base/errors.js";
import { inFolder } from "../../core/base/held.js";
import { bytesOf, foldersAbove, type RawPath, statsOf, textOf } from "../../core/base/raw-paths.js";
import {
  classOf,
  type FileClass,
  isWithin,
  type Surroundings,
  strictest,
} from "../../core/gate/protected.js";
import { announce, type Content, contentAt, versionOf } from "../../sandbox/workspace/approved.js";

/** The most files in one change: more than a person would read. */
export const MOST_FILES = 200;

/** How long the state folder keeps what was proposed. */
const KEPT_FOR = 30 * 24 * 3600_000;

interface FileChange {
  readonly path: RawPath;
  readonly before: Content;
  readonly after: Content;
}

/** One such change, from the files as they are now. */
export class SettingsChange {
  readonly #files: readonly FileChange[];
  readonly #around: Surroundings;

  /** What is ordinary, or is already as wanted, is left out. A folder comes and goes with its files. */
  constructor(wanted: readonly (readonly [RawPath, Content])[], around: Surroundings) {
    const asFile = (content: Content): Content => (content.kind === "folder" ? { kind: "absent" } : content);
    this.#around = around;
    this.#files = [...new Map(wanted)]
      .filter(([path]) => classOf(textOf(path), around) !== "ordinary")
      .map(([path, after]) => ({ path, before: asFile(contentAt(path)), after: asFile(after) }))
      .filter(({ before, after }) => versionOf(before) !== versionOf(after) || after.kind === "other")
      .sort((one, other) => (one.path < other.path ? -1 : 1));
  }

  get paths(): string[] {
    return this.#files.map(({ path }) => textOf(path));
  }

  get kind(): FileClass {
    return strictest(this.paths.map((path) => classOf(path, this.#around)));
  }

  /** The paths that give it its kind: those that it is refused for, if any is protected. */
  get decisive(): string[] {
    const { kind, paths } = this;
    return kind === "protected" ? paths.filter((path) => classOf(path, this.#around) === kind) : paths;
  }

  /** Why it cannot be put to a person, if that is so. */
  get fault(): string | undefined {
    if (this.#files.length > MOST_FILES) return `it would change more than ${MOST_FILES} settings files`;
    if (this.#files.some(({ before, after }) => before.kind === "other" || after.kind === "other"))
      return "it would change a settings file that is too large to show, or is no plain file";
    const isBlocked = (folder: RawPath) =>
      statsOf(folder)?.isDirectory() === false &&
      !this.#files.some(({ path, after }) => path === folder && after.kind === "absent");
    const isBehindLink = this.#files.some(({ path }) => foldersAbove(path).some(isBlocked));
    return isBehindLink ? "it would change a settings file that lies behind a link" : undefined;
  }

  /** What an approval is sealed to: each file as it is, and as it would be. */
  get documents(): SealedDocument[] {
    return this.#files.map(({ path, before, after }) => ({
      identity: textOf(path),
      version: versionOf(before),
      digest: versionOf(after),
    }));
  }

  /** Keeps the new contents in the state folder, and returns that folder and the diff for a card. */
  keep(home: string): { readonly folder: string; readonly change: Change | undefined } {
    const all = join(home, "set-aside");
    const folder = join(all, sha256(JSON.stringify(this.documents)).slice(0, 12));
    fs.mkdirSync(folder, { recursive: true, mode: 0o700 });
    fs.utimesSync(folder, new Date(), new Date());
    for (const old of fs.readdirSync(all).map((name) => join(all, name)))
      if (Date.now() - fs.statSync(old).mtimeMs > KEPT_FOR) fs.rmSync(old, { recursive: true, force: true });
    const [first, ...more] = this.#files.map(({ path, before, after }, at): Change => {
      const kept = join(folder, `${at + 1}-${basename(textOf(path)).slice(0, 200)}`);
      if (after.kind === "file") fs.writeFileSync(kept, after.bytes);
      const root = this.#around.workspace.find((each) => isWithin(each, textOf(path))) ?? "/";
      const title = relative(root, textOf(path)) + noteOn(before, after);
      return { title, before: sourceOf(before, textOf(path)), after: sourceOf(after, kept) };
    });
    return { folder, change: first && { ...first, more } };
  }

  /** Makes the change, unless a file is not as it was. `sandboxes` is where the running ones are found. */
  write(sandboxes: string): void {
    const inside = (folder: RawPath) =>
      this.#around.workspace.some((root) => isWithin(root, textOf(dirname(folder))));
    const foldersOf = ({ path }: FileChange) => foldersAbove(path).filter(inside);
    const isMoved = ({ path, before }: FileChange) =>
      versionOf(contentAt(path)) !== versionOf(before) && !statsOf(path)?.isDirectory();
    if (this.#files.some(isMoved))
      throw new MastboundError(
        "unfinished",
        "a settings file has changed since it was shown",
        "Run the command again.",
      );
    const removed = this.#files.filter(({ after }) => after.kind === "absent");
    const written = this.#files.filter((file) => !removed.includes(file));
    announce(sandboxes, [
      ...this.#files.map(({ path, after }) => [path, after] as const),
      ...removed.flatMap(foldersOf).map((folder) => [folder, { kind: "absent" }] as const),
      ...written
        .flatMap(foldersOf)
        .flatMap((folder) => (statsOf(folder)?.isDirectory() ? [] : [[folder, { kind: "folder" }] as const])),
    ]);
    const at = (path: RawPath, act: (place: Buffer) => void) =>
      inFolder(dirname(path), (to) => act(to(basename(path))));
    for (const { path } of removed) at(path, fs.unlinkSync);
    const isNeeded = (folder: RawPath) => written.some(({ path }) => isWithin(folder, dirname(path)));
    for (const folder of [...new Set(removed.flatMap(foldersOf))].sort().reverse())
      if (!isNeeded(folder) && fs.readdirSync(bytesOf(folder)).length === 0) at(folder, fs.rmdirSync);
    for (const file of written) {
      for (const folder of foldersOf(file).reverse()) if (!statsOf(folder)) at(folder, fs.mkdirSync);
      at(file.path, (place) => put(place, file.after));
    }
  }
}

/** A file is written in place, so that the mounts on it stay. */
function put(place: Buffer, content: Content): void {
  const old = fs.lstatSync(place, { throwIfNoEntry: false });
  const isKept = content.kind === "file" && old?.isFile() && old.nlink === 1 && (old.mode & 0o200) !== 0;
  if (old && !isKept) fs.unlinkSync(place);
  if (content.kind === "link") fs.symlinkSync(bytesOf(content.target), place);
  if (content.kind !== "file") return;
  const { O_WRONLY, O_NOFOLLOW, O_NONBLOCK, O_CREAT, O_EXCL } = fs.constants;
  const fd = fs.openSync(
    place,
    O_WRONLY | O_NOFOLLOW | O_NONBLOCK | (isKept ? 0 : O_CREAT | O_EXCL),
    content.executable ? 0o777 : 0o666,
  );
  try {
    const { mode, nlink } = fs.fstatSync(fd);
    if (nlink !== 1)
      throw new MastboundError("unfinished", "a settings file was swapped as it was written", "Try again.");
    fs.writeFileSync(fd, content.bytes);
    fs.ftruncateSync(fd, content.bytes.length);
    if (((mode & 0o100) !== 0) !== content.executable)
      fs.fchmodSync(fd, content.executable ? mode | ((mode & 0o444) >> 2) : mode & 0o666);
  } finally {
    fs.closeSync(fd);
  }
}

function sourceOf(content: Content, file: string): TextSource {
  if (content.kind === "file") return { file, digest: sha256(content.bytes) };
  return { text: content.kind === "link" ? `a link to ${textOf(content.target)}\n` : "" };
}

function noteOn(before: Content, after: Content): string {
  const isProgram = (content: Content) => content.kind === "file" && content.executable;
  const notes = [
    before.kind === "absent" && "new",
    after.kind === "absent" && "deleted",
    after.kind === "link" && "a link",
    isProgram(after) && !isProgram(before) && "executable",
  ].filter(Boolean);
  return notes.length > 0 ? ` (${notes.join(", ")})` : "";
}
