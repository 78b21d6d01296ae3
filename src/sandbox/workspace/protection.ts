import type { Dirent, Stats } from "node:fs";
import { type RawPath, rawOf, textOf } from "../../core/base/raw-paths.js";
import {
  classOf,
  folded,
  isMixed,
  isWithin,
  type Named,
  type Surroundings,
} from "../../core/gate/protected.js";
import { mayBeGuarded } from "../../core/gate/settings-names.js";

/** A guarded file or folder that was there at the start. */
export interface ProtectedEntry {
  readonly path: RawPath;
  readonly stamp: string;
  /** Whether it is mounted read-only. One that is not is put back if it changes. */
  readonly mounted: boolean;
}

/** The files that must be unchanged when the program ends. It is plain data, since another process may restore them. */
export interface Protection {
  readonly writable: readonly RawPath[];
  readonly named: readonly Named[];
  /** The folders that hold a `mastbound.yaml`, each with its agents. */
  readonly configs: readonly (readonly [folder: RawPath, agents: readonly string[]])[];
  readonly kept: readonly ProtectedEntry[];
  /** The guarded links, and what each says. Nothing can be mounted on a link, so it is put back if it changes. */
  readonly links: readonly (readonly [path: RawPath, target: RawPath])[];
  readonly hidden: readonly RawPath[];
}

/** What a confined program may do with an entry: anything, nothing, or whatever each entry inside it allows. */
export type Guarding = "free" | "guarded" | "mixed";

/** Judges an entry of a folder. Its name alone can say, unless that folder is `mixed`. */
export type Judge = (
  folder: RawPath,
  entry: Pick<Dirent, "name" | "isDirectory">,
  mixed: boolean,
) => Guarding;

/** What `classOf` is told of a workspace as it was surveyed. */
export function surroundingsOf({
  writable,
  named,
  configs,
}: Pick<Protection, "writable" | "named" | "configs">): Surroundings {
  const agentsIn = (folder: string) => configs.find(([config]) => config === rawOf(folder))?.[1];
  return { workspace: writable.map(textOf), named, agentsIn };
}

/** The gate's answer for each entry, as a sandbox needs it. */
export function judgeIn(surroundings: Surroundings): Judge {
  const isOrdinary = (path: RawPath) => classOf(textOf(path), surroundings) === "ordinary";
  return (folder, entry, mixed) => {
    const name = foldedName(entry.name);
    const path = `${folder}/${entry.name}`;
    if (!(mixed || mayBeGuarded(name)) || isOrdinary(path)) return "free";
    return entry.isDirectory() && (isMixed(name) || isOrdinary(`${path}/any name`)) ? "mixed" : "guarded";
  };
}

/** Whether an entry is a regular file that is `free` in every folder that is. */
export function isPlainFile(entry: Dirent): boolean {
  return entry.isFile() && !mayBeGuarded(foldedName(entry.name));
}

/** Most names say at a glance that they are ordinary, and folding each would be most of the work. */
function foldedName(name: RawPath): string {
  return /^[\w.@+-]*\w$/.test(name) ? name.toLowerCase() : folded(textOf(name));
}

/** Changes when a file is replaced; and, unless it is mounted, when it is changed at all. */
export function stampOf({ ino, birthtimeMs, ctimeMs, size }: Stats, mounted: boolean): string {
  return `${ino}:${mounted ? birthtimeMs : `${ctimeMs}:${size}`}`;
}

/** Tests whether a path is one of some folders, or lies in one. */
export const isIn = (folders: readonly RawPath[]) => (path: RawPath) =>
  folders.some((folder) => isWithin(folder, path));
