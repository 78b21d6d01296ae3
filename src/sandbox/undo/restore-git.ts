// Writes a repository's state as git does: to `NAME.lock`, which then takes the name. A git at work beside it is safe.
import { rmdirSync, rmSync } from "node:fs";
import { posix } from "node:path";
import { bytesOf, foldersAbove, type RawPath } from "../../core/base/raw-paths.js";
import type { Restoration } from "./choice.js";
import { atPath, lstatOf, makeFolders, namesIn, replace, writeNew } from "./disk.js";
import { indexOfPack } from "./git.js";
import { keptPacks, refTips } from "./git-objects.js";
import { gitStateOf, textAt } from "./git-state.js";
import type { Store } from "./store.js";

const REF_MODE = 0o644;
const PACK_MODE = 0o444;

/** Gives a repository the objects that were kept for it. */
export function restoreObjects(store: Store, repository: RawPath): void {
  const [anyId = ""] = refTips(gitStateOf(store, repository, Date.now()));
  for (const pack of keptPacks(store, repository)) {
    const indexed = indexOfPack(store.home, pack, anyId);
    if (indexed === undefined) continue;
    put(`${repository}/${indexed.name}.pack`, pack, PACK_MODE);
    put(`${repository}/${indexed.name}.idx`, indexed.index, PACK_MODE);
  }
}

/** Puts back, or removes, one ref or other file of a git directory. */
export function restoreState(store: Store, repository: RawPath, { path, now, target }: Restoration): void {
  if (target?.kind === "ref") put(path, Buffer.from(`${target.value}\n`, "latin1"), REF_MODE);
  else if (target?.kind === "file") put(path, store.content(target.digest), target.mode);
  else {
    const name = path.slice(repository.length + 1);
    if (now?.kind === "ref") unpack(repository, name);
    remove(repository, path);
    if (now?.kind === "ref" && name !== "refs/stash") remove(repository, `${repository}/logs/${name}`);
  }
}

function put(path: RawPath, bytes: Buffer, mode: number): void {
  makeFolders(posix.dirname(path));
  atPath(path, (pinned) => {
    if (namesIn(pinned)?.length === 0) rmdirSync(bytesOf(pinned));
    replace(pinned, (lock) => writeNew(lock, bytes, mode), `${pinned}.lock`);
  });
}

/** Takes a ref out of `packed-refs`, with the line after it that says what a tag leads to. */
function unpack(repository: RawPath, name: RawPath): void {
  const path = `${repository}/packed-refs`;
  const records = textAt(path)?.split(/(?<=\n)(?!\^)/) ?? [];
  const kept = records.filter((record) => !record.includes(` ${name}\n`));
  if (kept.length < records.length) put(path, Buffer.from(kept.join(""), "latin1"), REF_MODE);
}

/** Removes a file and any folders left empty, since an empty `rebase-merge` tells git that a rebase is in progress. */
function remove(repository: RawPath, path: RawPath): void {
  if (lstatOf(path) === undefined) return;
  atPath(path, (pinned) => rmSync(bytesOf(pinned)));
  for (const folder of foldersAbove(path)) {
    const isGits = /^(?:\/refs(?:\/heads|\/tags)?)?$/.test(folder.slice(repository.length));
    if (isGits || namesIn(folder)?.length !== 0) return;
    atPath(folder, (pinned) => rmdirSync(bytesOf(pinned)));
  }
}
